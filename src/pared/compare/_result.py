"""What a comparison found, as `result.json` holds it."""

import operator

import msgspec

from pared.compare._choice import MOST_GIVEN_UP


class Winner(msgspec.Struct, frozen=True):
    method: str
    learner: str  # "neighbors" or "linear".
    n_neighbors: int | None
    size: int
    columns: list[str]  # Those that the model reads, best first.
    dimensions: int


class Scored(msgspec.Struct, frozen=True):
    """A candidate's cross-validated score. These made the choice, so the best of them flatter."""

    method: str
    learner: str
    n_neighbors: int | None
    size: int  # The most columns to keep, or coordinates to make.
    mean_size: float  # What its fits did keep or make. A search can stop short.
    score: float
    error: float
    fold_scores: list[float]
    sampled_rows: int | None  # Where the method could not afford every training row.
    landmarks: int | None  # Where rows were placed against so many of them.
    dropped_after: int | None  # Folds of each choice, if its method was clearly beaten by then.


class Skipped(msgspec.Struct, frozen=True):
    method: str
    skipped: str


class Validation(msgspec.Struct, frozen=True):
    scheme: str  # "nested" or "holdout".
    folds: int
    compared_rows: int
    scored_rows: int
    too_uncertain: bool  # To choose a reduction, so that all columns were kept.


class Result(msgspec.Struct, frozen=True):
    """The outcome. `score` and `baseline` come from rows that had no part in any choice."""

    target: str
    task: str
    rows: int
    metric: str
    score: float
    score_error: float
    baseline: float
    baseline_error: float
    winner: Winner
    ranking: list[str]
    ranked_by: str
    weights: dict[str, float]  # Relief-F's, for every column.
    set_aside: dict[str, str]
    notes: list[str]
    validation: Validation
    effort: str
    seed: int
    candidates: list[Scored | Skipped]

    @property
    def scored(self) -> list[Scored]:
        return [each for each in self.candidates if isinstance(each, Scored)]

    @property
    def skipped(self) -> list[Skipped]:
        return [each for each in self.candidates if isinstance(each, Skipped)]

    @property
    def winning(self) -> Scored:
        """The candidate that became `winner`."""
        identity = operator.attrgetter("method", "size", "n_neighbors")
        return next(each for each in self.scored if identity(each) == identity(self.winner))

    @property
    def leaders(self) -> list[Scored]:
        """The best candidate of each method, and the winning one, best first."""
        winning = self.winning
        best = {each.method: each for each in reversed(self.scored)}
        chosen = [each for each in self.scored if each is winning or each is best[each.method]]
        return sorted(chosen, key=lambda each: (-each.score, each is not winning))

    @property
    def plain(self) -> Scored | None:
        """The best candidate of `none`, if that was among the methods."""
        return next((each for each in self.scored if each.method == "none"), None)

    @property
    def rule(self) -> str:
        """How the winner was chosen."""
        if self.validation.too_uncertain:
            return "The scores are too uncertain to prefer a reduction to all columns."
        limit = f", and at most {MOST_GIVEN_UP} below all columns" if self.plain else ""
        return (
            f"The winner is the smallest within one standard error of the best{limit}. "
            "Neighbours count only if they beat every linear model by more than chance."
        )

    def to_json(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self)) + b"\n"
