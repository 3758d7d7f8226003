"""The neighbour graph of some rows: its links, its pieces, and the shortest paths through it."""

from pared._numeric.graph._given import GivenGraph, given_graph, given_links
from pared._numeric.graph._joining import DisconnectedGraphWarning, joined, pieces_of
from pared._numeric.graph._links import NeighborGraph, as_matrix, links_to, neighbor_graph
from pared._numeric.graph._order import in_locality_order
from pared._numeric.graph._paths import Roads, at_nodes, visit_distances

__all__ = [
    "DisconnectedGraphWarning",
    "GivenGraph",
    "NeighborGraph",
    "Roads",
    "as_matrix",
    "at_nodes",
    "given_graph",
    "given_links",
    "in_locality_order",
    "joined",
    "links_to",
    "neighbor_graph",
    "pieces_of",
    "visit_distances",
]
