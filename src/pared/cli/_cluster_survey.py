"""Asking every node of a cluster for its own view, which needs no leader. Import this late."""

import asyncio
import dataclasses
import time

from pared.cli._client_options import ClientOptions
from pared.raft.net import RefusedError, Status, server_status

_ANSWER_SECONDS = 2.0
_PAUSE_SECONDS = 0.1


@dataclasses.dataclass
class Survey:
    """By address, the views of the nodes that answered, and why the others did not."""

    views: dict[str, Status] = dataclasses.field(default_factory=dict)
    silences: dict[str, Exception] = dataclasses.field(default_factory=dict)

    @property
    def best_view(self) -> Status:
        return max(self.views.values(), key=lambda it: (it.term, _leads(it), it.last_index))

    @property
    def leader(self) -> str | None:
        return self.best_view.id if self.views and _leads(self.best_view) else None


async def survey_until_led(at: ClientOptions) -> Survey:
    deadline = time.monotonic() + at.timeout
    while (survey := await _survey(at)).leader is None and time.monotonic() < deadline:
        await asyncio.sleep(_PAUSE_SECONDS)
    return survey


async def _survey(at: ClientOptions) -> Survey:
    """Ask the given addresses, and then the members that the best view names."""
    survey = Survey()

    async def ask(address: str) -> None:
        timeout = min(at.timeout, _ANSWER_SECONDS)
        try:
            view = await server_status(address, certs=at.certs, timeout=timeout)
        except (OSError, RefusedError) as error:
            survey.silences[address] = error
        else:
            survey.views[address] = view

    unasked = set(at.addresses)
    while unasked:
        await asyncio.gather(*map(ask, unasked))
        members = survey.best_view.addresses if survey.views else {}
        heard = {view.id for view in survey.views.values()}  # Perhaps under another host name.
        unasked = {address for name, address in members.items() if name not in heard}
        unasked -= {*survey.views, *survey.silences}
    refusals = [error for error in survey.silences.values() if isinstance(error, RefusedError)]
    if len(refusals) == len(survey.silences) and not survey.views:
        raise refusals[0]
    return survey


def _leads(view: Status) -> bool:
    return view.role == "leader"
