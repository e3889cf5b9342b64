# Edges' costs as whole numbers, so that gains add up exactly and no search goes round in circles.
#
# An open path is a tour through one more vertex, the depot, which joins the path's ends.

include "distances.pxi"

cdef int64_t FIXED = -(1LL << 60)  # outweighs any tour, so that no move gains by dropping the edge


cdef struct Costs:
    Cities cities
    double longest   # longer distances count as this
    double scale     # the cost of a unit of distance
    int depot
    int first, last  # the cities whose edges to the depot are fixed, or −1


cdef Costs read_costs(rule) except *:
    """From (metric, table, longest, scale, first, last). The table must outlive the result."""
    cdef const double[:, ::1] table
    metric, table, longest, scale, first, last = rule
    cdef Cities cities = Cities(metric, &table[0, 0], table.shape[1])
    return Costs(cities, longest, scale, table.shape[0], first, last)


cdef inline int64_t edge_cost(const Costs* costs, int a, int b) noexcept nogil:
    if max(a, b) == costs.depot:
        return FIXED if min(a, b) == costs.first or min(a, b) == costs.last else 0
    return <int64_t> (costs.scale * min(distance(&costs.cities, a, b), costs.longest))
