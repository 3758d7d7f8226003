"""The algebra of second-order cones, after Vandenberghe (2010), §4 and §5.

A point lists the cones one after another, each as a head and then a tail. It is inside while each
head exceeds the length of its tail.
"""

import numpy as np

from pared._numeric import Floats, Ints


class Cones:
    def __init__(self, sizes: Ints) -> None:
        self.heads = np.cumsum(sizes) - sizes
        self.owners = np.repeat(np.arange(len(sizes)), sizes)
        self.identity = np.zeros(len(self.owners))
        self.identity[self.heads] = 1
        self.in_tail = self.identity == 0
        self.signs = 2 * self.identity - 1

    def dot(self, a: Floats, b: Floats) -> Floats:
        """Return each cone's inner product, repeated for each of its entries."""
        sums: Floats = np.add.reduceat(a * b, self.heads)[self.owners]
        return sums

    def head(self, a: Floats) -> Floats:
        return a.take(self.heads[self.owners])

    def depth(self, a: Floats) -> Floats:
        """Return √(head² − ‖tail‖²), which is 0 on a cone's boundary."""
        head, tail = self.head(a), np.sqrt(self.dot(a * self.in_tail, a))
        return np.sqrt((head - tail) * (head + tail))

    def multiply(self, a: Floats, b: Floats) -> Floats:
        """Return the Jordan product."""
        return np.where(self.in_tail, self.head(a) * b + self.head(b) * a, self.dot(a, b))

    def divide(self, product: Floats, a: Floats) -> Floats:
        """Return the b whose Jordan product with `a` is `product`."""
        head = self.dot(self.signs * a, product) / self.depth(a) ** 2
        return np.where(self.in_tail, (product - head * a) / self.head(a), head)

    def crossing_rate(self, a: Floats, direction: Floats) -> float:
        """Return one over the longest step from `a` that stays inside; 0 or less if all do."""
        depth = self.depth(a)
        a, direction = a / depth, direction / depth
        head = self.dot(self.signs * a, direction)
        tail = (direction - (head + self.head(direction)) / (self.head(a) + 1) * a) * self.in_tail
        return float((np.sqrt(self.dot(tail, tail)) - head).max())


class Scaling:
    """Nesterov and Todd's symmetric W, which takes a dual point where W⁻¹ takes the primal one."""

    def __init__(self, cones: Cones, primal: Floats, dual: Floats) -> None:
        self._cones = cones
        primal_depth, dual_depth = cones.depth(primal), cones.depth(dual)
        primal, dual = primal / primal_depth, dual / dual_depth
        self._size = np.sqrt(primal_depth / dual_depth)
        self._axis = (primal + cones.signs * dual) / np.sqrt(2 + 2 * cones.dot(primal, dual))
        self._half_axis = (self._axis + cones.identity) / np.sqrt(2 + 2 * cones.head(self._axis))

    def __call__(self, a: Floats) -> Floats:
        cones, axis = self._cones, self._half_axis
        return self._size * (2 * cones.dot(axis, a) * axis - cones.signs * a)

    def gram(self, rows: Floats) -> Floats:
        """Return `rows` W² `rows`ᵀ, where only the last row touches a head: the last cone's."""
        cones = self._cones
        along = np.add.reduceat(rows * (self._size * self._axis), cones.heads, axis=1)
        tails = rows[:, cones.in_tail]
        tails *= self._size[cones.in_tail]
        gram: Floats = 2 * (along @ along.T) + tails @ tails.T
        gram[-1, -1] -= (rows[-1, cones.heads[-1]] * self._size[-1]) ** 2
        return gram
