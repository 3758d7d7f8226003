"""What the service answers, beside `pared apply` and brute force."""

import asyncio
import csv
import io
import itertools
import json
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import msgspec
import numpy as np
import pytest

from pared._maps import KernelMap, LinearMap
from pared._maps._kernel import Kernel
from pared.model import load
from pared.service._service import Service
from tests.processes import pared
from tests.service.serving import GOLDEN_MODELS, corner_model, example, ok, refusal, saved, serving

FILES = sorted(GOLDEN_MODELS.glob("*.pared"))  # One of every kind of map and learner.


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("node")) as client:
        yield client


def rows_of(path):
    return json.loads(path.with_suffix(".json").read_text())["rows"]


def publish(api, name, path):
    ok(api.put(f"/v1/models/{name}", content=path.read_bytes()))
    return f"/v1/models/{name}"


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_answers_equal_those_of_apply(api, path, tmp_path):
    rows = rows_of(path)
    with (tmp_path / "rows.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    output = pared("apply", path, tmp_path / "rows.csv", "--coordinates").stdout
    applied = list(csv.DictReader(io.StringIO(output)))
    predictions = [each.pop("prediction") for each in applied if "prediction" in each]
    coordinates = [list(map(float, each.values())) for each in applied]

    model = publish(api, path.stem, path)
    as_text = list(csv.DictReader(io.StringIO((tmp_path / "rows.csv").read_text())))
    for given, part in (rows, slice(None)), (as_text, slice(None)), (rows, slice(1, 2)):
        body = {"rows": given[part]}
        answer = ok(api.post(f"{model}/transform", json=body))
        np.testing.assert_allclose(answer["coordinates"], coordinates[part], atol=1e-10)
        response = api.post(f"{model}/predict", json=body)
        if not predictions:
            assert "without a target" in refusal(response, 422)
        elif load(path).target.classes:
            assert list(map(str, ok(response)["predictions"])) == predictions[part]
        else:
            assert ok(response)["predictions"] == pytest.approx(list(map(float, predictions[part])))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_examples_count_as_if_the_learner_had_been_given_them(api, path):
    rows, fitted = rows_of(path), load(path)
    added, queries = rows[: len(rows) // 2], rows[len(rows) // 2 :]
    classes = fitted.target.classes if fitted.target else ()
    targets = np.arange(len(added)) % (len(classes) or 99)
    labels = [classes[code] for code in targets] if classes else targets.tolist()
    model = publish(api, f"{path.stem}-more", path)
    put = [{"id": f"e{j}", "row": row, "label": labels[j]} for j, row in enumerate(added)]
    ok(api.post(f"{model}/examples", json={"put": put}))

    points, ids, learner = fitted.transform(added), [each["id"] for each in put], fitted.learner
    if hasattr(learner, "rows"):
        ids = [f"fitted:{row}" for row in range(len(learner.rows))] + ids
        labels = fitted.labels(learner.targets).tolist() + labels
        points, targets = np.vstack([learner.rows, points]), np.append(learner.targets, targets)
        learner = msgspec.structs.replace(learner, rows=points, targets=targets)
    lists = ok(api.post(f"{model}/neighbors", json={"rows": queries, "k": 1000}))["neighbors"]
    for found, query in zip(lists, fitted.transform(queries), strict=True):
        distances = np.linalg.norm(points - query, axis=1)
        assert [each["distance"] for each in found] == pytest.approx(sorted(distances), abs=1e-9)
        assert {each["id"]: (each["distance"], each["label"]) for each in found} == {
            id: (pytest.approx(distance, abs=1e-9), label)
            for id, distance, label in zip(ids, distances, labels, strict=True)
        }
    if learner:
        expected = msgspec.structs.replace(fitted, learner=learner).predict(queries).tolist()
        answer = ok(api.post(f"{model}/predict", json={"rows": queries}))
        assert answer["predictions"] == pytest.approx(expected)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_extreme_numbers_get_an_answer_or_a_reason(api, path):
    model, [row, *_] = publish(api, path.stem, path), rows_of(path)
    for extreme in 9e99, -1e30, 1e308, 10**400, 5e-324, None:
        rows = [
            {name: extreme if type(cell) in (int, float) else cell for name, cell in row.items()}
        ]
        for operation in "transform", "neighbors", "predict":
            response = api.post(f"{model}/{operation}", json={"rows": rows})
            assert response.status_code in (200, 422), response.text
            assert response.status_code == 422 or "null" not in response.text


def test_a_row_whose_coordinates_overflow_is_refused(api, tmp_path):
    power = KernelMap(Kernel("poly", degree=4), np.ones((2, 2)), LinearMap(np.zeros(2), np.eye(2)))
    path = saved(msgspec.structs.replace(corner_model(), map=power), tmp_path)
    model = publish(api, "overflow", path)
    assert "overflow" in refusal(api.put(f"{model}/examples/a", json=example(1e90)), 422)


def test_each_read_sees_the_write_before_it(api, tmp_path):
    model = publish(api, "seen", saved(corner_model(), tmp_path))

    def predict():
        return ok(api.post(f"{model}/predict", json={"rows": [{"x": 1, "y": 0}]}))

    assert predict() == {"predictions": ["low"]}
    assert ok(api.put(f"{model}/examples/a/é", json=example(1)))["added"] == 1
    assert predict() == {"predictions": ["high"]}
    assert ok(api.get(f"{model}/examples/a/é")) == example(1)
    assert ok(api.put(f"{model}/examples/a/é", json=example(9)))["replaced"] == 1
    assert predict() == {"predictions": ["low"]}
    ok(api.put(f"{model}/examples/b", json=example(1, label="HIGH")))
    assert ok(api.post(f"{model}/neighbors", json={"rows": [{"x": 1, "y": 0}]})) == {
        "neighbors": [[{"id": "b", "distance": 0, "label": "high"}]]
    }
    assert [ok(api.delete(f"{model}/examples/b"))["deleted"] for _ in range(2)] == [1, 0]
    assert predict() == {"predictions": ["low"]}


@pytest.mark.parametrize(
    ("classes", "spellings"),
    [
        ((0, 1), [1, 1.0, "1"]),
        ((0.5, 2.0), [2, 2.0, "2"]),
        (("0", "1"), [1, "1"]),
        ((False, True), [True, "true", "True"]),
        (("some", "None"), ["None"]),
        (("EU", "NA"), ["NA"]),
    ],
    ids=str,
)
def test_a_label_may_be_a_number_or_text(api, tmp_path, classes, spellings):
    model = publish(api, "labels", saved(corner_model(classes=classes), tmp_path))
    for label in spellings:
        ok(api.put(f"{model}/examples/a", json=example(1, label=label)))
        [answer] = ok(api.post(f"{model}/predict", json={"rows": [example(1)["row"]]}))[
            "predictions"
        ]
        assert (answer, type(answer)) == (classes[1], type(classes[1]))
    refusal(api.put(f"{model}/examples/a", json=example(1, label=None)), 422)
    ok(api.delete(f"{model}?force=true"))


def test_an_id_may_be_any_printable_text(api, tmp_path):
    model = publish(api, "ids", saved(corner_model(linear=True), tmp_path))
    ids = ["a b", " a", "a/", "/a", "a/predict", "50%", "%2F", "a?b#c", "a+b", '"\\', "猫", "007"]
    for x, id in enumerate(ids):
        assert ok(api.put(f"{model}/examples/{quote(id, safe='')}", json=example(x)))["added"] == 1
    answer = ok(api.post(f"{model}/neighbors", json={"rows": [{"x": 0, "y": 0}], "k": 99}))
    assert [each["id"] for each in answer["neighbors"][0]] == ids
    assert ok(api.post(f"{model}/examples", json={"delete": ids}))["deleted"] == len(ids)


def test_a_long_request_is_answered_by_one_version(api, tmp_path, monkeypatch):
    model = publish(api, "long", saved(corner_model(), tmp_path))
    newer, batches = saved(corner_model(("y", "x")), tmp_path), itertools.count()

    find = Service.shelf

    async def publish_before_the_second_batch(*arguments):
        if next(batches) == 1:
            await asyncio.to_thread(publish, api, "long", newer)
        return await find(*arguments)

    monkeypatch.setattr(Service, "shelf", publish_before_the_second_batch)
    answer = ok(api.post(f"{model}/transform", json={"rows": [{"x": 1, "y": 2}] * 600}))
    assert answer["coordinates"] == [[2, 1]] * 600


def test_no_rows_and_no_neighbours_are_empty_lists(api, tmp_path):
    model = publish(api, "empty", saved(corner_model(linear=True), tmp_path))
    assert ok(api.post(f"{model}/predict", json={"rows": []})) == {"predictions": []}
    answer = ok(api.post(f"{model}/neighbors", json={"rows": [{"x": 1, "y": 0}]}))
    assert answer == {"neighbors": [[]]}
    refusal(api.post("/v1/models/absent/predict", json={"rows": []}), 404)


def test_an_unseen_category_is_noted_for_the_request_that_has_it(api):
    path = GOLDEN_MODELS / "pca.pared"
    model, [row, *_] = publish(api, "noted", path), rows_of(path)
    rows = [row | {"shade": "mauve"}, row] * 200
    [note] = ok(api.post(f"{model}/predict", json={"rows": rows}))["notes"]
    assert "'shade' has 200 cells with an unseen category, such as 'mauve'" in note
    assert "notes" not in ok(api.post(f"{model}/predict", json={"rows": [row]}))


def test_concurrent_callers_get_their_own_answers_and_their_own_errors(api, tmp_path):
    model = publish(api, "crowd", saved(corner_model(), tmp_path))

    def ask(number):
        rows = [{"x": number, "y": row} for row in range(1 + number % 3 * 150)]
        if number % 5 == 0:
            rows[-1]["x"] = f"bad {number}"
        response = api.post(f"{model}/transform", json={"rows": rows})
        if number % 5:
            assert ok(response)["coordinates"] == [list(row.values()) for row in rows]
        else:
            assert f"rows[{len(rows) - 1}]: column 'x' holds 'bad {number}'" in refusal(
                response, 422
            )

    with ThreadPoolExecutor(12) as pool:
        list(pool.map(ask, range(120)))
