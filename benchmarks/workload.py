"""What a workload is made of."""

from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Contender:
    """One library's way to do the work.

    `prepare(inputs)` imports the library, puts the inputs in the form that it likes best, and
    returns the function to time. That function returns a dict of arrays.
    """

    name: str
    prepare: Callable
    env: dict[str, str] = field(default_factory=dict)
    legacy: bool = False  # Runs in .venv-legacy, for peers that need an old scikit-learn.


@dataclass(frozen=True)
class Workload:
    """A job, who does it, and what counts as doing it equally well.

    `inputs()` returns a dict of arrays, the same every time. `check(inputs, ours, theirs)`
    returns whether pared's result is at least as accurate as the peer's, and the figure that
    shows it. Where there is no peer, `theirs` is None.
    """

    name: str
    description: str
    inputs: Callable
    pared: Callable
    peers: list[Contender]
    check: Callable
    target: float | None = None  # The fastest peer's time over pared's.
    once: bool = False  # So long that warming up makes no difference.
