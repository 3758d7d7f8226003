"""C++11's callable idioms for Python, on the standard library alone."""

from pared.callables._auto import auto
from pared.callables._bind import bind
from pared.callables._capture import capture
from pared.callables._deleted import deleted
from pared.callables._log import log
from pared.callables._noncopyable import noncopyable
from pared.callables._overloaded import Overloaded, overloaded
from pared.callables._placeholders import Placeholder, _1, _2, _3, _4, _5, _6, _7, _8, _9, _10
from pared.callables._scoped import scoped
from pared.callables._values import ref

__all__ = [
    "Overloaded",
    "Placeholder",
    "_1",
    "_2",
    "_3",
    "_4",
    "_5",
    "_6",
    "_7",
    "_8",
    "_9",
    "_10",
    "auto",
    "bind",
    "capture",
    "deleted",
    "log",
    "noncopyable",
    "overloaded",
    "ref",
    "scoped",
]
