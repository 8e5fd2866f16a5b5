// Amplitude against log flash strength, with each subject's curve drawn about its group's.
//
// A curve is its size, the mean over the flashes used, times a shape. Unlike the saturated
// amplitude, the size is well known whatever the shape, which keeps the posterior simple.
functions {
  /**
   * Naka-Rushton, given (log10 semi-saturation, log exponent); or the photopic hill, given
   * (log10 semi-saturation, logit of the bell's share, the bell's centre, its log width).
   */
  vector shape_of(vector flash, vector shape) {
    if (rows(shape) == 2) {
      return inv_logit((log(10) * exp(shape[2])) * (flash - shape[1]));
    }
    return inv_logit(-shape[2]) * inv_logit(log(10) * (flash - shape[1]))
           + inv_logit(shape[2]) * exp(-square((flash - shape[3]) * exp(-shape[4])) / 2);
  }
}
data {
  int<lower=1> groups;
  int<lower=1> subjects;
  int<lower=1> flashes;
  int<lower=1> observations;
  array[subjects] int<lower=1, upper=groups> group;
  vector[flashes] flash;
  array[observations] int<lower=1, upper=flashes * subjects> cell; // flashes vary fastest
  vector[observations] amplitude; // with a mean near 1
  
  int<lower=2, upper=4> terms;
  vector[terms] shape_location;
  vector<lower=0>[terms] shape_scale;
}
parameters {
  vector[groups] log_size_mean;
  vector<lower=0>[groups] log_size_sd;
  vector[subjects] log_size;
  matrix[terms, groups] shape_mean;
  vector<lower=0>[terms] shape_sd;
  matrix[terms, subjects] shape_raw;
  real<lower=0> noise_floor;
  real<lower=0> noise_share;
}
model {
  matrix[terms, subjects] shape = shape_mean[ : , group] + diag_pre_multiply(shape_sd, shape_raw);
  matrix[flashes, subjects] curves;
  for (s in 1 : subjects) {
    vector[flashes] curve = shape_of(flash, shape[ : , s]);
    curves[ : , s] = curve * (exp(log_size[s]) / mean(curve));
  }
  vector[observations] expected = to_vector(curves)[cell];
  amplitude ~ student_t(8, expected, hypot(noise_floor, noise_share * expected));
  
  log_size ~ normal(log_size_mean[group], log_size_sd[group]);
  to_vector(shape_raw) ~ std_normal();
  log_size_mean ~ normal(0, 2);
  log_size_sd ~ lognormal(log(0.3), 0.7);
  for (g in 1 : groups) {
    shape_mean[ : , g] ~ normal(shape_location, shape_scale);
  }
  shape_sd ~ normal(0, 0.25);
  noise_floor ~ lognormal(log(0.05), 1);
  noise_share ~ lognormal(log(0.05), 1);
}
generated quantities {
  // Each group's typical subject: what multiplies the shape, and the curve on a fine grid.
  vector[groups] height;
  array[groups] vector[50] fine_curve;
  // The same for each subject.
  matrix[terms, subjects] own_shape = shape_mean[ : , group]
                                      + diag_pre_multiply(shape_sd, shape_raw);
  vector[subjects] own_height;
  for (s in 1 : subjects) {
    own_height[s] = exp(log_size[s]) / mean(shape_of(flash, own_shape[ : , s]));
  }
  for (g in 1 : groups) {
    height[g] = exp(log_size_mean[g]) / mean(shape_of(flash, shape_mean[ : , g]));
    fine_curve[g] = height[g]
                    * shape_of(linspaced_vector(50, min(flash), max(flash)), shape_mean[ : , g]);
  }
}

