// The published model as it is stated: multivariate t traces, whose scale matrix has
// half-normal scales and an LKJ correlation matrix built by the onion method.
//
// The Cholesky factor of the scale matrix is sampled as guess * X. With X near the
// identity, every start is a valid one, and strong correlations do not slow the sampler.
functions {
  #include functions/triangular.stanfunctions
  #include functions/onion.stanfunctions
  #include functions/student_t.stanfunctions
}
data {
  int<lower=1> n; // traces
  int<lower=2> p; // times
  matrix[p, n] Y;
  real<lower=0> df;
  real<lower=0> eta;
  real<lower=0> mean_scale;
  real<lower=0> sd_scale;
  vector[p] centre;
  cholesky_factor_cov[p] guess;
}
transformed data {
  matrix[p, n] whitened = mdivide_left_tri_low(guess, Y - rep_matrix(centre, n));
  vector[p] layer_size = linspaced_vector(p, 1, p);
}
parameters {
  vector[p] mu_raw;
  vector[p] diagonal_raw;
  vector[choose(p, 2)] below_raw;
}
transformed parameters {
  vector[p] shift = mu_raw / sqrt(n);
  matrix[p, p] X = lower_triangular(exp(diagonal_raw / sqrt(2 * n)), below_raw / sqrt(n));
  vector[p] mu = centre + guess * (X * shift);
}
model {
  matrix[p, p] L = guess * X;
  vector[p] sigma = sqrt(rows_dot_self(L));
  vector[p] log_diagonal = log(diagonal(L));
  
  mu ~ normal(0, mean_scale);
  sigma ~ normal(0, sd_scale);
  diag_pre_multiply(inv(diagonal(L)), L) ~ onion(eta);
  // Jacobians: from each row of L to its scale and layer; of the exponential; of the mean.
  target += sum(log(sigma)) + dot_product(2 - layer_size, log_diagonal);
  
  columns_dot_self(mdivide_left_tri_low(X, whitened) - rep_matrix(shift, n)) ~ mahalanobis_t
  (df, p, sum(log_diagonal));
}

