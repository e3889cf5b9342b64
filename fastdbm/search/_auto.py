"""The default method."""

from fastdbm.search._energy import Energy
from fastdbm.search._mixing import Mixing
from fastdbm.search._neighbourhood import Neighbourhood
from fastdbm.search._portfolio import Portfolio
from fastdbm.search._replicates import Replicates


def auto() -> Portfolio:
    """Mixing comes before the energy, so that an easy problem ends after one climb."""
    return Portfolio((Neighbourhood(), Mixing(), Replicates(), Energy()))
