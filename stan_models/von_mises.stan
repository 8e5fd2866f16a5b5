// A mixture of von Mises distributions, fitted to bins of angles, so that its cost does not depend
// on how many there are. Each component is the point kappa (cos mu, sin mu), which has no boundary.
functions {
  #include functions/mixture.stanfunctions
}
data {
  int<lower=1> components;
  int<lower=1> bins;
  vector<lower=0>[bins] count; // scaled down where the angles are not independent
  matrix[bins, 2] mean_vector; // of the angles in each bin
  real<lower=0> prior_scale;
  
  // The rough posterior of theta: every first coordinate, every second, then the log weights.
  vector[3 * components] centre;
  matrix[3 * components, 3 * components] spread;
}
transformed data {
  matrix[bins, 3] terms = append_col(mean_vector, ones_vector(bins));
}
parameters {
  vector[3 * components] raw;
}
transformed parameters {
  matrix[components, 3] theta = to_matrix(centre + spread * raw, components, 3);
}
model {
  vector[components] kappa = hypot(theta[ : , 1], theta[ : , 2]);
  vector[components] level = log_softmax(theta[ : , 3]) - log_modified_bessel_first_kind(0, kappa);
  target += dot_product(count, row_log_sum_exp(terms * append_col(theta[ : , 1 : 2], level)'));
  target += normal_lupdf(to_vector(theta[ : , 1 : 2]) | 0, prior_scale);
  // Exponential variables, once normalised, are uniform on the simplex.
  target += sum(theta[ : , 3] - exp(theta[ : , 3]));
}

