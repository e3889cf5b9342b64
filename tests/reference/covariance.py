"""A Gaussian process's pieces, straight from their definitions."""

import numpy as np
from scipy.stats import norm


def each_feature(points, trials, n_nominal):
    """The distance of every point from every trial, in every feature."""
    differences = points[:, None] - trials
    return np.where(np.arange(points.shape[1]) < n_nominal, differences != 0, differences**2)


def matern(distances):
    r = np.sqrt(5 * distances)
    return (1 + r + r**2 / 3) * np.exp(-r)


def expected_improvement(means, deviations):
    return means * norm.cdf(means / deviations) + deviations * norm.pdf(means / deviations)


def posterior(covariance, noise, trials, outputs, points):
    across = covariance(points, trials)
    solved = np.linalg.solve(covariance(trials, trials) + noise * np.eye(len(trials)), across.T).T
    variances = covariance(points, points).diagonal() - (solved * across).sum(axis=1)
    return solved @ outputs, np.sqrt(variances)
