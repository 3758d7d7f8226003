"""The ASGI application: it routes, guards, counts, and turns errors into JSON."""

import logging
import time
from collections import defaultdict
from collections.abc import Mapping

from msgspec.json import encode
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.routing import Route, Router
from starlette.types import Receive, Scope, Send

from pared.model import ModelError
from pared.service._access import Access
from pared.service._answers import Refusal
from pared.service._endpoints import ENDPOINTS, Call, Endpoint
from pared.service._errors import ServiceError, UnauthorizedError, UnavailableError
from pared.service._intake import take_call
from pared.service._metrics import Metrics
from pared.service._openapi import document
from pared.service._service import Service

_log = logging.getLogger("pared.service")
_JSON = "application/json"
_METRICS_PATH = "/metrics"


def make_app(service: Service, access: Access) -> Router:
    counts = Metrics(service.node)

    async def metrics(service: Service, call: Call) -> bytes:
        return counts.text()

    async def openapi(service: Service, call: Call) -> bytes:
        return encode(document())

    about = [
        Endpoint("GET", _METRICS_PATH, metrics, "read", str),
        Endpoint("GET", "/openapi.json", openapi, "read", dict),
    ]
    by_path: dict[str, dict[str, Endpoint]] = defaultdict(dict)
    for endpoint in ENDPOINTS + about:
        by_path[endpoint.path][endpoint.method] = endpoint
    routes = [Route(path, _Resource(service, access, counts, own)) for path, own in by_path.items()]
    return Router(routes, redirect_slashes=False, default=_not_found)


class _Resource:
    """The endpoints of one path."""

    def __init__(
        self, service: Service, access: Access, metrics: Metrics, by_method: dict[str, Endpoint]
    ) -> None:
        self._service, self._access, self._metrics = service, access, metrics
        self._by_method = by_method

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        endpoint = self._by_method.get("GET" if scope["method"] == "HEAD" else scope["method"])
        if endpoint is None:
            allowed = ", ".join(self._by_method)
            refusal = Refusal(f"This address takes {allowed}, and not {scope['method']}.")
            return await _refuse(405, refusal, {"Allow": allowed})(scope, receive, send)
        started = time.perf_counter()
        try:
            response = await self._answer(endpoint, scope, receive)
        except ClientDisconnect:
            return None
        except Exception as error:
            response = _explain(error)
        seconds = time.perf_counter() - started
        self._metrics.count(endpoint.handle.__name__, response.status_code, seconds)
        return await response(scope, receive, send)

    async def _answer(self, endpoint: Endpoint, scope: Scope, receive: Receive) -> Response:
        headers = dict(scope["headers"])
        self._access.check(headers, endpoint.right)
        call = await take_call(endpoint, scope, headers, receive)
        media_type = CONTENT_TYPE_LATEST if endpoint.path == _METRICS_PATH else _JSON
        return Response(await endpoint.handle(self._service, call), media_type=media_type)


async def _not_found(scope: Scope, receive: Receive, send: Send) -> None:
    refusal = Refusal(f"There is nothing at {scope['path'][:200]!r}. See /openapi.json.")
    await _refuse(404, refusal)(scope, receive, send)


def _explain(error: Exception) -> Response:
    match error:
        case UnavailableError():
            return _refuse(503, Refusal(str(error), error.outcome_unknown), {"Retry-After": "1"})
        case UnauthorizedError():
            return _refuse(401, Refusal(str(error)), {"WWW-Authenticate": "Bearer"})
        case ServiceError():
            return _refuse(error.status, Refusal(str(error)))
        case ModelError():
            return _refuse(422, Refusal(str(error)))
    _log.error("A request failed.", exc_info=error)
    return _refuse(500, Refusal(f"This node failed with {type(error).__name__}. See its log."))


def _refuse(status: int, refusal: Refusal, headers: Mapping[str, str] | None = None) -> Response:
    return Response(encode(refusal), status, headers, _JSON)
