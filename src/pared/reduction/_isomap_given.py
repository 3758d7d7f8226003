"""Isomap's map for points that are known only by their distances."""

from dataclasses import dataclass, replace
from typing import Self

from pared._maps._geodesic import GeodesicGraph, GeodesicMap
from pared._maps._kernel import require_no_negative
from pared._numeric import Floats, Ints, Matrix
from pared._numeric.graph import given_links


@dataclass(frozen=True)
class GivenGeodesicMap:
    """Takes a row of distances to the fitted points to coordinates. A model file cannot hold it."""

    placing: GeodesicMap  # Its graph's rows have no columns.
    distinct: Ints  # Which fitted point each of those rows is.
    n_inputs: int

    @property
    def graph(self) -> GeodesicGraph:
        return self.placing.graph

    @property
    def n_outputs(self) -> int:
        return self.placing.n_outputs

    def __call__(self, distances: Matrix) -> Floats:
        require_no_negative(distances)
        graph = self.graph
        if len(self.distinct) < self.n_inputs:
            distances = distances[:, self.distinct]
        links = given_links(distances, graph.n_neighbors, graph.radius)
        return self.placing.place(graph.on_nodes(links))

    def leading(self, n_outputs: int) -> Self:
        return replace(self, placing=self.placing.leading(n_outputs))
