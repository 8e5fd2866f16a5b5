// The usual way to write the paper's model: class summed out, and the random intercepts sampled.
data {
  int subjects;
  matrix[subjects, 3] y;
}
parameters {
  ordered[2] intercept;
  vector[2] slope;
  real<lower=0, upper=1> share;
  real<lower=0> subject_sd;
  real<lower=0> sigma;
  vector[subjects] raw;
}
model {
  array[2] vector[subjects] density;
  for (k in 1 : 2) {
    vector[subjects] squares = rep_vector(0, subjects);
    vector[subjects] level = intercept[k] + subject_sd * raw;
    for (visit in 1 : 3) {
      squares += square(y[ : , visit] - level - slope[k] * (visit - 1));
    }
    density[k] = -squares / (2 * square(sigma)) - 3 * log(sigma);
  }
  target += sum(log_sum_exp(log(share) + density[1], log1m(share) + density[2]));
  raw ~ std_normal();
  intercept ~ normal(2, 2);
  slope ~ normal(0, 2);
  share ~ beta(2, 2);
  subject_sd ~ std_normal();
  sigma ~ lognormal(log(0.4), 0.75);
}

