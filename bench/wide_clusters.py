"""Compares a Gaussian mixture with ten starts of scikit-learn's, on data of many columns.

    python -m bench.wide_clusters

Each fit is kept in bench/results/wide-clusters.jsonl.
"""

import time
import warnings
from itertools import product

import numpy as np
from sklearn import mixture as peer
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from bench import journal
from fastdbm.mixture import GaussianMixture
from fastdbm.study._tables import markdown_table

N_ROWS, N_CLUSTERS = 5000, 10
DISTANCES = (4, 6, 9)  # between typical centres; a cluster's width in a column is 0.5 to 1.5


def generated(n_columns, distance, seed):
    """Rows to fit, and as many held out. With an odd seed, clusters are not round."""
    rng = np.random.default_rng([3, n_columns, distance, seed])
    labels = rng.choice(N_CLUSTERS, 2 * N_ROWS, p=rng.dirichlet(np.full(N_CLUSTERS, 3)))
    X = rng.normal(size=(2 * N_ROWS, n_columns))
    for label in range(N_CLUSTERS):
        shape = (
            np.eye(n_columns) + seed % 2 * rng.normal(size=(n_columns,) * 2) / 3 / n_columns**0.5
        )
        shape *= rng.uniform(0.5, 1.5) * rng.lognormal(0, seed % 2 / 5, n_columns)
        centre = rng.normal(size=n_columns) * distance / (2 * n_columns) ** 0.5
        X[labels == label] = centre + X[labels == label] @ shape
    return X[:N_ROWS], X[N_ROWS:]


def trial(n_columns, covariance_type, distance, seed):
    """CPU seconds and the held-out rows' mean log-likelihood: ours, and then the peer's."""
    (X, held_out), outcomes = generated(n_columns, distance, seed), []
    options = {"covariance_type": covariance_type, "random_state": seed}
    ours = GaussianMixture(N_CLUSTERS, **options)
    for model in ours, peer.GaussianMixture(N_CLUSTERS, n_init=10, **options):
        began = time.process_time()
        model.fit(X)
        outcomes += [time.process_time() - began, model.score(held_out)]
    return outcomes


def main():
    warnings.simplefilter("ignore", ConvergenceWarning)
    GaussianMixture(2).fit(generated(2, 4, 0)[0])  # pays for imports
    rows = []
    for n_columns, kind in product((50, 200), ("spherical", "diag", "full")):
        # The peer takes up to minutes with full covariances, so those get fewer seeds.
        cases = product(DISTANCES, range(4))
        jobs = [(n_columns, kind, d, s) for d, s in cases if kind != "full" or s == d % 2]
        with threadpool_limits(1):
            seconds, ours, peers_seconds, theirs = np.transpose(
                journal.results("wide-clusters", trial, jobs)
            )
        ratios, leads = seconds / peers_seconds, ours - theirs
        cells = [f"{np.median(seconds):.2f}", f"{np.median(ratios):.2f} ({ratios.max():.2f})"]
        lead = f"{np.median(leads):+.3f} ({leads.min():+.3f})"
        rows.append([str(n_columns), kind, str(len(jobs)), *cells, lead])
    header = ["Columns", "Covariances", "Sets", "Seconds", "Over the peer's time", "Held-out lead"]
    print(markdown_table(header, rows))


if __name__ == "__main__":
    main()
