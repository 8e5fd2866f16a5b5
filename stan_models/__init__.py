"""Stan programs, shipped inside the package as `bayes_erg.stan_models`."""
