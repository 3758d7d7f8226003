"""What callers can hold of a node: connections, and memory for bodies."""

import contextlib
import json
import socket

import httpx
import pytest

from pared.raft.net import make_certificates
from pared.service import _http, _intake, _service
from tests.processes import PATIENCE_SECONDS, wait_until
from tests.service.serving import MODEL, corner_model, example, ok, refusal, saved, serving

HEALTH = b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"
ROWS = {"rows": [{"x": 1, "y": 0}]}


def head(size_bytes):
    lines = "Host: localhost", "Content-Type: application/json", f"Content-Length: {size_bytes}"
    return "\r\n".join([f"POST {MODEL}/predict HTTP/1.1", *lines, "", ""]).encode()


def connect(api):
    return socket.create_connection((api.base_url.host, api.base_url.port), PATIENCE_SECONDS)


def read_to_the_end(connection):
    parts = []
    with contextlib.suppress(ConnectionResetError):
        parts.extend(iter(lambda: connection.recv(2**16), b""))
    return b"".join(parts)


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    folder = tmp_path_factory.mktemp("node")
    with serving(folder, saved(corner_model(), folder)) as client:
        yield client


def test_endless_headers_are_cut_off(api):
    with connect(api) as connection:
        connection.sendall(b"GET /health HTTP/1.1\r\nPadding: ")
        with pytest.raises(ConnectionError):
            connection.sendall(b"x" * 2**26)


@pytest.mark.parametrize(
    "sent",
    [b"", b"GET /hea", head(100) + b"{", HEALTH],
    ids=["nothing", "half-a-head", "half-a-body", "a-whole-request"],
)
def test_a_connection_that_falls_silent_is_dropped(api, monkeypatch, sent):
    monkeypatch.setattr(_http, "PATIENCE_SECONDS", 0.1)
    with connect(api) as connection, contextlib.suppress(ConnectionError):
        connection.sendall(sent)
        assert b"error" not in read_to_the_end(connection)


def test_a_caller_who_waits_for_its_answer_is_not_dropped(tmp_path, monkeypatch):
    def predict():
        with contextlib.suppress(httpx.TransportError):  # It may be too slow to send the request.
            return api.post(f"{MODEL}/predict", json=ROWS)

    monkeypatch.setattr(_http, "PATIENCE_SECONDS", 0.1)
    monkeypatch.setattr(_service, "CATCH_UP_SECONDS", 0.5)
    with serving(tmp_path, node_options={"join": True}, waits=False) as api:
        assert "majority" in refusal(wait_until(predict), 503)


def test_a_refusal_reaches_a_caller_who_sends_everything_first_and_asks_to_close(api):
    size_bytes = 2**25
    with connect(api) as connection:
        connection.sendall(head(size_bytes).replace(b"Host", b"Connection: close\r\nHost"))
        connection.sendall(bytes(size_bytes))
        assert b"past the limit of 8 MiB" in read_to_the_end(connection)


def test_a_body_that_would_be_lost_to_an_upgrade_is_refused(api):
    headers = {"Connection": "Upgrade, HTTP2-Settings, close", "Upgrade": "h2c"}
    response = api.post(f"{MODEL}/rollback", json={"version": 1}, headers=headers)
    assert "HTTP/1.1" in refusal(response, 400)


def test_pipelined_requests_are_answered_in_order(api):
    bodies = [json.dumps({"rows": [{"x": x, "y": x}]}).encode() for x in (0, 10)]
    last = HEALTH.replace(b"Host", b"Connection: close\r\nHost")
    with connect(api) as connection:
        connection.sendall(b"".join(head(len(body)) + body for body in bodies) + last)
        answers = read_to_the_end(connection)
    assert answers.index(b'["low"]') < answers.index(b'["high"]') < answers.index(b"alive")


def test_a_caller_who_asks_without_end_and_reads_nothing_is_cut_off(api):
    with connect(api) as connection, pytest.raises(ConnectionError):
        connection.sendall(HEALTH * 10**6)


@pytest.mark.parametrize("has_tls", [False, True])
def test_connections_past_the_limit_are_closed_until_there_is_room(tmp_path, monkeypatch, has_tls):
    monkeypatch.setattr(_http, "MAX_CONNECTIONS", 3)
    monkeypatch.setattr(_http, "_HANDSHAKE_SECONDS", PATIENCE_SECONDS)
    make_certificates(tmp_path / "certs", ["127.0.0.1"])
    certificate = tmp_path / "certs" / "node.pem" if has_tls else None

    def is_served():
        with contextlib.suppress(httpx.TransportError):
            return ok(api.get("/health", headers={"Connection": "close"}))

    with serving(tmp_path, certificate=certificate, waits=False) as api:
        with contextlib.ExitStack() as silent:
            wait_until(lambda: silent.enter_context(connect(api)) and not is_served())
        wait_until(is_served)


def test_bodies_in_memory_are_bounded_and_their_room_is_given_back(api, monkeypatch):
    monkeypatch.setattr(_intake, "MAX_HELD_BYTES", 1000)

    def predict():
        return api.post(f"{MODEL}/predict", json=ROWS)

    for _ in range(50):
        ok(predict())
        refusal(api.put(f"{MODEL}/examples/a", json=example("wide")), 422)
    with connect(api) as hoarder:
        hoarder.sendall(head(2000) + b" " * 990)
        for _ in range(3):  # A request takes a turn of the loop, so by now the hoard has been read.
            ok(api.get("/health"))
        assert "busy" in refusal(predict(), 503)
    wait_until(lambda: predict().status_code == 200)
