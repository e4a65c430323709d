"""The one-step estimator: the compiler, the influence function and positivity."""
