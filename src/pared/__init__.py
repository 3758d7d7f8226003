"""Find the few columns, dimensions or atoms that carry a data set.

The estimators are in the subpackages. Importing this one loads nothing heavy.
"""

from pared._errors import InputError

__all__ = ["InputError"]
