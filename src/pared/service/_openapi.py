"""The OpenAPI document, made from the table of endpoints."""

from importlib.metadata import version
from typing import Any

import msgspec
from starlette.routing import compile_path

from pared.service._answers import Refusal
from pared.service._endpoints import ENDPOINTS, Endpoint

_Json = dict[str, Any]


def document() -> _Json:
    bodies = [each.body for each in ENDPOINTS if each.body not in (None, bytes)]
    shapes = [Refusal, *bodies, *(each.answer for each in ENDPOINTS)]
    references, schemas = msgspec.json.schema_components(
        shapes, ref_template="#/components/schemas/{name}"
    )
    content: dict[Any, _Json] = {
        shape: {"application/json": {"schema": reference}}
        for shape, reference in zip(shapes, references, strict=True)
    }
    content[bytes] = {"application/octet-stream": {}}
    paths: _Json = {}
    for endpoint in ENDPOINTS:
        _, path, _ = compile_path(endpoint.path)
        paths.setdefault(path, {})[endpoint.method.lower()] = _operation(endpoint, content)
    tokens = {right: {"type": "http", "scheme": "bearer"} for right in ("read", "write")}
    return {
        "openapi": "3.1.0",
        "info": {"title": "pared serve", "version": version("pared")},
        "paths": paths,
        "components": {"schemas": schemas, "securitySchemes": tokens},
    }


def _operation(endpoint: Endpoint, content: dict[Any, _Json]) -> _Json:
    _, _, in_path = compile_path(endpoint.path)
    parameters = [_parameter(name, "path", "string") for name in in_path]
    for name in endpoint.options.__struct_fields__:
        parameters.append(_parameter(name, "query", "boolean"))
    if endpoint.right == "write":
        parameters.append(_parameter("Idempotency-Key", "header", "string"))
    operation: _Json = {
        "operationId": endpoint.handle.__name__,
        "summary": endpoint.handle.__doc__,
        "parameters": parameters,
        "responses": {
            "200": {"description": "Done.", "content": content[endpoint.answer]},
            "default": {"description": "Refused.", "content": content[Refusal]},
        },
    }
    if endpoint.body:
        operation["requestBody"] = {"required": True, "content": content[endpoint.body]}
    if endpoint.right:
        operation["security"] = [{endpoint.right: []}, {}]
    return operation


def _parameter(name: str, place: str, kind: str) -> _Json:
    return {"name": name, "in": place, "required": place == "path", "schema": {"type": kind}}
