"""The mixture of Gaussians, as an estimator."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import validate_data

from fastdbm._utils.checks import one_of, real_number
from fastdbm._utils.types import Floats, Ints
from fastdbm.mixture._arguments import amount, check_count, check_magnitude, shaped
from fastdbm.mixture._density import DensityMixture
from fastdbm.mixture._em import Family, Mixture, StandIn
from fastdbm.mixture._gaussian_family import (
    GaussianFamily,
    Gaussians,
    component_size,
    log_joint,
    precision_factors,
    precisions,
)
from fastdbm.mixture._rows import DataRows
from fastdbm.mixture._shrinkage import shrunk
from fastdbm.mixture._sketch import is_wide, sketch
from fastdbm.mixture._stand_ins import Centres, Spreads

_AXES = {"full": 2, "diag": 1, "spherical": 0}
# The ratio of the columns' largest spread to their least, past which standardising may show other
# clusters. Among many columns the clusters' own offsets give a ratio of 2, so more is asked there.
_UNEVEN, _UNEVEN_IF_WIDE = 1.5, 3.0


class GaussianMixture(DensityMixture):
    """A mixture of Gaussians, fitted by annealed EM.

    Parameters
    ----------
    n_components, covariance_type
        How many, and "full", "diag" or "spherical".
    anneal
        False gives plain EM from a k-means start.
    split_merge
        After annealing, move components for as long as that raises the likelihood.
    tol, max_iter, n_init, random_state, warm_start, verbose
        As in scikit-learn. `tol` and `max_iter` govern the last run of EM.
    reg_covar
        Added to each variance. By default 1e-6, times the column's variance if that is under 1.
    weights_init, means_init, precisions_init
        With any of these, or a warm start, the fit is plain EM from there.
    weight_concentration_prior
        Of a Dirichlet prior on the weights; at least 1, which is flat.
    mean_prior, mean_precision_prior
        A normal prior on each mean, worth that many rows. By default it is at the data's mean.
    covariance_prior, degrees_of_freedom_prior
        An inverse Wishart prior on each covariance, if either is given. By default its scale is
        the columns' variances, and its degrees of freedom their number. Unless the covariances are
        "full", it is an inverse gamma prior on each variance.
    shrinkage
        The share, 0 to 1, of each full covariance's entries off the diagonal that is taken away
        after EM. By default none is, unless an annealed fit with no covariance prior has many
        columns, and fewer rows than parameters. Cross-validation then picks each component's share.

    Attributes
    ----------
    weights_, means_, covariances_, precisions_, precisions_cholesky_, converged_, n_iter_
        As in scikit-learn.
    lower_bound_
        The returned model's mean log-likelihood on the training data.
    trace_
        Arrays "beta" and "free_energy", with an entry for each step that led to the model.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(300, 1)) + np.repeat([[0], [10], [20]], 100, 0)
    >>> model = fastdbm.mixture.GaussianMixture(3, random_state=0).fit(X)
    >>> sorted(round(mean) for mean in model.means_[:, 0])
    [0, 10, 20]
    """

    def __init__(
        self,
        n_components: int = 1,
        *,
        covariance_type: str = "full",
        anneal: bool = True,
        split_merge: bool = True,
        tol: float = 1e-3,
        max_iter: int = 100,
        n_init: int = 1,
        reg_covar: float | None = None,
        weights_init: ArrayLike | None = None,
        means_init: ArrayLike | None = None,
        precisions_init: ArrayLike | None = None,
        weight_concentration_prior: float = 1.0,
        mean_prior: ArrayLike | None = None,
        mean_precision_prior: float = 0.0,
        covariance_prior: ArrayLike | None = None,
        degrees_of_freedom_prior: float | None = None,
        shrinkage: float | None = None,
        random_state: int | np.random.RandomState | None = None,
        warm_start: bool = False,
        verbose: int = 0,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.anneal = anneal
        self.split_merge = split_merge
        self.tol = tol
        self.max_iter = max_iter
        self.n_init = n_init
        self.reg_covar = reg_covar
        self.weights_init = weights_init
        self.means_init = means_init
        self.precisions_init = precisions_init
        self.weight_concentration_prior = weight_concentration_prior
        self.mean_prior = mean_prior
        self.mean_precision_prior = mean_precision_prior
        self.covariance_prior = covariance_prior
        self.degrees_of_freedom_prior = degrees_of_freedom_prior
        self.shrinkage = shrinkage
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose

    def _table(self, X: ArrayLike, reset: bool) -> Floats:
        return check_magnitude(validate_data(self, X, dtype=np.float64, reset=reset))

    def _prepare(self, rows: DataRows) -> tuple[Family[Any], DataRows, list[StandIn]]:
        one_of("covariance_type", self.covariance_type, ("full", "diag", "spherical"))
        if self.shrinkage is not None:
            real_number("shrinkage", self.shrinkage, 0, 1)
        scales = rows.scales()
        if self.covariance_type == "full":
            check_count("components × features²", self.n_components * len(scales) ** 2)
        # Clusters may be round in the data's own units, or once each column is standardised.
        has_many = is_wide(rows, self.n_components)
        units = [np.full_like(scales, np.sqrt(rows.variances.max()) or 1.0)]
        uneven = _UNEVEN_IF_WIDE if has_many else _UNEVEN
        if self.covariance_type != "spherical" and scales.max() > uneven * scales.min():
            units.append(scales)
        views = [rows.standardised(unit) for unit in units]
        if not (has_many and self.anneal):
            return self._family(rows), rows, [StandIn(Centres(), view) for view in views]
        stand_ins = [StandIn(Centres(), sketch(view, self.n_components)) for view in views]
        if self.covariance_type != "spherical":
            stand_ins.append(StandIn(Spreads(), views[-1], anneals=False))
        return self._family(rows), rows, stand_ins

    def _family(self, rows: DataRows) -> GaussianFamily:
        variances, full = rows.scales() ** 2, self.covariance_type == "full"
        n_features = len(variances)
        ridge = 1e-6 * np.minimum(variances, 1)
        if self.reg_covar is not None:
            ridge[:] = amount("reg_covar", self.reg_covar)
        mean = rows.mean if self.mean_prior is None else self.mean_prior
        mean_count = amount("mean_precision_prior", self.mean_precision_prior)
        scatter, count = np.diag(variances) if full else variances, float(mean_count > 0)
        scale, freedom = self.covariance_prior, self.degrees_of_freedom_prior
        if scale is None and freedom is None:
            scatter = 0 * scatter
        else:
            freedom = n_features if freedom is None else amount("degrees_of_freedom_prior", freedom)
            count += freedom + (n_features if full else 1) + 1
        if scale is not None:
            scatter = self._matrices("covariance_prior", scale, (), n_features)
        size = component_size(_AXES[self.covariance_type], n_features)
        has_many = is_wide(rows, self.n_components)
        return GaussianFamily(
            self.covariance_type,
            ridge,
            amount("weight_concentration_prior", self.weight_concentration_prior, 1),
            shaped("mean_prior", mean, (n_features,)),
            mean_count,
            scatter,
            count,
            size if has_many else 0,
            has_many and full and len(rows.weights) < self.n_components * size,
        )

    def _finish(self, mixture: Mixture) -> None:
        share = self.shrinkage
        if share is None:
            starts = self.weights_init, self.means_init, self.precisions_init
            priors = self.covariance_prior, self.degrees_of_freedom_prior
            is_default = self.anneal and all(each is None for each in (*starts, *priors))
            share = None if is_default and mixture.family.pilot else 0.0
        if share != 0 and self.covariance_type == "full":
            mixture.parameters = shrunk(mixture, share)
            mixture.e_step()

    def _given_start(self, family: Family[Any], rows: DataRows, rng: np.random.RandomState) -> Any:
        weights, means, inverses = self.weights_init, self.means_init, self.precisions_init
        if self._starts_warm(rows):
            if self.precisions_.ndim - 1 != _AXES[self.covariance_type]:
                raise ValueError("set warm_start=False to change covariance_type after a fit")
            weights, means, inverses = self.weights_, self.means_, self.precisions_
        if weights is None and means is None and inverses is None:
            return None
        start = self._start_from(family, rows, rng, weights, means)
        if inverses is not None:
            inverses = self._matrices(
                "precisions_init", inverses, start.weights.shape, len(rows.points)
            )
            covariances: Any = np.linalg.inv(inverses) if inverses.ndim == 3 else 1 / inverses
            start = start._replace(covariances=covariances, factors=precision_factors(covariances))
        return start

    def _matrices(
        self, name: str, value: ArrayLike, count: tuple[int, ...], n_features: int
    ) -> Floats:
        """Check a value in scikit-learn's shape for the type; return matrices or diagonals."""
        n_axes = _AXES[self.covariance_type]
        if n_axes == 2 and np.ndim(value) == 0:
            value = shaped(name, value, (*count, 1, 1)) * np.eye(n_features)
        array = shaped(name, value, count + (n_features,) * n_axes)
        if n_axes == 2 and not np.allclose(array, array.mT, atol=1e-8 * np.abs(array).max()):
            raise ValueError(f"{name} must be symmetric")
        if (np.linalg.eigvalsh(array) if n_axes == 2 else array).min() <= 0:
            raise ValueError(f"{name} must be positive definite")
        return array if n_axes else array[..., None] * np.ones(n_features)

    def _keep(self, parameters: Gaussians, rows: DataRows) -> None:
        self.weights_, self.means_, covariances, factors = parameters
        columns = 0 if self.covariance_type == "spherical" else slice(None)
        self.covariances_ = covariances[:, columns]
        self.precisions_ = precisions(factors)[:, columns]
        self.precisions_cholesky_ = factors[:, columns]

    def _factors(self) -> Floats:
        factors = self.precisions_cholesky_
        return factors[:, None] * np.ones_like(self.means_) if factors.ndim == 1 else factors

    def _log_joint(self, points: Floats) -> Floats:
        fitted = Gaussians(self.weights_, self.means_, self.covariances_, self._factors())
        return log_joint(points, fitted)

    def _draw(self, labels: Ints, rng: np.random.RandomState) -> Floats:
        noise = rng.standard_normal((len(labels), self.means_.shape[1]))
        for component, factor in enumerate(self._factors()):
            own = labels == component
            noise[own] = (
                noise[own] @ np.linalg.inv(factor) if factor.ndim == 2 else noise[own] / factor
            )
        return self.means_[labels] + noise

    def _n_parameters(self) -> int:
        count, n_features = self.means_.shape
        return int(count * component_size(self.covariances_.ndim - 1, n_features) - 1)
