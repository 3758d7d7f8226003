"""What operators rely on: readiness, metrics, the OpenAPI document, and honest time-outs."""

import asyncio
import json
import re

import pytest
from prometheus_client.parser import text_string_to_metric_families

from pared.service import _cluster, _service
from tests.processes import wait_until
from tests.service.serving import (
    MODEL,
    corner_model,
    example,
    is_ready,
    ok,
    refusal,
    saved,
    serving,
)


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    folder = tmp_path_factory.mktemp("node")
    with serving(folder, saved(corner_model(), folder)) as client:
        yield client


def test_metrics_count_requests_and_examples(api):
    ok(api.put(f"{MODEL}/examples/a", json=example(1)))
    refusal(api.post(f"{MODEL}/predict", json={}), 422)
    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(api.get("/metrics").text)
        for sample in family.samples
    }
    assert samples["pared_http_request_seconds_count", "predict", "422"] == 1
    assert samples["pared_http_request_seconds_bucket", "+Inf", "predict", "422"] == 1
    assert samples["pared_http_request_seconds_sum", "predict", "422"] > 0
    assert (
        samples["pared_model_examples", "default"] == samples["pared_model_version", "default"] == 1
    )
    assert any(name.startswith("pared_raft") for name, *_ in samples)


def test_the_openapi_document_is_whole_and_describes_real_answers(api):
    document = ok(api.get("/openapi.json"))
    schemas = document["components"]["schemas"]
    assert set(re.findall(r"#/components/schemas/(\w+)", json.dumps(document))) == set(schemas)
    assert schemas["Rows"]["properties"]["rows"]["items"]["type"] == "object"
    ok(api.put(f"{MODEL}/examples/a", json=example(1)))
    reads = {path: own["get"] for path, own in document["paths"].items() if "get" in own}
    assert len(reads) == 6
    for path, operation in reads.items():
        reference = operation["responses"]["200"]["content"]["application/json"]["schema"]["$ref"]
        answer = ok(api.get(path.format(name="default", id="a")))
        assert set(answer) == set(schemas[reference.rpartition("/")[2]]["properties"])


def test_a_write_that_was_sent_and_not_confirmed_says_that_its_outcome_is_unknown(api, monkeypatch):
    monkeypatch.setattr(_cluster, "COMMIT_SECONDS", 0.05)
    monkeypatch.setattr(api.node.client, "execute", lambda _: asyncio.Future())
    response = api.put(f"{MODEL}/examples/b", json=example(1))
    assert "Idempotency-Key" in refusal(response, 503)
    assert response.json()["outcome_unknown"] is True


def test_a_node_that_joins_with_no_file_serves_the_models_of_its_cluster(tmp_path):
    joining = {"node_options": {"id": "b", "join": True}, "waits": False}
    with (
        serving(tmp_path / "a", saved(corner_model(), tmp_path)) as founder,
        serving(tmp_path / "b", **joining) as newcomer,
    ):
        ok(founder.put(f"{MODEL}/examples/a", json=example(1)))
        founder.loop.run(founder.node.client.change(learners={"b": newcomer.node.address}))
        wait_until(lambda: is_ready(newcomer))
        answer = newcomer.post(f"{MODEL}/predict", json={"rows": [example(1)["row"]]})
        assert ok(answer) == {"predictions": ["high"]}


def test_a_node_that_waits_to_be_added_is_alive_and_not_ready(tmp_path, monkeypatch):
    monkeypatch.setattr(_service, "CATCH_UP_SECONDS", 0.05)
    with serving(tmp_path, node_options={"join": True}, waits=False) as api:
        ok(api.get("/health"))
        refusal(api.get("/ready"), 503)
        refusal(api.post(f"{MODEL}/predict?stale=true", json={"rows": []}), 503)
