"""A node's two ways to its cluster: catching up, and committing. Both end promptly."""

import asyncio

from pared.raft import ClusterTimeoutError, CommandError, Node
from pared.service._errors import RAISED_BY_COMMANDS, UnavailableError
from pared.service._machine import ModelMachine
from pared.service._records import Action, Once, encode_command
from pared.service._state import State

CATCH_UP_SECONDS = 2.0
COMMIT_SECONDS = 4.0


class Cluster:
    def __init__(self, node: Node[ModelMachine]) -> None:
        self._node = node
        self._next_round: list[asyncio.Future[None]] = []
        self._rounds: set[asyncio.Task[None]] = set()

    @property
    def state(self) -> State:
        """This node's copy. A snapshot from the leader replaces it, so do not keep it."""
        return self._node.machine.state

    def catch_up(self) -> asyncio.Future[None]:
        """Wait until `state` has every acknowledged write. The calls of one turn ask once."""
        if not self._next_round:
            round = asyncio.create_task(self._run_round())
            self._rounds.add(round)
            round.add_done_callback(self._rounds.remove)
        self._next_round.append(asyncio.get_running_loop().create_future())
        return self._next_round[-1]

    async def recall(self, once: Once | None) -> bytes | None:
        """Catch up, and return the answer that this request has had before, if any."""
        await self.catch_up()
        return self.state.keys.recall(once) if once else None

    async def commit(self, action: Action, once: Once | None = None) -> bytes:
        try:
            async with asyncio.timeout(COMMIT_SECONDS):
                return await self._node.client.execute(encode_command(action, once))
        except CommandError as error:
            if refusal := RAISED_BY_COMMANDS.get(error.kind):
                raise refusal(error.message) from None
            raise
        except ClusterTimeoutError as error:
            raise UnavailableError(str(error), error.outcome_unknown) from None
        except TimeoutError:
            raise UnavailableError(
                f"No majority confirmed the write in {COMMIT_SECONDS:g} s, so its outcome is "
                "unknown. Send it again, with the same Idempotency-Key if it had one.",
                outcome_unknown=True,
            ) from None

    async def _run_round(self) -> None:
        callers, self._next_round = self._next_round, []
        trouble = None
        try:
            await self._node.catch_up(CATCH_UP_SECONDS)
        except Exception as error:
            trouble = str(error)
        for caller in callers:
            if caller.done():
                continue
            if trouble is None:
                caller.set_result(None)
            else:
                caller.set_exception(UnavailableError(trouble))
