"""A batch with fixed and shared variables.

Holding variables would spoil the states of the other methods. So `bayes`, which needs only the
table, chooses such a batch for every method but `random`.
"""

from fastdbm._utils.types import Packed
from fastdbm.search._context import Context
from fastdbm.search._exploring import anything_new, untried_draws
from fastdbm.search._outside import outside_of
from fastdbm.search.strategies.bayes import MAX_COLUMNS, Bayes, BayesState
from fastdbm.space._holding import HeldDomain, Holding

_STREAM = 23


def held_batch(context: Context, holding: Holding, is_random: bool) -> tuple[Packed, str]:
    """Up to `wanted` untried points, and their origin. The first choose the shared values."""
    outside_of(context)  # it is cached, so it must be of the whole space
    domain, state = context.domain, BayesState()
    n_out, n_wanted = len(context.pending), context.wanted
    is_modelled = not is_random and domain.layout.n_columns <= MAX_COLUMNS
    while (n_left := n_out + n_wanted - len(context.pending)) > 0:
        rng = context.rng(_STREAM, len(context.seen), len(context.pending))
        wanted, held = 1 if holding.is_open else n_left, HeldDomain(domain, holding)
        context = context._replace(domain=held, wanted=wanted, has_stop_rule=True)
        proposed = None
        if is_modelled:
            state, proposed = Bayes()._propose(context, state)
        if proposed is not None:
            proposed = proposed[held.is_allowed(held.coding.points(proposed))]
        if proposed is None or not len(proposed):
            proposed = (untried_draws if is_random else anything_new)(context, wanted, rng)
        if not len(strings := context.untried(proposed)[:wanted]):
            break
        holding = holding.after(domain.coding.points(strings[:1])[0])
        context = context.with_pending(strings)
    return context.pending[n_out:], "bayes" if is_modelled else "random"
