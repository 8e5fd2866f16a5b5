// A regression in which some subjects lie a fixed distance above the line. Class is summed out.
// Scores are in units of the least-squares residual, and the features are orthonormal.
data {
  int<lower=1> subjects;
  int<lower=1> terms;
  matrix[subjects, terms] x;
  matrix[subjects, terms * terms] x_covariance; // each subject's uncertainty about its features
  vector[subjects] y;
  vector[terms] line_guess; // the centre of a wide prior
}
parameters {
  // The line through both classes is well known, whatever their shares.
  vector<offset=line_guess, multiplier=inv_sqrt(subjects)>[terms] mean_line;
  real<lower=0> lift;
  real<lower=0, upper=1> share;
  real<lower=0> sigma;
  real log_ratio_raw;
}
transformed parameters {
  vector[terms] beta = mean_line;
  beta[1] -= share * lift;
  real sigma_above = sigma * exp(0.2 * log_ratio_raw);
  vector[subjects] log_likelihood;
  vector[subjects] above;
  {
    vector[subjects] residual = y - x * beta;
    vector[subjects] blur = x_covariance * to_vector(beta * beta');
    vector[subjects] on_variance = square(sigma) + blur;
    vector[subjects] above_variance = square(sigma_above) + blur;
    vector[subjects] on = log1m(share) - (log(on_variance) + square(residual) ./ on_variance) / 2;
    above = log(share) - (log(above_variance) + square(residual - lift) ./ above_variance) / 2;
    log_likelihood = log_sum_exp(on, above);
    above = exp(above - log_likelihood);
  }
}
model {
  target += sum(log_likelihood);
  mean_line ~ normal(line_guess, 3);
  lift ~ gamma(8, 4);
  share ~ beta(3, 8);
  sigma ~ lognormal(log(0.6), 0.4);
  log_ratio_raw ~ std_normal();
}

