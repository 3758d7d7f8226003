from pathlib import Path

import msgspec
import numpy as np
import polars as pl
import pytest

from pared.compare import Scored
from pared.report import fit_report
from pared.table import ColumnOptions, ReadOptions, Source
from tests.report.pages import CLASSES, HOSTILE, TARGET, fit, hostile_frame
from tests.tables import planted

# Whatever sticks out of the window, other than inside a box that scrolls.
OUTSIDE = """() => [...document.querySelectorAll("body *")].filter(each => {
    const box = each.getBoundingClientRect();
    return (box.left < 0 || box.right > innerWidth) && !each.closest("pre *, .scrolls *");
}).map(each => each.outerHTML.slice(0, 100))"""


def many_classes():
    codes = np.arange(300) % 100
    values = np.random.default_rng(0).normal(size=(300, 3)) + codes[:, None] / 10
    frame = pl.DataFrame(values, schema=[f"{'Wide' * 60} {j}" for j in range(3)])
    return frame.with_columns(outcome=pl.Series([f"{'类' * 90}{code}" for code in codes]))


def many_columns():
    values = np.random.default_rng(0).normal(size=(30, 2_000))
    return pl.DataFrame(values).with_columns(outcome=np.arange(30) % 2)


TABLES = {
    "classes": lambda: (hostile_frame(), ["none", "relieff", "pca"]),
    "a number": lambda: (hostile_frame(task="regression"), ["lasso", "nca"]),
    "huge numbers": lambda: (
        planted(40, 14, "regression").select(pl.nth(13, 12, 11)) + 1e15,
        ["pca"],
    ),
    "17 rows": lambda: (planted(17), ["relieff", "pca"]),
    "one category": lambda: (planted().select("shade", "outcome"), ["none", "relieff"]),
    "no correlation": lambda: (pl.DataFrame({"a": [0, 1] * 30, "y": list("pqr") * 20}), ["none"]),
    "many classes": lambda: (many_classes(), ["relieff"]),
    "many columns": lambda: (many_columns(), ["pca"]),
}


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    done = {}

    def fitted(name):
        if name not in done:
            frame, methods = TABLES[name]()
            done[name] = fit(frame, tmp_path_factory.mktemp("table"), methods)
        return done[name]

    return fitted


@pytest.mark.parametrize("name", TABLES)
def test_the_page_is_small_styled_and_fits_any_window(visit, fitted, name):
    html = fitted(name).page
    assert len(html.encode()) < 150_000
    for width in (1280, 390):
        page = visit(html, width)
        assert page.evaluate("getComputedStyle(document.body).maxWidth") != "none"
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.evaluate(OUTSIDE) == []
    for link in page.locator("nav a").all():
        assert page.locator(link.get_attribute("href")).count() == 1
    assert page.locator("svg[role=img]:not([aria-label])").count() == 0


def test_it_opens_with_the_answer(visit, fitted):
    html, _, comparison = fitted("classes")
    page, result = visit(html), comparison.result
    assert page.inner_text("h1") == f"2 of 6 columns predict {TARGET}"
    assert f"{result.score:.3f}, against {result.baseline:.3f} with all 6" in page.inner_text(
        ".lead"
    )
    assert set(page.locator(".chips li").all_inner_texts()) == set(HOSTILE[:2])
    assert page.locator("#ranking tbody bdi").all_inner_texts() == result.ranking
    assert page.locator("#ranking tbody tr").first.locator("i.on").count() == 5
    assert page.locator("#sizes figcaption").all_inner_texts() == ["Relief-F", "PCA"]
    assert "Relief-F" in page.inner_text("#leaderboard .winner")
    assert page.locator(".warning").count() == 0


def test_it_does_not_sell_noise_as_an_answer(visit, fitted):
    assert visit(fitted("many columns").page).inner_text("h1").startswith("No model clearly")


def test_the_confusion_matrix_adds_up_to_the_score(visit, fitted):
    html, _, comparison = fitted("classes")
    cells = visit(html).locator(".matrix td[class]").all_inner_texts()
    counts = np.array(cells, dtype=int).reshape(3, 3)
    assert counts.sum() == 90
    assert (counts.diagonal() / counts.sum(axis=1)).mean() == pytest.approx(comparison.result.score)


def test_a_number_gets_residuals_and_the_skipped_are_named(visit, fitted):
    page = visit(fitted("a number").page)
    assert page.locator("#mistakes figure").count() == 2
    assert "NCA, because it learns from classes" in page.inner_text("#leaderboard")


def test_shortcuts_are_owned_up_to(visit, fitted):
    _, dataset, comparison = fitted("classes")
    marks = {"sampled_rows": 50, "landmarks": 20, "dropped_after": 2}
    candidates = [
        msgspec.structs.replace(each, **marks)
        if isinstance(each, Scored) and each.method == "pca"
        else each
        for each in comparison.result.candidates
    ]
    result = msgspec.structs.replace(comparison.result, candidates=candidates)
    options = Source("t.csv", "CSV"), ReadOptions(), ColumnOptions()
    page = visit(fit_report(dataset, comparison._replace(result=result), *options))
    row = page.locator("#leaderboard tr", has_text="PCA").inner_text()
    assert "sample of 50 rows · 20 landmarks · dropped early" in row


@pytest.mark.parametrize(("name", "limited"), [("classes", True), ("a number", False)])
def test_the_rule_of_choice_is_the_one_that_was_used(visit, fitted, name, limited):
    text = visit(fitted(name).page).inner_text("#leaderboard .about")
    assert "within one standard error" in text
    assert ("at most 0.01 below all columns" in text) == limited


def test_a_search_is_shown_at_the_size_that_it_kept(visit, tmp_path):
    html, _, comparison = fit(planted(), tmp_path, ["lvw"])
    page, best = visit(html), comparison.result.candidates[0]
    assert best.mean_size < best.size
    assert f"size {best.mean_size:.3g} on average" in page.inner_text("#leaderboard .winner")
    assert page.locator(f"#sizes [aria-label$='at size {best.mean_size:.3g}']").count() == 1


def test_a_leak_is_flagged_although_the_winner_does_not_use_it(visit, tmp_path):
    # The Lasso is blind to a column that is high or low for one class, and between for the other.
    frame = planted(400)
    low = frame["outcome"].to_numpy() == "low"
    leak = np.where(low, (-1) ** low.cumsum(), 0) + np.random.default_rng(0).random(400) / 10
    html, _, comparison = fit(frame.with_columns(leak=leak), tmp_path, ["lasso"], target="outcome")
    assert "leak" not in comparison.result.winner.columns
    page = visit(html)
    assert "--drop leak" in page.inner_text("header .warning")
    assert "gives it away" in page.locator("#ranking tr", has_text="leak").inner_text()


def assert_only_text(page, names):
    assert page.locator("script, img, u, body style, bdi *, h1 b").count() == 0
    assert page.locator("h1").count() == 1
    text = page.inner_text("body")
    assert [name for name in names if name not in text] == []


def test_names_and_labels_stay_text(visit, fitted):
    page = visit(fitted("classes").page)
    assert_only_text(page, [*HOSTILE, *CLASSES, TARGET, "<u>it's.csv"])
    assert page.title().startswith(TARGET)


def test_control_characters_are_spelled_out(visit, tmp_path):
    frame = planted(40).with_columns(pl.col("outcome").replace("high", "a\x1b\u202eb"))
    assert r"a\x1b\u202eb" in visit(fit(frame, tmp_path, ["none"]).page).inner_text(".matrix")


def test_the_policy_would_stop_markup_that_got_through(visit, fitted):
    markup = "<script>document.title = 'ran'</script><p style='display: none' id='styled'>x</p>"
    page = visit(fitted("classes").page.replace("<main>", markup + "<main>"))
    assert page.title() != "ran"
    assert page.is_visible("#styled")
    assert ["Content Security Policy" in event for event in visit.events] == [True, True]
    visit.events.clear()


def test_it_prints(visit, fitted):
    page = visit(fitted("classes").page, width=700)
    page.emulate_media(media="print")
    assert not page.is_visible("nav")
    assert page.evaluate("(e => e.scrollWidth <= e.clientWidth)(document.querySelector('pre'))")


@pytest.mark.parametrize("dimensions", [1, 3])
def test_the_page_of_an_embedding(visit, pared, dimensions):
    names = pl.Series([f"{HOSTILE[0][:20]}{row}" for row in range(30)])
    hostile_frame(30).with_columns(name=names).write_csv("t.csv")
    pared("embed", "t.csv", "--colour", TARGET, "--dimensions", dimensions)
    for width in (1280, 390):
        page = visit(Path("pared-out/report.html").read_text(encoding="utf-8"), width)
        assert page.evaluate(OUTSIDE) == []
    assert_only_text(page, [*HOSTILE, *CLASSES, TARGET])
    assert page.locator("#map .label").all_text_contents() == names.to_list()
    assert page.locator("#dimensions table").count() == dimensions


def test_a_map_is_true_to_scale_and_says_what_it_kept(visit, pared):
    Path("t.csv").write_text("town,A,B,C\nA,0,,\nB,30,0,\nC,40,50,0")
    pared("embed", "t.csv", "--distances")
    page = visit(Path("pared-out/report.html").read_text(encoding="utf-8"))
    a, b, c = np.array(
        page.eval_on_selector_all(
            "#map .label", "all => all.map(e => [e.x.baseVal[0].value, e.y.baseVal[0].value])"
        )
    )
    sides = np.linalg.norm([a - b, a - c, b - c], axis=1)
    np.testing.assert_allclose(sides / sides[0], [1, 4 / 3, 5 / 3], rtol=0.01)
    assert "keeps 100% of its nearest" in page.inner_text(".lead")
