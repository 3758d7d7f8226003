"""The error for mistakes that the user can mend."""


class InputError(ValueError):
    """A file or an option cannot be used. The message says where, what was found and what to do.

    The command line prints it without a traceback and exits with status 2.
    """
