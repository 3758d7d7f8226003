"""The ASGI application: it routes, guards, counts, and turns errors into JSON."""

import functools
import logging
import time
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from msgspec.json import encode
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.routing import Match, Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from pared.model import ModelError
from pared.service._access import Access
from pared.service._answers import Refusal
from pared.service._endpoints import ENDPOINTS, Call, Endpoint
from pared.service._errors import ServiceError, UnauthorizedError, UnavailableError
from pared.service._intake import Intake
from pared.service._metrics import Metrics
from pared.service._openapi import document
from pared.service._service import Service

_log = logging.getLogger("pared.service")
_JSON = "application/json"
_JSON_HEADER = b"content-type", _JSON.encode()
_METRICS_HEADER = b"content-type", CONTENT_TYPE_LATEST.encode()
_REMEMBERED_PATHS = 256


def make_app(service: Service, access: Access) -> Router:
    counts, intake = Metrics(service.node), Intake(access)

    async def metrics(service: Service, call: Call) -> bytes:
        return counts.text()

    async def openapi(service: Service, call: Call) -> bytes:
        return encode(document())

    about = [
        Endpoint("GET", "/metrics", metrics, "read", str),
        Endpoint("GET", "/openapi.json", openapi, "read", dict),
    ]
    by_path: dict[str, dict[str, Endpoint]] = defaultdict(dict)
    for endpoint in ENDPOINTS + about:
        by_path[endpoint.path][endpoint.method] = endpoint
    routes = [Route(path, _Resource(service, intake, counts, own)) for path, own in by_path.items()]
    return _RememberingRouter(routes)


class _RememberingRouter(Router):
    """Matching the same path anew for each request would take an eighth of a prediction's time."""

    def __init__(self, routes: list[Route]) -> None:
        super().__init__(routes, default=_not_found)
        self._find = functools.lru_cache(_REMEMBERED_PATHS)(self._match)

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Any:
        app, scope["path_params"] = self._find(scope["path"])
        return app(scope, receive, send)

    def _match(self, path: str) -> tuple[ASGIApp, dict[str, str]]:
        for route in self.routes:
            match, found = route.matches({"type": "http", "path": path})
            if match is Match.FULL:
                return found["endpoint"], found["path_params"]
        return self.default, {}


class _Resource:
    """The endpoints of one path."""

    def __init__(
        self, service: Service, intake: Intake, metrics: Metrics, by_method: dict[str, Endpoint]
    ) -> None:
        self._service, self._intake, self._metrics = service, intake, metrics
        self._by_method = by_method

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        endpoint = self._by_method.get("GET" if scope["method"] == "HEAD" else scope["method"])
        if endpoint is None:
            allowed = ", ".join(self._by_method)
            refusal = Refusal(f"This address takes {allowed}, and not {scope['method']}.")
            return await _refuse(405, refusal, {"Allow": allowed})(scope, receive, send)
        started, operation = time.perf_counter(), endpoint.handle.__name__
        try:
            call = await self._intake.take(endpoint, scope, receive)
            try:
                body = await endpoint.handle(self._service, call)
            finally:
                self._intake.held_bytes -= call.size_bytes
        except ClientDisconnect:
            return None
        except Exception as error:
            response = _explain(error)
            self._metrics.count(operation, response.status_code, time.perf_counter() - started)
            return await response(scope, receive, send)
        self._metrics.count(operation, 200, time.perf_counter() - started)
        # A `Response` would take four calls to work out these two headers.
        media_type = _METRICS_HEADER if endpoint.answer is str else _JSON_HEADER
        headers = media_type, (b"content-length", b"%d" % len(body))
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        return await send({"type": "http.response.body", "body": body})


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
