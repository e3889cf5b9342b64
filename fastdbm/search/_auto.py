"""The default method."""

from fastdbm.search._bayes.opening import Opening
from fastdbm.search._cliff import Cliff
from fastdbm.search._deepening.member import DeepeningMember
from fastdbm.search._directions import Directions
from fastdbm.search._energy import Energy
from fastdbm.search._measures.additive import Additive
from fastdbm.search._measures.energies import Energies
from fastdbm.search._mixing import Mixing
from fastdbm.search._mutation import Mutation
from fastdbm.search._neighbourhood import Neighbourhood
from fastdbm.search._pareto_search import ParetoSearch
from fastdbm.search._portfolio import Portfolio
from fastdbm.search._replicates import Replicates


def auto() -> Portfolio:
    """Each member says which runs it suits. In a tie, the one listed first has the turn."""
    openings = Additive(), Opening(), Neighbourhood()
    # Mixing comes before the energies, so that an easy problem ends after one climb.
    local_searches = Mixing(), ParetoSearch(), Directions(Mixing()), Replicates()
    models = Cliff(), Energy(), Energies(), DeepeningMember()
    return Portfolio((*openings, *local_searches, Mutation(), *models))
