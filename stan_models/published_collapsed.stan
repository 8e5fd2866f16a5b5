// The published model with the p x p scale matrix integrated out, which leaves
// an n x n matrix K = T L L' T' over the traces and a scale a[j] for each time.
// docs/erg-models.md has the derivation.
//
// K is pressed between two walls: its prior bounds L, and the likelihood bounds
// B = inverse(L) * C, where C C' is the Gram matrix of the scaled traces. The
// leading half of L rests on the first wall and is sampled directly. The trailing
// half rests on the second and is sampled through B. Both are then nearly normal,
// however smooth the traces are.
functions {
  #include functions/triangular.stanfunctions
}
data {
  int<lower=3> n; // traces
  int<lower=2> p; // times
  int<lower=n> nu; // p - 1 + 2 eta
  real<lower=0> df;
  real<lower=0> mean_scale;
  real<lower=0> sd_scale;
  
  // The traces are centre + T[ : , 1 : n - 1] * diag(singular) * U * diag(a_guess).
  vector[p] centre;
  matrix[n, n] T; // its last column is constant
  vector<lower=0>[n - 1] singular;
  matrix[n - 1, p] U;
  vector<lower=0>[p] a_guess;
  
  // Rough posterior locations and spreads, which put the parameters near unit scale.
  int<lower=1, upper=n - 2> lead;
  vector<lower=0>[n] diagonal_guess;
  vector<lower=0>[n] diagonal_spread;
  vector<lower=0>[choose(lead, 2)] lead_spread;
  vector<lower=0>[(n - 1 - lead) * lead] cross_spread;
  vector<lower=0>[choose(n - 1 - lead, 2)] trail_spread;
  row_vector<lower=0>[n - 1] last_spread;
}
transformed data {
  int r = n - 1;
  int trail = r - lead;
  matrix[r, p] scaled = diag_pre_multiply(singular, U);
  matrix[r, p] centred = diag_post_multiply(scaled, a_guess);
  matrix[trail, trail] identity = identity_matrix(trail);
  matrix[n, trail + 1] T_rest = T[ : , lead + 1 : ];
  
  // Powers of the diagonals in the density: first of L itself, then, with the
  // Jacobians, of what is sampled (d) and of C.
  vector[n] L_power = nu - linspaced_vector(n, 1, n) - append_row(rep_vector(p, r), 0);
  vector[n] d_power = 1 + L_power;
  d_power[ : lead] = 1 + L_power[ : lead] + trail;
  d_power[lead + 1 : r] = 1 - L_power[lead + 1 : r] - n;
  vector[r] C_power = append_row(rep_vector(-trail, lead), rep_vector(nu - p, trail));
  real level_power = sum(L_power) + choose(n + 1, 2);
}
parameters {
  real level_raw;
  vector[p] a_raw;
  vector[n] diagonal_raw;
  vector[choose(lead, 2)] lead_raw;
  vector[trail * lead] cross_raw;
  vector[choose(trail, 2)] trail_raw;
  row_vector[r] last_raw;
}
transformed parameters {
  // Scaling K up and every a down leaves the likelihood as it is. That direction has
  // a parameter of its own; the model block pins the one that this makes redundant.
  real level = exp(level_raw / sqrt(6 * n));
  vector[p] a = a_guess .* exp(a_raw / sqrt(n)) / level;
  matrix[r, r] L = rep_matrix(0, r, r); // before the level, and without its last row
  vector[p] gls_mean;
  vector[p] gls_sd;
  {
    vector[n] d = diagonal_guess .* exp(diagonal_spread .* diagonal_raw);
    matrix[r, r] gram = tcrossprod(diag_post_multiply(scaled, exp(-a_raw / sqrt(n))));
    matrix[r, r] C = cholesky_decompose(gram);
    matrix[lead, lead] C11 = C[ : lead,  : lead];
    matrix[lead, lead] L11 = lower_triangular(d[ : lead], lead_spread .* lead_raw);
    matrix[lead, lead] B11 = mdivide_left_tri_low(L11, C11);
    vector[trail * lead] cross = cross_spread .* cross_raw;
    vector[choose(trail, 2)] below = trail_spread .* trail_raw;
    matrix[trail, trail] B22 = lower_triangular(d[lead + 1 : r], below);
    // Dividing from the right would read better, but Stan differentiates that entry by entry.
    matrix[trail, trail] L22 = C[lead + 1 : , lead + 1 : ] * mdivide_left_tri_low(B22, identity);
    matrix[trail, lead] L21 = (C[lead + 1 : ,  : lead] - L22 * to_matrix(cross, trail, lead))
                              * mdivide_left_tri_low(C11, L11);
    row_vector[r] last = last_spread .* last_raw;
    real corner = d[n] * T[1, n];
    
    L[ : lead,  : lead] = L11;
    L[lead + 1 : ] = append_col(L21, L22);
    gls_mean = centre - T[1, n] * (mdivide_right_tri_low(last, L) * centred)';
    gls_sd = a * (level * corner);
    
    vector[n] K_diagonal = rows_dot_self(T * append_row(L[ : ,  : lead], last[ : lead]))
                           + rows_dot_self(T_rest * append_row(L22, last[lead + 1 : ]))
                           + square(corner);
    real B_squares = dot_self(to_vector(B11)) + dot_self(cross) + dot_self(below)
                     + dot_self(d[lead + 1 : r]);
    jacobian += dot_product(d_power, log(d)) + dot_product(C_power, log(diagonal(C)))
                + level_power * log(level) - B_squares / 2
                - (nu + df) / 2 * sum(log1p(K_diagonal * (square(level) / df)));
  }
}
model {
  target += std_normal_lupdf(sum(a_raw) / sqrt(p));
  // square(a / sd_scale) ~ beta(1 / 2, (nu - 1) / 2), sampled as log(a)
  target += (nu - 3) / 2.0 * sum(log1m(square(a / sd_scale))) + (1 - r) * sum(log(a));
  gls_mean ~ normal(0, sqrt(square(mean_scale) + square(gls_sd)));
}
generated quantities {
  vector[p] mu;
  {
    vector[p] kept = inv(1 + square(gls_sd / mean_scale));
    mu = to_vector(normal_rng(kept .* gls_mean, sqrt(kept) .* gls_sd));
  }
}

