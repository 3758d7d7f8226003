"""Bad input and unwanted callers get a reason in JSON, and change nothing."""

import json
import ssl

import pytest

from pared._errors import InputError
from pared.raft.net import make_certificates
from pared.service import Server, _intake
from pared.service._endpoints import ENDPOINTS
from tests.processes import pared
from tests.service.serving import MODEL, corner_model, example, ok, refusal, saved, serving

ROW = {"x": 1, "y": 2}
JSON = {"Content-Type": "application/json"}
PREDICT, EXAMPLES = f"POST {MODEL}/predict", f"POST {MODEL}/examples"
PUT = f"PUT {MODEL}/examples/a"
READ, WRITE = "r" * 16, "w" * 16

BAD_REQUESTS = {
    "model": ("POST /v1/models/defualt/predict", {"rows": [ROW]}, 404, "models are 'default'"),
    "model-to-write": ("PUT /v1/models/no/examples/a", example(1), 404, "no model 'no'"),
    "column": (
        PREDICT,
        {"rows": [ROW, {"x": 1, "yy": 2}]},
        422,
        "rows[1]: the row has no column 'y'",
    ),
    "text": (PREDICT, {"rows": [ROW | {"y": "tall"}]}, 422, "'y' holds 'tall'"),
    "truth": (PREDICT, {"rows": [ROW | {"y": True}]}, 422, "'y' holds 'true'"),
    "nested-cell": (PREDICT, {"rows": [ROW | {"y": [2]}]}, 422, "'y' holds no plain cell"),
    "huge-number": (PREDICT, b'{"rows": [{"x": 1, "y": 1e999}]}', 422, "'y' holds no plain cell"),
    "row-as-list": (PREDICT, {"rows": [[1, 2]]}, 422, "an object of column names"),
    "field": (PREDICT, {"row": ROW}, 422, 'an object with "rows"'),
    "cut-short": (PREDICT, b'{"rows": [', 400, "not JSON"),
    "empty": (PREDICT, b"", 400, "not JSON"),
    "nan": (PREDICT, b'{"rows": [{"x": NaN}]}', 400, "not JSON"),
    "latin-1": (PREDICT, b'{"rows": [{"x": "\xe9"}]}', 422, "holds no plain cell"),
    "deep": (PREDICT, b'{"rows": [{"x": %b}]}' % (b"[" * 10**5 + b"]" * 10**5), 400, "nested"),
    "rows": (PREDICT, {"rows": [ROW] * 10_001}, 413, "limit of 10,000"),
    "flat-list": (PREDICT, {"rows": [0] * 100_000}, 422, "Expected `object`"),
    "wide-row": (PREDICT, {"rows": [ROW | {"z": "z" * 2**20}]}, 422, "limit of 1,048,576 bytes"),
    "body": (PREDICT, b" " * (8 * 2**20 + 1), 413, "8 MiB"),
    "k": (f"POST {MODEL}/neighbors", {"rows": [ROW], "k": 0}, 422, "$.k"),
    "neighbours": (f"POST {MODEL}/neighbors", {"rows": [ROW] * 1001, "k": 1000}, 413, "neighbours"),
    "option": (f"{PREDICT}?stael=true", {"rows": [ROW]}, 422, "?stale=true"),
    "label": (PUT, example(1, label="mid"), 422, 'classes: "low", "high"'),
    "no-label": (PUT, {"row": ROW}, 422, "the label null"),
    "long-id": (PUT + "a" * 200, example(1), 422, "200 bytes"),
    "no-id": (f"PUT {MODEL}/examples/", example(1), 422, "cannot be an id"),
    "tab-in-id": (PUT + "%09", example(1), 400, "printable"),
    "fitted-id": (f"DELETE {MODEL}/examples/fitted:0", b"", 422, "fitted on"),
    "one-of-a-batch": (
        EXAMPLES,
        {"put": [{"id": "a", **example(1)}, {"id": "b", **example("wide")}]},
        422,
        "Example 'b': column 'x' holds 'wide'",
    ),
    "id-twice": (EXAMPLES, {"put": [{"id": "a", **example(1)}], "delete": ["a"]}, 422, "twice"),
    "method": (f"GET {MODEL}/predict", b"", 405, "takes POST"),
    "address": ("GET /v2", b"", 404, "openapi.json"),
}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return saved(corner_model(), tmp_path_factory.mktemp("node"))


@pytest.fixture(scope="module")
def node(path):
    with serving(path.parent, path) as client:
        yield client


@pytest.fixture
def api(node):
    before = list(node.node.machine.snapshot())
    yield node
    assert list(node.node.machine.snapshot()) == before


@pytest.mark.parametrize("case", BAD_REQUESTS)
def test_a_bad_request_is_told_the_cause(api, case):
    line, body, status, cause = BAD_REQUESTS[case]
    content = body if isinstance(body, bytes) else json.dumps(body)
    assert cause in refusal(api.request(*line.split(), content=content, headers=JSON), status)


def test_a_bad_model_file_is_refused(api, path, monkeypatch):
    file = path.read_bytes()
    for damaged in b"", b"a,b\n1,2\n", file[:-30], file.replace(b'"high"', b'"hugh"'):
        assert "damaged" in refusal(api.put(MODEL, content=damaged), 422)
    assert "cannot name" in refusal(api.put("/v1/models/a b", content=file), 422)
    monkeypatch.setattr(_intake, "MAX_MODEL_BYTES", 2**20)
    assert "1 MiB" in refusal(api.put(MODEL, content=iter([bytes(2**19)] * 3)), 413)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "example.com"}, 403),
        ({"Host": "127.0.0.1.example.com:8000"}, 403),
        ({"Host": "localhost@example.com"}, 403),
        ({"Origin": "https://example.com"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Content-Type": "text/plain; application/json"}, 415),
        ({"Content-Type": "application/x-www-form-urlencoded"}, 415),
        ({"Content-Type": ""}, 415),
    ],
    ids=str,
)
def test_what_a_web_page_could_send_is_refused(api, headers, status):
    body = {"put": [{"id": "a", **example(1)}]}
    refusal(api.post(f"{MODEL}/examples", json=body, headers=headers), status)


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:9", "127.0.0.1:8000", "[::1]:8000"])
def test_names_of_this_machine_are_served(api, host):
    headers = {"Host": host, "Content-Type": "Application/JSON; charset=utf-8"}
    ok(api.post(f"{MODEL}/predict", json={"rows": [ROW]}, headers=headers))


def test_each_token_grants_its_own_right_over_https(path, tmp_path):
    make_certificates(tmp_path / "certs", ["127.0.0.1"])
    trust = ssl.create_default_context(cafile=tmp_path / "certs" / "ca.pem")
    options = {"read_token": READ, "write_token": WRITE, "certificate": tmp_path / "certs/node.pem"}
    with serving(tmp_path, path, verify=trust, **options) as api:
        assert api.base_url.scheme == "https"

        def ask(method, address, token, **more):
            headers = {"Authorization": f"Bearer {token}", "Host": "models.example.com"}
            return api.request(method, address, headers=headers, **more)

        guarded = [(each.method, each.path, each.right) for each in ENDPOINTS if each.right]
        for method, address, right in [*guarded, ("GET", "/metrics", "read")]:
            refusal(api.request(method, address), 401)
            refusal(ask(method, address, READ + "x"), 401)
            refusal(ask(method, address, WRITE if right == "read" else READ), 403)
            assert right == "write" or method in ("GET", "POST")
        ok(ask("PUT", f"{MODEL}/examples/a", WRITE, json=example(1)))
        refusal(ask("POST", f"{MODEL}/examples", READ, json={"delete": ["a"]}), 403)
        refusal(ask("POST", f"{MODEL}/rollback", READ, json={}), 403)
        assert ok(ask("GET", f"{MODEL}/examples/a", READ)) == example(1)
        ok(api.get("/health"))


def test_an_address_off_loopback_needs_tls_and_a_token(path, monkeypatch):
    monkeypatch.delattr("pared.service._server._listen")  # Nothing may get as far as a socket.
    for options in {}, {"read_token": READ}, {"certificate": path}:
        with pytest.raises(InputError, match="needs TLS and a token"):
            Server("0.0.0.0:0", **options)


@pytest.mark.parametrize("right", ["read", "write"])
def test_tokens_come_from_the_environment(right, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(f"PARED_{right.upper()}_TOKEN", "short")
    result = pared("serve", "--http", "127.0.0.1:0", "--listen", "127.0.0.1:0")
    assert f"The {right} token must be at least 16" in result.stderr


def test_bad_options_end_the_command_before_it_makes_a_directory(api, path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "token").write_text(f"{READ}\n")
    (tmp_path / "short").write_text("")
    for arguments, cause in [
        (["token"], "token is damaged"),
        ([path, "--name", "a/b"], "cannot name a model"),
        (["--http", f"127.0.0.1:{api.base_url.port}"], "in use"),
        (["--read-token-file", "short"], "at least 16"),
        (["--read-token-file", "token", "--write-token-file", "token"], "are the same"),
        (["--tls-cert", "token"], "cannot be used for HTTPS"),
        (["--tls-key", "token"], "--tls-cert"),
    ]:
        result = pared("serve", "--http", "127.0.0.1:0", "--listen", "127.0.0.1:0", *arguments)
        assert (result.exit_code, cause in result.stderr) == (2, True), result.stderr
    assert sorted(each.name for each in tmp_path.iterdir()) == ["short", "token"]
