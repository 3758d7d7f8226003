"""Judges give subsets of columns a score. Searches know nothing else of them."""

from pared.selection._judges._choice import judge_for
from pared.selection._judges._gain import GainJudge
from pared.selection._judges._judge import Judge, Walk
from pared.selection._judges._refit import RefitJudge

__all__ = ["GainJudge", "Judge", "RefitJudge", "Walk", "judge_for"]
