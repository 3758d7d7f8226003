"""The counterpart of the usual first variadic template."""


def log(*values: object) -> None:
    """Print the values on one line with " , " between them, or nothing if there are none.

    Examples
    --------
    >>> log(1, 2.5, "three")
    1 , 2.5 , three
    >>> log()
    """
    if values:
        # One write, so that the lines of several threads do not mix.
        print(" , ".join(map(str, values)) + "\n", end="")
