"""A sampler for Optuna: its parameters as variables, and its trials as an `Optimizer`'s."""
