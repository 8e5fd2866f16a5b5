// A mixture of linear mixed models, with class and random effects integrated out.
//
// With F the random effects' factor over sigma, and C C' = I + F'Z'Z F, a subject's residual r has
// the quadratic form (r'r - |inverse(C) F'Z'r|^2) / sigma^2. Those small matrices are kept as one
// long vector for each entry, so that every operation covers all subjects at once.
functions {
  #include functions/mixture.stanfunctions
  #include functions/triangular.stanfunctions
  
  /** The Cholesky factor of I + F'Z'Z F for each pattern, whose Z'Z is a row of zz. */
  array[,] vector cholesky_by_pattern(matrix zz, matrix F) {
    int q = rows(F);
    array[q, q] vector[rows(zz)] C;
    for (i in 1 : q) {
      for (j in 1 : i) {
        vector[rows(zz)] entry = zz * to_vector(F[ : , i] * F[ : , j]');
        for (l in 1 : (j - 1)) {
          entry -= C[i, l] .* C[j, l];
        }
        C[i, j] = i == j ? sqrt(1 + entry) : entry ./ C[j, j];
      }
    }
    return C;
  }
  
  /** Half-normal standard deviations and LKJ(2) correlations, on the covariance's factor. */
  real factor_lpdf(matrix L) {
    vector[rows(L)] scale = sqrt(rows_dot_self(L));
    matrix[rows(L), rows(L)] correlation = diag_pre_multiply(inv(scale), L);
    real jacobian_term = sum(log(diagonal(correlation)))
                         - dot_product(linspaced_vector(rows(L), 0, rows(L) - 1), log(scale));
    return std_normal_lupdf(scale) + lkj_corr_cholesky_lupdf(correlation | 2) + jacobian_term;
  }
}
data {
  int<lower=1> subjects;
  int<lower=1> classes;
  int<lower=1> p; // fixed effects
  int<lower=0> q; // random effects
  int<lower=1> g; // terms of the gate
  int<lower=1> patterns;
  
  // Cross-products of Z and of W = [X, y]. ww holds a diagonal, then twice what is below it.
  vector[subjects] visits;
  matrix[subjects, choose(p + 2, 2)] ww;
  array[q] matrix[subjects, p + 1] zw;
  matrix[patterns, q * q] zz;
  array[subjects] int<lower=1, upper=patterns> pattern;
  array[2, choose(p + 2, 2)] int ww_entry;
  matrix[subjects, g] w;
  
  // Where each class finds its parameters in theta, and theta's rough posterior.
  int<lower=1> free;
  array[classes, p] int beta;
  array[classes, g] int gate;
  array[classes] int log_sigma;
  array[classes, q] int log_diagonal;
  array[classes, choose(q, 2)] int below;
  vector[free] centre;
  matrix[free, free] spread;
  vector<lower=0>[free] prior_precision; // of the coefficients; zero for the rest
}
transformed data {
  int own_sigma = log_sigma[1] != log_sigma[classes];
  int own_factor = q > 0 ? log_diagonal[1, 1] != log_diagonal[classes, 1] : 0;
}
parameters {
  vector[free] raw;
}
transformed parameters {
  vector[free] theta = centre + spread * raw;
  real log_likelihood;
  {
    matrix[subjects, classes] log_density;
    matrix[q, q] F;
    array[q, q] vector[subjects] C;
    vector[subjects] log_scale;
    for (k in 1 : classes) {
      real sigma = exp(theta[log_sigma[k]]);
      vector[p + 1] c = append_row(-theta[beta[k]], 1) / sigma;
      vector[subjects] squares = ww * (c[ww_entry[1]] .* c[ww_entry[2]]);
      if (k == 1 || own_sigma) {
        log_scale = visits * log(sqrt(2 * pi()) * sigma);
      }
      if (q > 0 && (k == 1 || own_sigma)) {
        F = lower_triangular(exp(theta[log_diagonal[k]]), theta[below[k]]) / sigma;
        array[q, q] vector[patterns] few = cholesky_by_pattern(zz, F);
        for (i in 1 : q) {
          log_scale += log(few[i, i])[pattern];
          for (j in 1 : i) {
            C[i, j] = few[i, j][pattern];
          }
        }
      }
      if (q > 0) {
        matrix[subjects, q] u;
        for (i in 1 : q) {
          u[ : , i] = zw[i] * c;
        }
        u = u * F;
        for (i in 1 : q) {
          vector[subjects] solved = u[ : , i];
          for (j in 1 : (i - 1)) {
            solved -= C[i, j] .* u[ : , j];
          }
          u[ : , i] = solved ./ C[i, i];
        }
        squares -= rows_dot_self(u);
      }
      log_density[ : , k] = -0.5 * squares - log_scale;
    }
    log_likelihood = gated_log_likelihood(log_density, w, theta, gate);
  }
}
model {
  target += log_likelihood - dot_product(prior_precision, square(theta)) / 2;
  target += normal_lupdf(theta[log_sigma[ : (own_sigma ? classes : 1)]] | log(0.5), 0.75);
  for (k in 1 : (q == 0 ? 0 : own_factor ? classes : 1)) {
    target += factor_lupdf(lower_triangular(exp(theta[log_diagonal[k]]), theta[below[k]]))
              + sum(theta[log_diagonal[k]]);
  }
}

