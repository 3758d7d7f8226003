"""A network that drops, delays, repeats and reorders, and whose links can be cut either way."""

from collections.abc import Callable, Iterable
from typing import Any

from pared.raft.core import Message
from pared.raft.sim._world import World

_LATENCY_TICKS = 0.1


class Network:
    """Perfect until told otherwise.

    Attributes
    ----------
    drop_rate, repeat_rate, delay_rate
        The chance of each, for every message.
    max_delay_ticks
        How late a delayed message can be.
    jitter_ticks
        How much the latency of any message varies, which reorders those sent close together.
    intercept
        Sees each message between servers, and returns True to take it off the network.
    """

    def __init__(self, world: World, deliver: Callable[[Message], None]) -> None:
        self._world = world
        self._deliver = deliver
        self.max_delay_ticks = 20.0
        self.heal()

    def heal(self) -> None:
        """End every fault."""
        self.drop_rate = self.repeat_rate = self.delay_rate = self.jitter_ticks = 0.0
        self.intercept: Callable[[Message], object] | None = None
        self.mend_links()

    def mend_links(self) -> None:
        self._cut: set[tuple[str, str]] = set()

    def cut(self, senders: Iterable[str], recipients: Iterable[str]) -> None:
        """Lose all that is sent in this one direction."""
        recipients = list(recipients)
        self._cut.update((sender, recipient) for sender in senders for recipient in recipients)

    def send(self, message: Message) -> None:
        if (message.sender.id, message.recipient.id) in self._cut:
            return
        if self.intercept is None or not self.intercept(message):
            self.carry(self._deliver, message)

    def carry(self, deliver: Callable[..., None], *cargo: Any) -> None:
        """Carry anything. Clients use this, so they reach both sides of a partition."""
        world, random = self._world, self._world.random.random
        if random() < self.drop_rate:
            world.counts["messages dropped"] += 1
            return
        ticks = _LATENCY_TICKS + random() * self.jitter_ticks
        if random() < self.delay_rate:
            world.counts["messages delayed"] += 1
            ticks += random() * self.max_delay_ticks
        world.after(ticks, deliver, *cargo)
        if random() < self.repeat_rate:
            world.counts["messages repeated"] += 1
            world.after(ticks + random() ** 3 * self.max_delay_ticks, deliver, *cargo)
