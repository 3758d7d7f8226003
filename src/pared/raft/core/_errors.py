"""What the protocol raises."""


class ChangeError(ValueError):
    """A change of members or of leader cannot be made. The cluster is as it was."""


class SafetyError(RuntimeError):
    """A rule that Raft guarantees was about to be broken. The server must stop."""
