"""fastdbm as the `method` of `scipy.optimize.minimize`."""

import inspect
import math
import numbers
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import LinearConstraint, NonlinearConstraint, OptimizeResult, OptimizeWarning

from fastdbm._utils.checks import real_number, whole_number
from fastdbm._utils.errors import ObjectiveError
from fastdbm._utils.types import Floats
from fastdbm._utils.warn import warn_user
from fastdbm.optimize._calls import minimize
from fastdbm.optimize._options import Options
from fastdbm.optimize._result import Result
from fastdbm.space._bounds import declared_by
from fastdbm.space.variables.real import Real
from fastdbm.trials._outcomes import as_value
from fastdbm.trials._ranking import Limit

# The keywords of `minimize` that may be among the options. SciPy's arguments set the others.
_PASSED_ON = Options.__annotations__.keys() - {"initial", "measure", "limits", "vectorized"}
_TOL_ITERATIONS = 30  # over which a gain is measured; CMA-ES waits about as many evaluations
_SUCCEEDED, _FAILED, _INFEASIBLE = 0, 1, 2
_HALTED = 99  # SciPy's status after a callback's StopIteration


def scipy_method(
    fun: Callable[..., Any],
    x0: Any,
    args: tuple[Any, ...] = (),
    jac: Any = None,
    hess: Any = None,
    hessp: Any = None,
    bounds: Any = None,
    constraints: Any = (),
    callback: Callable[..., Any] | None = None,
    *,
    maxfev: float | None = None,
    maxiter: float | None = None,
    tol: float | None = None,
    catol: float = 1e-4,
    rng: Any = None,
    seed: Any = None,
    disp: bool = False,
    **options: Any,
) -> OptimizeResult:
    """A method for `scipy.optimize.minimize`, which searches within finite bounds.

    The parameters from `maxfev` on go in SciPy's `options`. An exception of `fun` reaches you as it
    is.

    Parameters
    ----------
    fun, args, bounds
        As for SciPy. The search covers all of the bounds.
    x0 : array
        The first point evaluated. If it is out of bounds it is clipped, with a warning.
    jac, hess, hessp
        Ignored, with a warning.
    constraints
        Dicts, or SciPy's `LinearConstraint` and `NonlinearConstraint`. They become limits on
        outcomes, so `fun` is also called where they fail, whatever `keep_feasible` says.
    callback : callable, optional
        Called for each iteration, with the best `x` or with `intermediate_result`. It may raise
        `StopIteration`.
    maxfev, maxiter : int, optional
        The most calls of `fun`, and the most iterations. In n variables, an iteration is n + 1
        calls, as a step with finite differences is. With neither, the default stop rule applies.
    tol : float, optional
        Stop once 30 iterations have gained no more than `tol * max(1, abs(fun))`.
    catol : float
        By how much an equality may be missed. An inequality has to hold exactly. If you can solve
        an equality for one variable, that is far quicker to search.
    rng, seed : int, Generator or RandomState, optional
        Either fixes the run.
    disp : bool
        Whether to show a progress bar.
    **options
        Keywords of `maximize`, such as `method`, `target`, `workers` or `checkpoint`, except
        `initial`, `measure`, `limits` and `vectorized`. An unknown option gives a warning.

    Returns
    -------
    OptimizeResult
        It has `x`, `fun`, `nfev`, `nit`, `success`, `message`, `trials`, and `maxcv`, the most by
        which a constraint is missed. Its `status` is one of these:

        - 0 for success. A global search is meant to spend its budget, so that is no failure.
        - 1 if no call gave a usable value, or a `target` was missed.
        - 2 if no point met the constraints. `x` is then the nearest miss.
        - 99 if the callback stopped it.

    Examples
    --------
    >>> from scipy.optimize import minimize
    >>> method, options = fastdbm.adapters.scipy_method, {"maxfev": 30, "seed": 0}
    >>> found = minimize(lambda x: (x[0] - 1) ** 2, [4], method=method, bounds=[(-5, 5)],
    ...                  options=options)
    >>> found.x.round(1)
    array([1.])
    """
    for name, given in {"jac": jac, "hess": hess, "hessp": hessp}.items():
        if given is not None:
            warn_user(f"fastdbm does not use derivatives ({name})", RuntimeWarning)
    if unknown := sorted(options.keys() - _PASSED_ON):
        warn_user(f"Unknown solver options: {', '.join(unknown)}", OptimizeWarning)
    start, is_fixed = _start(x0, bounds)
    iterations = _Iterations(len(start) + 1, callback, tol)
    keywords = {name: value for name, value in options.items() if name in _PASSED_ON}
    budgets = [
        _count("maxfev", maxfev),
        _count("maxiter", maxiter) * iterations.length,
        _count("max_evaluations", keywords.pop("max_evaluations", None)),
    ]
    objective = _Constrained(fun, args, _constraints(constraints, start))
    limits = objective.limits(real_number("catol", catol, least=0))
    if is_fixed:
        return _at_the_only_point(start, objective, limits)
    keywords |= {"measure": "fun", "limits": limits} if limits else {}
    keywords.setdefault("progress", bool(disp))
    try:
        result = minimize(
            objective if limits or args else fun,
            bounds,
            initial=start,
            max_evaluations=None if min(budgets) == math.inf else int(min(budgets)),
            seed=_seed(rng, seed),
            callback=None if callback is None and tol is None else iterations.should_stop,
            **keywords,
        )
    except ObjectiveError as error:
        cause = error.__cause__ or error
    else:
        return _translated(result, start, iterations, objective)
    raise cause  # as from SciPy's own methods, and outside the handler to keep its own context


class _Constraint(NamedTuple):
    function: Callable[[Floats], Any]
    least: Floats
    most: Floats


@dataclass(frozen=True)
class _Constrained:
    """The objective with its arguments. Each component of a constraint is a measure."""

    fun: Callable[..., Any]
    args: tuple[Any, ...]
    constraints: list[_Constraint]

    def __call__(self, x: Floats) -> Any:
        if not self.constraints:
            return self.fun(x, *self.args)
        measures = {"fun": as_value(self.fun(x.copy(), *self.args))}
        for i, (function, least, _) in enumerate(self.constraints):
            values = np.ravel(function(x.copy())).tolist()
            measures |= {_name(i, j): v for j, v in zip(range(len(least)), values, strict=True)}
        return measures

    def limits(self, catol: float) -> dict[str, tuple[float, float]]:
        return {
            _name(i, j): (low, high) if low != high else (low - catol, high + catol)
            for i, (_, least, most) in enumerate(self.constraints)
            for j, (low, high) in enumerate(zip(least.tolist(), most.tolist(), strict=True))
        }


class _Iterations:
    """Counts SciPy's iterations, tells the user's callback of each, and applies `tol`."""

    def __init__(self, length: int, callback: Callable[..., Any] | None, tol: float | None) -> None:
        self.length, self.n_reported, self._callback = length, 0, callback
        self._tol = None if tol is None else real_number("tol", tol, least=0)
        self.is_halted = self.is_within_tol = False
        try:
            names = {*inspect.signature(callback).parameters} if callback is not None else {}
        except ValueError:  # a built-in function may have no signature
            names = set()
        self._takes_result = names == {"intermediate_result"}

    def should_stop(self, result: Result) -> bool:
        self.is_within_tol = result.stop_reason is None and self._has_levelled_off(result)
        is_last = self.is_within_tol or result.stop_reason is not None
        n_done = self.count(result) if is_last else result.nfev // self.length
        while self._callback is not None and result.x is not None and self.n_reported < n_done:
            self.n_reported += 1
            try:
                if self._takes_result:
                    so_far = {"fun": result.fun, "nfev": result.nfev, "nit": self.n_reported}
                    self._callback(intermediate_result=OptimizeResult(x=result.x.copy(), **so_far))
                else:
                    self._callback(result.x.copy())
            except StopIteration:
                self.is_halted = True
                break
        return self.is_halted or self.is_within_tol

    def count(self, result: Result) -> int:
        return self.n_reported if self.is_halted else math.ceil(result.nfev / self.length)

    def _has_levelled_off(self, result: Result) -> bool:
        nfev, values = result.history
        earlier = values[nfev <= result.nfev - _TOL_ITERATIONS * self.length]
        if self._tol is None or not len(earlier) or not math.isfinite(best := values[-1]):
            return False
        return bool(earlier[-1] - best <= self._tol * max(1, abs(best)))


def _start(x0: Any, bounds: Any) -> tuple[Floats, bool]:
    """The nearest point to x0 within the bounds, and whether it is the only one."""
    if bounds is None:
        raise ValueError("fastdbm searches within finite bounds: give bounds=[(low, high), ...]")
    x0 = np.array(x0, np.float64, ndmin=1)
    declared = declared_by(bounds, len(x0)).values()
    if x0.shape != (len(declared),):
        raise ValueError(f"there are {len(declared)} pairs of bounds, but x0's shape is {x0.shape}")
    low, high = np.array([(v.low, v.high) if isinstance(v, Real) else 2 * v for v in declared]).T
    if ((x0 < low) | (x0 > high)).any():
        warn_user("Initial guess is not within the specified bounds", OptimizeWarning)
    return x0.clip(low, high), bool((low == high).all())


def _constraints(given: Any, start: Floats) -> list[_Constraint]:
    """SciPy's constraints in one form. Each is called once, to count its components."""
    if isinstance(given, Mapping | LinearConstraint | NonlinearConstraint):
        given = [given]
    constraints = []
    for each in () if given is None else given:
        function, *ends = _function_and_ends(each)
        size = np.size(function(start.copy()))
        least, most = (np.broadcast_to(np.ravel(end).astype(np.float64), size) for end in ends)
        constraints += [_Constraint(function, least, most)] * bool(size)
    return constraints


def _function_and_ends(given: Any) -> tuple[Callable[[Floats], Any], Any, Any]:
    if isinstance(given, LinearConstraint):
        return given.A.dot, given.lb, given.ub
    if isinstance(given, NonlinearConstraint):
        return given.fun, given.lb, given.ub
    kind = str(given.get("type")).lower() if isinstance(given, Mapping) else None
    if kind not in ("eq", "ineq") or not callable(given.get("fun")):
        raise ValueError(
            "a constraint must be a LinearConstraint, a NonlinearConstraint, or a dict with 'fun' "
            f"and a 'type' of 'eq' or 'ineq'; not {given!r}"
        )
    function = partial(_with_arguments, given["fun"], given.get("args", ()))
    return function, 0, 0 if kind == "eq" else math.inf


def _with_arguments(function: Callable[..., Any], args: Any, x: Floats) -> Any:
    return function(x, *args)


def _name(constraint: int, component: int) -> str:
    return f"constraints[{constraint}][{component}]"


def _count(name: str, given: Any) -> float:
    """The option as a whole number, or infinity for no limit. SciPy's users also write 1e4."""
    if given is None or given == math.inf:
        return math.inf
    return whole_number(name, int(given) if isinstance(given, float) and given > 0 else given)


def _seed(rng: Any, seed: Any) -> int | None:
    if rng is not None and seed is not None:
        raise TypeError("give rng or seed, not both")
    if (given := seed if rng is None else rng) is None or isinstance(given, numbers.Integral):
        return None if given is None else int(given)
    if isinstance(given, np.random.RandomState):
        return int(given.randint(2**31 - 1))
    return int(np.random.default_rng(given).integers(2**32))


def _violation(measures: Mapping[str, float], limits: Mapping[str, tuple[float, float]]) -> float:
    """The most by which any measure misses its limit; NaN if one is missing."""
    each = [(name, np.array([measures.get(name, math.nan)])) for name in limits]
    return float(np.max([Limit(name, *limits[name]).excess(v) for name, v in each], initial=0))


def _at_the_only_point(
    x: Floats, objective: _Constrained, limits: Mapping[str, tuple[float, float]]
) -> OptimizeResult:
    measures = objective(x.copy()) if limits else {"fun": as_value(objective(x.copy()))}
    status = _FAILED if not measures["fun"] < math.inf else _SUCCEEDED
    status = status if _violation(measures, limits) == 0 else _INFEASIBLE
    return OptimizeResult(
        x=x,
        fun=measures["fun"],
        success=status == _SUCCEEDED,
        status=status,
        message="All variables were fixed by their bounds.",
        nfev=1,
        nit=0,
        maxcv=_violation(measures, objective.limits(0)),
    )


def _translated(
    result: Result, start: Floats, iterations: _Iterations, objective: _Constrained
) -> OptimizeResult:
    status = _SUCCEEDED if result.success else _FAILED if result.feasible else _INFEASIBLE
    message, best = result.message, result.trials.best()
    if iterations.is_halted:
        status, message = _HALTED, "`callback` raised `StopIteration`."
    elif iterations.is_within_tol:
        message = f"The last {_TOL_ITERATIONS} iterations gained no more than tol."
    return OptimizeResult(
        x=start if result.x is None else result.x,
        fun=result.fun,
        success=status == _SUCCEEDED,
        status=status,
        message=message,
        nfev=result.nfev,
        nit=iterations.count(result),
        maxcv=_violation(best[0].measures if best else {}, objective.limits(0)),
        trials=result.trials,
    )
