// Three independent checks in one program, so that the tests compile once.
functions {
  #include functions/triangular.stanfunctions
  #include functions/onion.stanfunctions
  #include functions/student_t.stanfunctions
}
data {
  int size;
  real eta;
  int n;
  int p;
  array[n] vector[p] Y;
  real df;
  real scale;
  row_vector[n] distance2;
  real log_det;
}
parameters {
  vector[choose(size, 2)] below;
  vector[p] mu;
  vector<lower=0>[p] sigma;
  cholesky_factor_corr[p] L;
}
model {
  lower_triangular(ones_vector(size), below) ~ onion(eta);
  // The published model from Stan's own distributions.
  mu ~ normal(0, scale);
  sigma ~ normal(0, scale);
  L ~ lkj_corr_cholesky(eta);
  Y ~ multi_student_t_cholesky(df, mu, diag_pre_multiply(sigma, L));
}
generated quantities {
  matrix[size, size] onion = tcrossprod(onion_cholesky(lower_triangular(ones_vector(size), below)));
  matrix[p, p] R = tcrossprod(L);
  real log_density = mahalanobis_t_lpdf(distance2 | df, p, log_det);
}

