"""Cross-validate the methods on a table, choose the smallest good model, and score it honestly."""

from pared.compare._catalogue import METHODS
from pared.compare._comparison import Comparison, compare
from pared.compare._evidence import Evidence
from pared.compare._rebuild import rebuild_model
from pared.compare._result import Result, Scored, Skipped, Winner

__all__ = [
    "METHODS",
    "Comparison",
    "Evidence",
    "Result",
    "Scored",
    "Skipped",
    "Winner",
    "compare",
    "rebuild_model",
]
