// The calibrated model: a regression of each subject's leading principal component
// scores on group and covariates, with multivariate t errors. Each group has its own
// scales and its own LKJ correlation matrix, built by the onion method.
functions {
  #include functions/triangular.stanfunctions
  #include functions/onion.stanfunctions
  #include functions/student_t.stanfunctions
}
data {
  int<lower=1> components;
  int<lower=1> terms;
  int<lower=1> groups;
  array[groups] int<lower=1> size;
  matrix[components, sum(size)] scores; // a column a subject, group by group
  matrix[terms, sum(size)] design;
  
  real<lower=0> eta;
  real<lower=0> mean_scale;
  real<lower=0> sd_scale;
  real<lower=0> fixed_df; // 0 to estimate it, with df - 2 ~ gamma(2, 0.1)
  
  // Rough posterior locations and spreads, which put the parameters near unit scale.
  matrix[terms, terms] beta_spread;
  array[groups] vector<lower=0>[components] sigma_guess;
}
parameters {
  matrix[components, terms] beta_raw;
  array[groups] vector[components] sigma_raw;
  array[groups] vector[choose(components, 2)] layers_raw;
  vector[fixed_df == 0] df_raw;
}
transformed parameters {
  matrix[components, terms] beta = beta_raw * beta_spread;
  real df = fixed_df == 0 ? 2 + 10 * exp(df_raw[1] / 2) : fixed_df;
  array[groups] vector[components] sigma;
  array[groups] matrix[components, components] correlation_factor;
  for (g in 1 : groups) {
    matrix[components, components] layers;
    layers = lower_triangular(ones_vector(components), layers_raw[g] / sqrt(size[g]));
    sigma[g] = sigma_guess[g] .* exp(sigma_raw[g] / sqrt(2 * size[g]));
    correlation_factor[g] = onion_cholesky(layers);
    jacobian += onion_lpdf(layers | eta) + sum(log(sigma[g]));
  }
}
model {
  matrix[components, sum(size)] residual = scores - beta * design;
  int at = 1;
  for (g in 1 : groups) {
    matrix[components, components] L = diag_pre_multiply(sigma[g], correlation_factor[g]);
    matrix[components, size[g]] z = mdivide_left_tri_low(L, residual[ : , at : at + size[g] - 1]);
    columns_dot_self(z) ~ mahalanobis_t(df, components, sum(log(diagonal(L))));
    sigma[g] ~ normal(0, sd_scale);
    at += size[g];
  }
  to_vector(beta) ~ normal(0, mean_scale);
  if (fixed_df == 0) {
    target += gamma_lupdf(df - 2 | 2, 0.1) + log(df - 2);
  }
}

