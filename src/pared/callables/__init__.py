"""C++11's callable idioms for Python, on the standard library alone."""

from pared.callables._noncopyable import noncopyable

__all__ = ["noncopyable"]
