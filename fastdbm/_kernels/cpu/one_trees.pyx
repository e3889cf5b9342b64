"""Minimum 1-trees of a sparse graph, and how near each edge comes to being in one.

A 1-tree is a spanning tree of all vertices but the last, with two edges at the last
(Held and Karp, 1970).
"""

cimport cython
from libc.math cimport INFINITY

import numpy as np


@cython.final
cdef class OneTrees:
    """Vertex v has edges to `targets[starts[v]:starts[v + 1]]`, each listed at both its ends.

    The graph must stay connected without its last vertex, which needs two edges. An edge costs its
    length plus the penalties at its ends.
    """

    cdef const int[::1] starts, targets
    cdef const double[::1] lengths
    cdef int n, heap_size
    cdef int[::1] parents, heap, above, sizes
    cdef int[::1] places     # in the heap; −1 before a vertex enters it, and n once it has left
    cdef double[::1] keys    # the cost of each vertex's edge to its parent
    cdef double[::1] heap_keys, united_at
    cdef double second_cost  # of the last vertex's two edges

    def __init__(self, starts, targets, lengths):
        self.starts, self.targets, self.lengths = starts, targets, lengths
        self.n = len(starts) - 1
        self.parents, self.heap, self.places = np.zeros((3, self.n), np.intc)
        self.keys, self.heap_keys = np.zeros((2, self.n))

    def degrees(self, const double[::1] penalties):
        """Each vertex's degree in a minimum 1-tree, and that tree's cost less twice the penalties.

        The latter is a lower bound on the length of any tour within the graph.
        """
        result = np.zeros(self.n, np.intc)
        cdef int[::1] degrees = result
        cdef int v, last = self.n - 1
        cdef double bound
        with nogil:
            self.span(penalties)
            bound = self.second_cost - 2 * penalties[0]
            degrees[last], degrees[self.parents[0]] = 1, 1
            for v in range(1, self.n):
                degrees[v] += 1
                degrees[self.parents[v]] += 1
                bound += self.keys[v] - 2 * penalties[v]
        return result, bound

    def nearest(self, const double[::1] penalties, int count):
        """Each vertex's `count` neighbours of least α, and where there are too few, itself.

        An edge's α is what a minimum 1-tree gains in cost if it must have that edge
        (Helsgaun, 2000).
        Of edges with equal α, the cheaper comes first.
        """
        with nogil:
            self.span(penalties)
        self.unite_by_cost()
        result = np.arange(self.n, dtype=np.intc).repeat(count).reshape(self.n, count)
        cdef int[:, ::1] found = result
        cdef double[::1] alphas = np.empty(count + 1), costs = np.empty(count + 1)
        cdef int v, w, i, rank
        cdef double alpha, cost
        with nogil:
            for v in range(self.n):
                for i in range(self.starts[v], self.starts[v + 1]):
                    w, rank = self.targets[i], min(i - self.starts[v], count)
                    cost = self.lengths[i] + (penalties[v] + penalties[w])
                    alpha = max(0.0, cost - self.displaced_cost(v, w))
                    while rank and (
                        alpha < alphas[rank - 1]
                        or (alpha == alphas[rank - 1] and cost < costs[rank - 1])
                    ):
                        rank -= 1
                        alphas[rank + 1], costs[rank + 1] = alphas[rank], costs[rank]
                        if rank + 1 < count:
                            found[v, rank + 1] = found[v, rank]
                    if rank < count:
                        found[v, rank], alphas[rank], costs[rank] = w, alpha, cost
        return result

    cdef unite_by_cost(self):
        """Replay the tree's edges, cheapest first, as unions by size."""
        cdef const int[::1] rising = 1 + np.argsort(self.keys[1 : self.n - 1]).astype(np.intc)
        cdef int i, a, b
        self.above, self.sizes = np.arange(self.n, dtype=np.intc), np.ones(self.n, np.intc)
        self.united_at = np.empty(self.n)
        with nogil:
            for i in range(rising.shape[0]):
                a, b = rising[i], self.parents[rising[i]]
                while self.above[a] != a:
                    a = self.above[a]
                while self.above[b] != b:
                    b = self.above[b]
                if self.sizes[a] > self.sizes[b]:
                    a, b = b, a
                self.above[a], self.united_at[a] = b, self.keys[rising[i]]
                self.sizes[b] += self.sizes[a]

    cdef inline double displaced_cost(self, int a, int b) noexcept nogil:
        """The cost of the edge that ab would displace: the dearest on the tree's path between them.

        That is the union that joined them, which lies O(log n) steps up.
        """
        cdef double dearest = -INFINITY
        if max(a, b) == self.n - 1:
            return self.second_cost
        while a != b:
            if self.sizes[a] > self.sizes[b]:
                a, b = b, a
            dearest, a = max(dearest, self.united_at[a]), self.above[a]
        return dearest

    cdef void span(self, const double[::1] penalties) noexcept nogil:
        """Prim's method from vertex 0, whose `parents` holds the last vertex's second neighbour."""
        cdef int last = self.n - 1, v, w, i
        cdef double cost
        for v in range(self.n):
            self.keys[v], self.places[v] = INFINITY, -1
        self.heap_size, self.places[last], v = 0, self.n, 0
        while True:
            self.places[v] = self.n
            for i in range(self.starts[v], self.starts[v + 1]):
                w = self.targets[i]
                cost = self.lengths[i] + (penalties[v] + penalties[w])
                if (cost < self.keys[w]) & (self.places[w] < self.n):
                    self.keys[w], self.parents[w] = cost, v
                    if self.places[w] < 0:
                        self.places[w] = self.heap_size
                        self.heap_size += 1
                    self.sift_up(w, self.places[w])
            if not self.heap_size:
                break
            v = self.pop()
        self.second_cost = INFINITY
        for i in range(self.starts[last], self.starts[last + 1]):
            w = self.targets[i]
            cost = self.lengths[i] + (penalties[last] + penalties[w])
            if cost < self.keys[last]:
                self.second_cost, self.parents[0] = self.keys[last], self.parents[last]
                self.keys[last], self.parents[last] = cost, w
            elif cost < self.second_cost:
                self.second_cost, self.parents[0] = cost, w

    cdef inline void put(self, int v, double key, int place) noexcept nogil:
        self.heap[place], self.heap_keys[place], self.places[v] = v, key, place

    cdef inline void sift_up(self, int v, int place) noexcept nogil:
        cdef int parent
        while place:
            parent = (place - 1) >> 1
            if self.heap_keys[parent] <= self.keys[v]:
                break
            self.put(self.heap[parent], self.heap_keys[parent], place)
            place = parent
        self.put(v, self.keys[v], place)

    cdef inline int pop(self) noexcept nogil:
        """The vertex of least key. Its gap sinks to a leaf, where the heap's last entry fills it."""
        cdef int top = self.heap[0], place = 0, child = 1
        self.heap_size -= 1
        while child < self.heap_size:
            child += self.heap_keys[child + 1] < self.heap_keys[child]
            self.put(self.heap[child], self.heap_keys[child], place)
            place, child = child, 2 * child + 1
        if place < self.heap_size:
            self.sift_up(self.heap[self.heap_size], place)
        return top
