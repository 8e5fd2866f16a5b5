// A mixture of logistic regressions, with class summed out. A subject's rows share a class.
functions {
  #include functions/mixture.stanfunctions
}
data {
  int<lower=1> subjects;
  int<lower=1> classes;
  int<lower=1> p; // fixed effects
  int<lower=1> g; // terms of the gate
  int<lower=subjects> n;
  
  // Rows in order of subject, each with its sign reversed if its outcome is 0.
  matrix[n, p] signed_x;
  array[subjects] int<lower=1, upper=n> last_row;
  matrix[subjects, g] w;
  
  // Where each class finds its parameters in theta, and theta's rough posterior.
  int<lower=1> free;
  array[classes, p] int beta;
  array[classes, g] int gate;
  vector[free] centre;
  matrix[free, free] spread;
  vector<lower=0>[free] prior_precision;
}
parameters {
  vector[free] raw;
}
transformed parameters {
  vector[free] theta = centre + spread * raw;
  real log_likelihood;
  {
    matrix[subjects, classes] log_density;
    for (k in 1 : classes) {
      vector[subjects] running = cumulative_sum(log_inv_logit(signed_x * theta[beta[k]]))[last_row];
      log_density[ : , k] = running - append_row(0, head(running, subjects - 1));
    }
    log_likelihood = gated_log_likelihood(log_density, w, theta, gate);
  }
}
model {
  target += log_likelihood - dot_product(prior_precision, square(theta)) / 2;
}

