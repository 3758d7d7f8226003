"""What the protocol raises."""


class ChangeError(ValueError):
    """A change of members or of leader cannot be made. The cluster is as it was."""


class SafetyError(RuntimeError):
    """A rule that Raft guarantees was about to be broken. The server must stop."""


class RefoundedError(RuntimeError):
    """This server founded a cluster, and then heard from the one that it had forgotten."""

    def __init__(self, server: str) -> None:
        super().__init__(
            f"{server!r} founded a new cluster in an empty directory, but is still a member of an "
            "older one, which lacks whatever was written here. Set this directory aside, remove "
            f"{server!r} from the older cluster, and add it again with an empty directory, "
            "without founding."
        )
