"""`pared kv`."""

import contextlib
import itertools
import os
import sys
from collections.abc import AsyncIterator, Iterator
from typing import TYPE_CHECKING

import click

from pared._errors import InputError
from pared.cli._client_options import ClientOptions, client_options
from pared.cli._kv_text import show_line, show_value
from pared.cli._node_options import NodeOptions, node_options

if TYPE_CHECKING:
    from pared.kv import Client
    from pared.raft import Node

_json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print a JSON object on each line, for programs."
)


@click.group(short_help="Run and use a replicated key-value store.")
def kv() -> None:
    """Run and use a replicated key-value store.

    The exit status is 1 if the answer is no (an absent key, a failed swap), 2 for a mistake,
    and 3 if the cluster does not answer.
    """


@kv.command(short_help="Run a node.")
@node_options("pared-kv")
def serve(options: NodeOptions) -> None:
    """Run a node until SIGTERM or Ctrl-C. With no options it is a durable cluster of one."""
    from pared.cli._node_process import run_node
    from pared.kv._expiry import keep_time
    from pared.kv._machine import Store

    @contextlib.asynccontextmanager
    async def with_leases(node: "Node[Store]") -> AsyncIterator[None]:
        keep_time(node)
        yield

    run_node(options, Store(), with_leases)


@kv.command(short_help="Print a key's value.")
@click.argument("key")
@client_options
def get(key: str, at: ClientOptions) -> None:
    """Print the value of KEY. A pipe or file gets its exact bytes, with no newline added."""
    with _connect(at) as store:
        value = store.get(key)
    if value is None:
        raise click.ClickException(f"There is no key {key!r}.")
    show_value(value)


@kv.command(short_help="Set a key.")
@click.argument("key")
@click.argument("value", required=False)
@click.option("--if-value", metavar="OLD", help="Only if the key holds this now.")
@click.option("--if-absent", is_flag=True, help="Only if there is no such key.")
@client_options
def put(
    key: str, value: str | None, if_value: str | None, if_absent: bool, at: ClientOptions
) -> None:
    """Set KEY to VALUE or, without one, to all bytes of standard input."""
    if if_absent and if_value is not None:
        raise click.UsageError("Give --if-value or --if-absent, not both.")
    new = _read_input() if value is None else os.fsencode(value)
    expected = None if if_value is None else os.fsencode(if_value)
    with _connect(at) as store:
        if expected is None and not if_absent:
            store.put(key, new)
        elif not store.compare_and_swap(key, expected, new):
            found = "is there already" if if_absent else f"does not hold {if_value!r}"
            raise click.ClickException(f"{key!r} {found}. Nothing was changed.")


@kv.command(short_help="Delete a key.")
@click.argument("key")
@client_options
def delete(key: str, at: ClientOptions) -> None:
    """Delete KEY. It is no error if there is none."""
    with _connect(at) as store:
        if not store.delete(key):
            click.echo(f"There was no key {key!r}.", err=True)


@kv.command(short_help="Add to a number.")
@click.argument("key")
@click.option("--by", type=int, metavar="N", default=1, show_default=True, help="What to add.")
@client_options
def increment(key: str, by: int, at: ClientOptions) -> None:
    """Add to the number in KEY, and print the sum. An absent key counts as 0."""
    with _connect(at) as store:
        click.echo(store.increment(key, by))


@kv.command("list", short_help="Print the keys that have a prefix.")
@click.argument("prefix", default="")
@_json_option
@client_options
def list_keys(prefix: str, as_json: bool, at: ClientOptions) -> None:
    """Print each key that begins with PREFIX, a tab and its value, in order."""
    with _connect(at) as store:
        after, has_more = "", True
        while has_more:
            page = store.page(prefix, after=after)
            for entry in page.entries:
                show_line(entry, as_json)
                after = entry.key
            has_more = page.has_more
            sys.stdout.flush()


@kv.command(short_help="Print changes as they happen.")
@click.argument("key")
@click.option("--prefix", is_flag=True, help="Watch every key that begins with KEY.")
@click.option(
    "--after",
    type=click.IntRange(min=0),
    metavar="REVISION",
    help="Begin after this revision.  [default: now]",
)
@click.option("--count", type=click.IntRange(min=1), metavar="N", help="Stop after N changes.")
@_json_option
@client_options
def watch(
    key: str, prefix: bool, after: int | None, count: int | None, as_json: bool, at: ClientOptions
) -> None:
    """Print each change of KEY: its revision, put or delete, the key and the value."""
    with _connect(at) as store, store.watch(key, prefix=prefix, after=after) as events:
        click.echo(f"Watching {key!r} after revision {events.revision}.", err=True)
        for event in itertools.islice(events, count):
            action = "delete" if event.value is None else "put"
            show_line(event, as_json, lead=f"{event.revision}\t{action}\t")
            sys.stdout.flush()


@kv.command(short_help="Run a command while holding a lock.")
@click.argument("name")
@click.argument("command", nargs=-1, required=True)
@click.option(
    "--seconds",
    type=float,
    metavar="SECONDS",
    default=10,
    show_default=True,
    help="How long the lock outlives a holder that has died.",
)
@click.option(
    "--wait",
    type=click.FloatRange(min=0),
    metavar="SECONDS",
    help="Give up if the lock is not free in this time.  [default: never]",
)
@client_options
def lock(
    name: str, command: tuple[str, ...], seconds: float, wait: float | None, at: ClientOptions
) -> None:
    """Wait for the lock NAME, run COMMAND, and exit with its status. Put -- before COMMAND.

    COMMAND finds the fencing number in PARED_FENCE. If the lock is lost, COMMAND and what it
    started get SIGTERM, and then SIGKILL before another can have the lock.
    """
    from pared.cli._kv_lock import run_locked

    with _connect(at) as store:
        status = run_locked(store, name, command, seconds, wait)
    sys.exit(status)


@contextlib.contextmanager
def _connect(at: ClientOptions) -> Iterator["Client"]:
    from pared.kv import Client, LeaseLostError, LockTimeoutError, WatchBehindError

    try:
        with Client(at.addresses, certs=at.certs, timeout=at.timeout) as store:
            yield store
    except (LeaseLostError, LockTimeoutError, WatchBehindError) as error:
        raise click.ClickException(str(error)) from error


def _read_input() -> bytes:
    from pared.kv._requests import MAX_VALUE_BYTES

    if sys.stdin.isatty():
        click.echo("Type the value, and end it with Ctrl-D.", err=True)
    value = sys.stdin.buffer.read(MAX_VALUE_BYTES + 1)
    if len(value) > MAX_VALUE_BYTES:
        raise InputError(f"Standard input is over a value's limit of {MAX_VALUE_BYTES >> 20} MiB.")
    return value
