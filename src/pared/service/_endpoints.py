"""The HTTP API. One table routes requests, and is the source of the OpenAPI document."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.json import encode

from pared.service import _answers as answers
from pared.service import _requests as requests
from pared.service._access import Right
from pared.service._errors import NotFoundError, UnavailableError, UnusableError
from pared.service._records import Once, Remove
from pared.service._requests import Example, check_count, check_name, encode_id
from pared.service._service import Service


class NoOptions(Struct, forbid_unknown_fields=True, frozen=True):
    pass


class ReadOptions(NoOptions, frozen=True):
    stale: bool = False


class RemoveOptions(NoOptions, frozen=True):
    force: bool = False


class Call(Struct, gc=False):
    name: str
    id: str
    options: Any
    body: Any
    once: Once | None
    size_bytes: int


Handler = Callable[[Service, Call], Awaitable[bytes]]


class Endpoint(NamedTuple):
    method: str
    path: str
    handle: Handler  # Its name and its docstring describe the endpoint.
    right: Right | None
    answer: type
    body: type | None = None  # `bytes` is a model file.
    options: type[NoOptions] = NoOptions


def predict(service: Service, call: Call) -> Awaitable[bytes]:
    """Predict a label or a number for each row."""
    return service.reads.answer((call.name, b"predictions", call.options.stale), call.body.rows)


def transform(service: Service, call: Call) -> Awaitable[bytes]:
    """Give each row's reduced coordinates."""
    return service.reads.answer((call.name, b"coordinates", call.options.stale), call.body.rows)


def neighbors(service: Service, call: Call) -> Awaitable[bytes]:
    """Find each row's k nearest, among the learner's rows and the added examples."""
    rows, k = call.body.rows, call.body.k or 0
    check_count(len(rows) * k, "neighbours", requests.MAX_NEIGHBORS_IN_ALL)
    return service.reads.answer((call.name, b"neighbors", call.options.stale), rows, k)


async def get_example(service: Service, call: Call) -> bytes:
    """Give an added example as it was put."""
    shelf = await service.shelf(call.name, call.options.stale)
    if example := shelf.examples.get(encode_id(call.id)):
        return example
    raise NotFoundError(f"Model {call.name!r} has no example {call.id!r}.")


async def put_example(service: Service, call: Call) -> bytes:
    """Add an example, or replace the one with this id."""
    return await service.write(call.name, {encode_id(call.id): encode(call.body)}, [], call.once)


async def delete_example(service: Service, call: Call) -> bytes:
    """Delete an example, if it is there."""
    return await service.write(call.name, {}, [encode_id(call.id)], call.once)


async def change_examples(service: Service, call: Call) -> bytes:
    """Put and delete many examples: all of them, or none."""
    changes: requests.Changes = call.body
    check_count(len(changes.put) + len(changes.delete), "changes")
    seen = set()
    for id in [example.id for example in changes.put] + changes.delete:
        if id in seen:
            raise UnusableError(f"The id {id[:60]!r} comes twice. Give each id once.")
        seen.add(id)
    put = {encode_id(each.id): encode(Example(each.row, each.label)) for each in changes.put}
    return await service.write(call.name, put, list(map(encode_id, changes.delete)), call.once)


async def list_models(service: Service, call: Call) -> bytes:
    """List the models."""
    if not call.options.stale:
        await service.catch_up()
    return service.node.machine.query(b"")


async def describe_model(service: Service, call: Call) -> bytes:
    """Describe the current version, and the columns that it needs."""
    shelf, served = await service.find(call.name, call.options.stale)
    model, column = served.arithmetic.model, answers.ColumnDescription
    target = model.target
    description = answers.Description(
        name=shelf.name,
        version=shelf.current.number,
        examples=len(shelf.examples),
        method=model.method,
        learner="neighbors" if served.arithmetic.voter else "linear" if target else None,
        dimensions=model.map.n_outputs,
        columns=[column(each.name, each.kind, each.levels) for each in model.columns],
        target=column(target.name, target.task, target.classes) if target else None,
    )
    return encode(description)


async def publish(service: Service, call: Call) -> bytes:
    """Publish a model file as the new version, if the added examples fit it."""
    await service.catch_up()
    return await service.publisher.publish(check_name(call.name), call.body, call.once)


async def delete_model(service: Service, call: Call) -> bytes:
    """Delete a model and its versions. One that has added examples needs force."""
    await service.catch_up()
    return await service.cluster.commit(Remove(call.name, call.options.force), call.once)


async def list_versions(service: Service, call: Call) -> bytes:
    """List the versions that are kept, oldest first."""
    shelf = await service.shelf(call.name, call.options.stale)
    kept = [answers.VersionDescription(*msgspec.structs.astuple(each)) for each in shelf.versions]
    return encode(answers.Versions(shelf.current.number, kept))


async def roll_back(service: Service, call: Call) -> bytes:
    """Make a kept version the current one, if the added examples fit it."""
    await service.catch_up()
    return await service.publisher.roll_back(call.name, call.body.version, call.once)


async def health(service: Service, call: Call) -> bytes:
    """Answer whenever the process runs."""
    return encode(answers.Health("alive"))


async def readiness(service: Service, call: Call) -> bytes:
    """Answer 200 once the models are loaded and compiled, and while a majority answers."""
    if not service.is_warm:
        raise UnavailableError("This node is waiting for a majority, or loading its models.")
    await service.catch_up()
    return encode(answers.Health("ready"))


def _read(
    method: str, path: str, handle: Handler, answer: type, body: type | None = None
) -> Endpoint:
    return Endpoint(method, path, handle, "read", answer, body, ReadOptions)


_MODEL = "/v1/models/{name}"
_EXAMPLE = _MODEL + "/examples/{id:path}"

ENDPOINTS = [
    _read("POST", _MODEL + "/predict", predict, answers.Predictions, requests.Rows),
    _read("POST", _MODEL + "/transform", transform, answers.Coordinates, requests.Rows),
    _read("POST", _MODEL + "/neighbors", neighbors, answers.Neighbors, requests.NeighborsOfRows),
    _read("GET", _EXAMPLE, get_example, Example),
    Endpoint("PUT", _EXAMPLE, put_example, "write", answers.Written, Example),
    Endpoint("DELETE", _EXAMPLE, delete_example, "write", answers.Written),
    Endpoint(
        "POST", _MODEL + "/examples", change_examples, "write", answers.Written, requests.Changes
    ),
    _read("GET", "/v1/models", list_models, answers.Models),
    _read("GET", _MODEL, describe_model, answers.Description),
    Endpoint("PUT", _MODEL, publish, "write", answers.Summary, bytes),
    Endpoint("DELETE", _MODEL, delete_model, "write", answers.Summary, options=RemoveOptions),
    _read("GET", _MODEL + "/versions", list_versions, answers.Versions),
    Endpoint("POST", _MODEL + "/rollback", roll_back, "write", answers.Summary, requests.Rollback),
    Endpoint("GET", "/health", health, None, answers.Health),
    Endpoint("GET", "/ready", readiness, None, answers.Health),
]
