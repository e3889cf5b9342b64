"""The orders among a space's variables."""

from fastdbm.space._layout import Layout


def orders_of(layout: Layout) -> list[slice]:
    """The columns of each permutation that has at least two names."""
    each = (g.columns for g in layout.geometries if g.is_permutation and len(g.columns) > 1)
    return [slice(int(columns[0]), int(columns[-1]) + 1) for columns in each]


def is_ordering(layout: Layout) -> bool:
    """Whether orders are most of the space."""
    return 2 * sum(each.stop - each.start for each in orders_of(layout)) > layout.n_columns
