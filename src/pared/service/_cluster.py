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
        self._rounds: asyncio.Task[None] | None = None

    @property
    def state(self) -> State:
        """This node's copy. A snapshot from the leader replaces it, so do not keep it."""
        return self._node.machine.state

    def catch_up(self) -> asyncio.Future[None]:
        """Wait until `state` has every acknowledged write."""
        if self._rounds is None:
            self._rounds = asyncio.create_task(self._run_rounds())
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

    async def _run_rounds(self) -> None:
        """Run one round at a time, since a round costs as much as several requests."""
        try:
            while self._next_round:
                callers, self._next_round = self._next_round, []
                await self._node.catch_up(CATCH_UP_SECONDS)
                for caller in callers:
                    if not caller.done():
                        caller.set_result(None)
        except Exception as error:
            for caller in callers + self._next_round:
                if not caller.done():
                    caller.set_exception(UnavailableError(str(error)))
            self._next_round = []
        finally:
            self._rounds = None
