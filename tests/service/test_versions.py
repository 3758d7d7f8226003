"""Publishing, rolling back, retrying and starting again."""

import asyncio
import hashlib
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import msgspec
import numpy as np
import pytest

from pared._maps import NeighborsLearner
from pared.service import _publisher, _service
from pared.service._records import Part, encode_command
from tests.processes import wait_until
from tests.service.serving import MODEL, corner_model, example, ok, refusal, saved, serving


@pytest.fixture
def file_of(tmp_path):
    return lambda **changes: saved(corner_model(**changes), tmp_path, "other.pared").read_bytes()


@pytest.fixture
def api(tmp_path):
    with serving(tmp_path, saved(corner_model(), tmp_path)) as client:
        yield client


def execute(api, action):
    async def run():
        return await api.node.client.execute(encode_command(action))

    return api.loop.run(run())


def nearest(api, **row):
    return ok(api.post(f"{MODEL}/neighbors", json={"rows": [row], "k": 1}))["neighbors"][0][0]


def test_a_new_version_keeps_the_examples_and_can_use_their_other_columns(api, file_of):
    ok(api.put(f"{MODEL}/examples/a", json=example(1, z=7)))
    file = file_of(names=("z",))
    for _ in range(2):
        assert ok(api.put(MODEL, content=file)) == {"name": "default", "version": 2, "examples": 1}
    assert nearest(api, z=6.5) == {"id": "a", "distance": 0.5, "label": "high"}
    listed = ok(api.get(f"{MODEL}/versions"))
    assert (listed["current"], [each["version"] for each in listed["versions"]]) == (2, [1, 2])
    assert listed["versions"][1]["sha256"] == hashlib.sha256(file).hexdigest()

    assert ok(api.post(f"{MODEL}/rollback", json={}))["version"] == 1
    assert nearest(api, x=1, y=0)["id"] == "a"
    assert "no version before" in refusal(api.post(f"{MODEL}/rollback", json={}), 409)
    assert "keeps 1, 2" in refusal(api.post(f"{MODEL}/rollback", json={"version": 9}), 404)
    assert ok(api.post(f"{MODEL}/rollback", json={"version": 2}))["version"] == 2


def test_curl_may_call_a_file_a_form_and_send_a_rollback_no_body(api, file_of):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert ok(api.put(MODEL, content=file_of(names=("x",)), headers=form))["version"] == 2
    for headers in form, {}:  # A web page could send these.
        refusal(api.post(f"{MODEL}/rollback", headers=headers), 415)
    answer = api.post(f"{MODEL}/rollback", headers={"Content-Type": "application/json"})
    assert ok(answer)["version"] == 1


def test_a_version_that_an_example_does_not_fit_is_refused_with_the_reason(api, file_of):
    ok(api.put(f"{MODEL}/examples/a", json=example(1, note="tall")))
    before = list(api.node.machine.snapshot())
    for changes, reason in [
        ({"names": ("x", "z")}, "example 'a': the row has no column 'z'"),
        ({"names": ("note",)}, "column 'note' holds 'tall', which is not a number"),
        ({"classes": ("low", "top")}, """label "high" is not one of the model's classes"""),
        ({"classes": ()}, "'label' holds 'high', which is not a number"),
    ]:
        assert reason in refusal(api.put(MODEL, content=file_of(**changes)), 409)
    assert list(api.node.machine.snapshot()) == before

    ok(api.put(MODEL, content=file_of(names=("x",))))
    ok(api.put(f"{MODEL}/examples/b", json={"row": {"x": 2}, "label": "low"}))
    assert "example 'b'" in refusal(api.post(f"{MODEL}/rollback", json={}), 409)


def test_a_file_larger_than_a_command_is_published(api, tmp_path):
    rows = np.random.default_rng(0).normal(size=(17_000, 128))
    learner = NeighborsLearner(rows, np.arange(len(rows)) % 2, 2, 1)
    model = msgspec.structs.replace(corner_model([f"c{j}" for j in range(128)]), learner=learner)
    file = saved(model, tmp_path, "large.pared").read_bytes()
    assert len(file) > 16 * 2**20
    ok(api.put(MODEL, content=file))
    assert b"".join(api.node.machine.state.files[hashlib.sha256(file).hexdigest()]) == file
    row = {f"c{j}": value for j, value in enumerate(rows[256].tolist())}
    assert nearest(api, **row) == {"id": "fitted:256", "distance": 0, "label": "low"}


def test_versions_change_under_a_stream_of_writes(api, file_of):
    done, numbers = threading.Event(), itertools.count()

    def write():
        while not done.is_set():
            ok(api.put(f"{MODEL}/examples/{next(numbers)}", json=example(1)))

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write) for _ in range(4)]
        try:
            for names in ("x",), ("y",), ("y", "x"):
                ok(api.put(MODEL, content=file_of(names=names)))
        finally:
            done.set()
        for writer in writers:
            writer.result()
    described = ok(api.get(MODEL))
    assert (described["version"], described["examples"]) == (4, next(numbers))


def test_an_example_that_slips_in_after_the_check_still_stops_the_version(
    api, file_of, monkeypatch
):
    check, late = _publisher.Publisher._check, iter([None, example(1)])

    async def check_and_be_overtaken(*arguments):
        await check(*arguments)
        if body := next(late, None):
            ok(await asyncio.to_thread(api.put, f"{MODEL}/examples/late", json=body))

    monkeypatch.setattr(_publisher.Publisher, "_check", check_and_be_overtaken)
    monkeypatch.setattr(_service, "_DEFERENCE_SECONDS", 0.1)
    assert "example 'late'" in refusal(api.put(MODEL, content=file_of(names=("z",))), 409)
    ok(api.put(f"{MODEL}/examples/later", json=example(2)))
    assert ok(api.get(MODEL))["version"] == 1


def test_an_abandoned_upload_is_dropped(tmp_path, monkeypatch):
    monkeypatch.setattr(_publisher, "ABANDONED_SECONDS", 0.1)
    with serving(tmp_path) as api:
        execute(api, Part("digest", 0, b"half"))
        wait_until(lambda: not api.node.machine.state.files)


def test_a_key_makes_a_retry_take_effect_once(api, file_of):
    def put(x, key):
        return api.put(f"{MODEL}/examples/a", json=example(x), headers={"Idempotency-Key": key})

    first = ok(put(1, "first"))
    ok(api.delete(f"{MODEL}/examples/a"))
    ok(api.put(MODEL, content=file_of(names=("z",))))  # The retry no longer even fits.
    assert ok(put(1, "first")) == first
    refusal(api.get(f"{MODEL}/examples/a"), 404)
    assert "another request" in refusal(put(2, "first"), 422)

    ok(api.put(MODEL, content=file_of(names=("y",))))
    for _ in range(2):
        again = api.post(f"{MODEL}/rollback", json={}, headers={"Idempotency-Key": "back"})
        assert ok(again)["version"] == ok(api.get(MODEL))["version"] == 2


def test_starting_again_undoes_nothing_and_another_file_is_a_new_version(tmp_path, file_of):
    path = saved(corner_model(), tmp_path)
    with serving(tmp_path, path) as api:
        ok(api.put(f"{MODEL}/examples/a", json=example(1), headers={"Idempotency-Key": "k"}))
        ok(api.put(MODEL, content=file_of(names=("x",))))
    with serving(tmp_path, path) as api:
        assert (ok(api.get(MODEL))["version"], nearest(api, x=1)["id"]) == (2, "a")
        retry = api.put(f"{MODEL}/examples/a", json=example(1), headers={"Idempotency-Key": "k"})
        assert ok(retry)["added"] == 1
    saved(corner_model(("y",)), tmp_path)
    with serving(tmp_path, path) as api:
        assert ok(api.get(MODEL))["version"] == 3
        ok(api.post(f"{MODEL}/rollback", json={"version": 1}))
    with serving(tmp_path, path) as api:
        assert ok(api.get("/v1/models")) == {
            "models": [{"name": "default", "version": 1, "examples": 1}]
        }


def test_a_lone_node_started_with_an_earlier_file_serves_that_file(tmp_path, caplog):
    first, second = (saved(corner_model((name,)), tmp_path, name) for name in "xy")
    for path in first, second, first:
        with serving(tmp_path, path) as api:
            assert ok(api.get(MODEL))["columns"][0]["name"] == path.name
    with serving(tmp_path, first) as api:
        assert ok(api.put(MODEL, content=second.read_bytes()))["version"] == 4
    assert "stays at" not in caplog.text
    with serving(tmp_path, first) as api:
        assert ok(api.get(MODEL))["version"] == 4
    assert "stays at version 4" in caplog.text


def test_a_model_with_examples_is_deleted_only_by_force_and_leaves_none_behind(api, file_of):
    ok(api.put(f"{MODEL}/examples/a", json=example(1)))
    assert nearest(api, x=1, y=0)["id"] == "a"
    assert "force" in refusal(api.delete(MODEL), 409)
    ok(api.delete(f"{MODEL}?force=true"))
    refusal(api.get(MODEL), 404)
    ok(api.put(MODEL, content=file_of()))
    assert nearest(api, x=1, y=0)["id"] == "fitted:0"
