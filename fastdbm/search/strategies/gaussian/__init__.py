"""A Boltzmann machine on real units has a quadratic energy, and so is a Gaussian.

Fitted to the selected points it is CMA-ES, which restarts with twice the draws (Auger and Hansen,
2005). Fitted to the values it ranks a generation, of which only the best few are then evaluated,
and its minimum joins the next (Hansen, 2019).
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastdbm._io.plain import storable
from fastdbm._kernels.blas import one_blas_thread
from fastdbm._kernels.cpu.quadratic import rank_correlation
from fastdbm._utils.types import Floats, Packed
from fastdbm.models._quadratic import MAX_UNITS, QuadraticEnergy, n_weights
from fastdbm.search._context import Context
from fastdbm.search._cube import Cube, cube_of
from fastdbm.search._exploring import anything_new
from fastdbm.search._strategy import Proposer, Scored, has_stalled
from fastdbm.search.strategies.bayes.opening import is_cheap
from fastdbm.search.strategies.gaussian.distribution import Distribution
from fastdbm.search.strategies.gaussian.generation import Draws

_STREAM = 19
_FIRST_SIGMA, _LATER_SIGMA = 0.15, 0.2  # of the ranges: around the best point, and for a restart
_MAX_DOUBLINGS = 7  # larger generations take over a million evaluations to converge
_ENOUGH_SHARE = 0.8  # of the proposed draws, for an asynchronous run to go on without the rest
_MIN_AGREEMENT, _MIN_COMPARED = 0.85, 15  # Kendall's tau, over so many trials; Hansen's values
_QUOTA_GROWTH = 3  # when the energy ranks badly; each step costs a fit
_FIT_EVERY = 4  # generations, while the energy ranks badly
_ROUNDING = 1e-12  # of positions and of values, at which a run has converged
# A run is given up once its values spread over only this share of its distance from the best trial.
_HOPELESS_SPREAD = 0.003
_AVERAGED = 0.2  # under noise, a generation's weight in the running mean of the centre's values


@storable
class GaussianRun(NamedTuple):
    """From one restart to the next."""

    distribution: Distribution
    n_draws: int
    parents: Floats  # whole points, for their categories
    first_row: int  # the table's length at its start
    positions: Floats  # of its latest trials, for the energy
    losses: Floats
    quota: int  # of a generation's draws, to be evaluated first
    minimum: Floats | None = None  # of the energy, as a position
    bests: tuple[float, ...] = ()  # the least loss of each of the latest generations
    centre_loss: float = math.nan  # under noise


@storable
class GaussianState(NamedTuple):
    run: GaussianRun | None = None
    draws: Draws | None = None  # in the order in which they are proposed
    n_proposed: int = 0
    n_due: int = 0  # to be proposed before any is read
    n_read: int = 0  # of those, into the run's latest trials
    since: int = 0  # without the cache, earlier rows are no answers
    n_runs: int = 0
    n_agreeing: int = 0  # runs that have converged on the best value; −1 once one ended elsewhere
    champion: Scored | None = None  # under noise, the centre that has done best
    step: int = 0


Step = tuple[GaussianState, Packed | None]


@dataclass(frozen=True)
class Gaussian(Proposer[GaussianState]):
    """Whole numbers are rounded draws, and other variables are crossed from the selected points."""

    _starts_from_nearest = True
    _wants_replicates = True

    def _suits(self, context: Context) -> bool:
        return cube_of(context).n_reals > 0 and len(context.table.ranking.goals) == 1

    def _start(self, context: Context) -> GaussianState:
        return GaussianState()

    def _propose(self, context: Context, state: GaussianState) -> Step:
        if not context.has_stop_rule and (
            self._has_converged(context, state) or has_stalled(context)
        ):
            return state, None
        import scipy.linalg  # noqa: F401  (its BLAS has to be loaded to be limited)

        with one_blas_thread():
            return _step(context, cube_of(context), state._replace(step=state.step + 1))

    def _has_converged(self, context: Context, state: GaussianState) -> bool:
        return state.n_agreeing >= 2

    def _finds_noise(self, context: Context, state: GaussianState) -> bool:
        """A run that ends without converging may have been held up by it."""
        return state.n_runs > 1 and state.n_agreeing <= 0

    def _incumbent(self, context: Context, state: GaussianState) -> Scored | None:
        return state.champion


def _step(context: Context, cube: Cube, state: GaussianState) -> Step:
    run, draws, n_proposed = state.run, state.draws, state.n_proposed
    if run is None or draws is None:
        return _next_generation(context, cube, _restarted(context, cube, state))
    if n_proposed < state.n_due:
        return _more_draws(context, cube, state, state.n_due)
    losses = -context.seen.scores(draws.strings[:n_proposed], state.since)
    if (is_missing := np.isnan(losses)).any():
        if len(context.pending) and n_proposed - is_missing.sum() < _ENOUGH_SHARE * min(
            n_proposed, run.n_draws
        ):
            return _more_draws(context, cube, state, n_proposed + context.wanted)
        losses[is_missing] = np.inf
    energy, agrees = None, False
    if _has_energy(context, cube):
        (new,) = (~is_missing[state.n_read :]).nonzero()
        run = _remembering(run, draws.positions[state.n_read + new], losses[state.n_read + new])
        state = state._replace(run=run, n_read=n_proposed)
        if run.quota < run.n_draws or run.distribution.generation % _FIT_EVERY == 0:
            energy, agrees = _fitted(run, n_proposed)
    best_loss = float(losses.min())
    if n_proposed < draws.size:
        if energy is None or not agrees:
            return _more_draws(context, cube, state, min(draws.size, _QUOTA_GROWTH * n_proposed))
        losses = energy.predict(run.distribution.whitened(draws.positions))
    if not context.cache:
        state = _with_centre_read(state, draws.strings[:1], losses)
    assert state.run is not None
    run = state.run._replace(
        quota=max(1, n_proposed // _QUOTA_GROWTH) if agrees else run.n_draws,
        minimum=None if energy is None else run.distribution.positions(energy.minimum()),
        bests=(*run.bests[1 - 3 * _window(run) :], best_loss),
    )
    order, old = draws.best_first(losses, run.distribution), run.distribution
    if len(cube.others):
        run = run._replace(
            parents=context.domain.coding.points(draws.strings[order[: len(order) // 2]])
        )
    new_one = old.updated(draws.z[order], draws.unrounded[order], cube.counts) if cube.size else old
    if new_one is None or _has_ended(context, cube, run := run._replace(distribution=new_one)):
        return _after_a_run(context, cube, state._replace(run=run))
    return _next_generation(context, cube, state._replace(run=run), energy if agrees else None, old)


def _has_energy(context: Context, cube: Cube) -> bool:
    """A fit costs more than a cheap objective, and knows nothing of categories."""
    is_modelled = 0 < cube.size <= MAX_UNITS and not len(cube.others)
    return is_modelled and context.cache and not is_cheap(context)


def _remembering(run: GaussianRun, positions: Floats, losses: Floats) -> GaussianRun:
    n_kept = max(run.n_draws, 2 * n_weights(positions.shape[1]))
    return run._replace(
        positions=np.concatenate([run.positions, positions])[-n_kept:],
        losses=np.concatenate([run.losses, losses])[-n_kept:],
    )


def _fitted(run: GaussianRun, n_evaluated: int) -> tuple[QuadraticEnergy | None, bool]:
    """The energy, and whether it ranks the latest trials well."""
    z = run.distribution.whitened(run.positions)
    if (energy := QuadraticEnergy.fitted(z, run.losses)) is None:
        return None, False
    n = max(_MIN_COMPARED, min(int(1.2 * n_evaluated), int(0.75 * run.n_draws)))  # Hansen (2019)
    return energy, rank_correlation(energy.predict(z[-n:]), run.losses[-n:]) >= _MIN_AGREEMENT


def _next_generation(
    context: Context,
    cube: Cube,
    state: GaussianState,
    energy: QuadraticEnergy | None = None,
    whitening: Distribution | None = None,
) -> Step:
    """A step that draws a generation and proposes its first few, which the energy favours."""
    run, rng = state.run, context.rng(_STREAM, state.step)
    assert run is not None
    first = None if context.cache else np.zeros(cube.size)
    if run.minimum is not None:
        first = run.distribution.whitened(run.minimum[None])[0]
        longest = math.sqrt(cube.size) + 2 * cube.size / (cube.size + 2)  # Hansen (2011)
        first *= min(1, longest / (math.sqrt(first @ first) + 1e-300))
    size = _in_whole_batches(context, run.n_draws)
    draws = Draws.of(context, cube, run.distribution, run.parents, size, first, rng)
    if energy is not None and whitening is not None:
        draws = draws.take(energy.predict(whitening.whitened(draws.positions)).argsort())
    since = 0 if context.cache else len(context.seen)
    state = state._replace(draws=draws, n_proposed=0, n_read=0, since=since)
    return _more_draws(context, cube, state, min(size, run.quota))


def _more_draws(context: Context, cube: Cube, state: GaussianState, n_due: int) -> Step:
    """A step that proposes more of the generation. Once that is used up, new draws join it."""
    run, draws = state.run, state.draws
    assert run is not None and draws is not None
    n_proposed = min(n_due, state.n_proposed + context.wanted)  # any more would hold others up
    if not len(context.pending):
        n_new = _in_whole_batches(context, n_due - state.n_proposed)
        n_proposed = min(draws.size, state.n_proposed + n_new)
    if (n_lacking := n_proposed - draws.size) > 0:
        rng = context.rng(_STREAM, state.step)
        more = Draws.of(context, cube, run.distribution, run.parents, n_lacking, None, rng)
        draws = draws.joined(more)
    proposed = draws.strings[state.n_proposed : n_proposed]
    return state._replace(draws=draws, n_proposed=n_proposed, n_due=n_due), proposed


def _in_whole_batches(context: Context, n: int) -> int:
    return n if len(context.pending) else n + -n % context.wanted


def _with_centre_read(state: GaussianState, centre: Packed, losses: Floats) -> GaussianState:
    """The state with the centre's loss averaged in. Under noise, the best centre is the result."""
    run, champion = state.run, state.champion
    assert run is not None
    if not abs(loss := float(losses[0])) < 1e100:
        return state
    mean = (
        loss
        if math.isnan(run.centre_loss)
        else run.centre_loss + _AVERAGED * (loss - run.centre_loss)
    )
    is_its_own = champion is not None and champion.scores[0] == -run.centre_loss
    is_settled = run.distribution.generation * _AVERAGED >= 1
    if is_settled and (champion is None or is_its_own or -mean > champion.scores[0]):
        champion = Scored(centre, np.array([-mean]))
    return state._replace(run=run._replace(centre_loss=mean), champion=champion)


def _window(run: GaussianRun) -> int:
    """The generations over which progress is judged, as in Hansen (2016)."""
    return 10 + math.ceil(30 * len(run.distribution.mean) / run.n_draws)


def _has_ended(context: Context, cube: Cube, run: GaussianRun) -> bool:
    deviations, window = run.distribution.deviations, _window(run)
    if cube.n_reals and not _ROUNDING < deviations[-cube.n_reals :].max() < 10:
        return True  # converged, or so wide that every draw lies on a bound
    if len(run.bests) > window // 2:
        latest, lead = run.bests[-(window // 2) :], min(run.bests) + context.seen.best_score
        least = _ROUNDING * abs(latest[-1]) + _HOPELESS_SPREAD * lead * context.cache
        if not max(latest) - min(latest) > least:
            return True
    if len(run.bests) < 3 * window:
        return False
    return sorted(run.bests[-window:])[window // 2] >= sorted(run.bests[:window])[window // 2]


def _after_a_run(context: Context, cube: Cube, state: GaussianState) -> Step:
    run = state.run
    assert run is not None
    if len(context.seen) == run.first_row:  # all its points were known
        points = anything_new(context, context.wanted, context.rng(_STREAM, state.step))
        return state._replace(run=None), points if len(points) or len(context.pending) else None
    best = -context.seen.best_score
    agrees = math.isclose(max(run.bests[-2:]), best, rel_tol=1e-9, abs_tol=_ROUNDING)
    n_agreeing = state.n_agreeing + 1 if agrees and state.n_agreeing >= 0 else -1
    state = _restarted(context, cube, state._replace(n_agreeing=n_agreeing))
    return _next_generation(context, cube, state)


def _restarted(context: Context, cube: Cube, state: GaussianState) -> GaussianState:
    """The state with a new run. Every other one starts at the best trial, and the rest anywhere."""
    domain, seen, rng = context.domain, context.seen, context.rng(_STREAM, state.step, 1)
    n_draws = 4 + int(3 * math.log(max(1, cube.size + len(cube.others))))  # Hansen (2016)
    n_draws = max(4, context.population_size or n_draws) << min(state.n_runs, _MAX_DOUBLINGS)
    parents = domain.coding.points(context.draws(n_draws, rng))
    mean = rng.uniform(0.1, 0.9, cube.size) if state.n_runs else np.full(cube.size, 0.5)
    if seen.best_row >= 0 and state.n_runs % 2 == 0:
        parents = domain.coding.points(context.best_string)
        mean = np.nan_to_num(cube.positions(context, parents)[0], nan=0.5)
    sigma = _LATER_SIGMA if state.n_runs else _FIRST_SIGMA
    distribution = Distribution.around(mean, sigma, cube.counts)
    nothing = np.empty((0, cube.size)), np.empty(0)
    run = GaussianRun(distribution, n_draws, parents, len(seen), *nothing, quota=n_draws)
    return state._replace(run=run, n_runs=state.n_runs + 1)
