"""Showing a comparison: its progress, then the answer, the ranking and the leaderboard."""

import contextlib
from collections.abc import Callable, Iterator

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from pared.cli._table_summary import plain
from pared.compare import Result, Scored, Winner

_RANKING_ROWS = 15
_BAR_WIDTH = 20
_OF_THE_PROCEDURE = "\nEach fold made its own choice, which may differ from the saved model."


@contextlib.contextmanager
def showing_progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a callback that moves a bar on standard error."""
    columns = (label, BarColumn(), MofNCompleteColumn(), "fits", TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True)) as progress:
        task = progress.add_task(label, total=None)
        yield lambda done, total: progress.update(task, completed=done, total=total)


def print_result(result: Result) -> None:
    Console(highlight=False).print(
        "", _answer(result), "", _ranking(result), "", _leaderboard(result), sep="\n"
    )


def _answer(result: Result) -> Text:
    winner, n_columns = result.winner, len(result.ranking)
    if len(winner.columns) < n_columns:
        model = f"{len(winner.columns):,} of {n_columns:,} columns"
    elif winner.method == "none":
        model = "All columns"
    else:
        model = f"All {n_columns:,} columns, mapped to {winner.dimensions:,},"
    return Text.assemble(
        (model, "bold"),
        " predict ",
        plain(result.target),
        f" with {result.metric} ",
        (f"{result.score:.3f}", "bold"),
        f" ± {result.score_error:.3f} ({winner.method}, {_learner(winner)}).\n",
        f"All columns with no method score {result.baseline:.3f} ± {result.baseline_error:.3f}.\n",
        f"Both scores are from {result.validation.scored_rows:,} rows, "
        "none of which had a part in the choice that it scored.",
        _OF_THE_PROCEDURE if result.validation.scheme == "nested" else "",
    )


def _ranking(result: Result) -> Table:
    table = _table(f"Columns, ranked by {result.ranked_by}")
    table.add_column("#", justify="right")
    table.add_column("Column", overflow="fold")
    table.add_column("In model")
    table.add_column("Relief-F weight")
    heaviest = max(*result.weights.values(), 1e-300)
    for place, name in enumerate(result.ranking[:_RANKING_ROWS], start=1):
        weight = result.weights[name]
        bar = "#" * round(_BAR_WIDTH * max(weight, 0) / heaviest)
        used = "yes" if name in result.winner.columns else ""
        table.add_row(str(place), plain(name), used, f"{weight: .4f} {bar}")
    if (more := len(result.ranking) - _RANKING_ROWS) > 0:
        table.caption = f"and {more:,} more in result.json"
    return table


def _leaderboard(result: Result) -> Table:
    table = _table("The best of each method, and the winner (cross-validated)")
    for heading in ("Method", "Size", "Learner", "Score", ""):
        table.add_column(heading, justify="right" if heading == "Size" else "left")
    winning = result.winning
    for candidate in result.leaders:
        won = candidate is winning
        table.add_row(
            candidate.method,
            f"{round(candidate.mean_size, 1):,g}",
            _learner(candidate),
            f"{candidate.score:.3f} ± {candidate.error:.3f}",
            ", ".join(["winner"] * won + _shortcuts(candidate)),
            style="bold" if won else None,
        )
    for skip in result.skipped:
        table.add_row(skip.method, "", "", "skipped", plain(skip.skipped))
    table.caption = result.rule
    return table


def _shortcuts(candidate: Scored) -> list[str]:
    counts = {
        "on {:,} rows": candidate.sampled_rows,
        "{:,} landmarks": candidate.landmarks,
        "dropped after {} folds": candidate.dropped_after,
    }
    return [phrase.format(count) for phrase, count in counts.items() if count]


def _table(title: str) -> Table:
    return Table(
        title=title,
        box=box.SIMPLE_HEAD,
        show_edge=False,
        title_justify="left",
        caption_justify="left",
        min_width=68,
    )


def _learner(model: Scored | Winner) -> str:
    return "linear" if model.n_neighbors is None else f"{model.n_neighbors} nearest"
