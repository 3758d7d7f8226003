"""Results as pages that stand alone: one file each, with no script and no network."""

from pared.report._colours import Colouring
from pared.report._embed_report import Embedded, embed_picture, embed_report
from pared.report._fit_report import fit_report
from pared.report._leaks import leak_warnings

__all__ = [
    "Colouring",
    "Embedded",
    "embed_picture",
    "embed_report",
    "fit_report",
    "leak_warnings",
]
