"""The JSON that the service answers with."""

from msgspec import Struct

from pared.table import Cell


class Predictions(Struct):
    """`notes` is there only if a row had a category that the model has not seen."""

    predictions: list[Cell]
    notes: list[str] = []


class Coordinates(Struct):
    coordinates: list[list[float]]
    notes: list[str] = []


class Neighbor(Struct, gc=False):
    id: str
    distance: float
    label: Cell


class Neighbors(Struct):
    neighbors: list[list[Neighbor]]
    notes: list[str] = []


class Written(Struct):
    added: int
    replaced: int
    deleted: int


class Summary(Struct):
    name: str
    version: int
    examples: int


class Models(Struct):
    models: list[Summary]


class ColumnDescription(Struct, omit_defaults=True):
    name: str
    kind: str
    levels: tuple[Cell, ...] = ()


class Description(Summary):
    method: str
    learner: str | None
    dimensions: int
    columns: list[ColumnDescription]
    target: ColumnDescription | None


class VersionDescription(Struct):
    version: int
    sha256: str
    size_bytes: int
    published_at: str


class Versions(Struct):
    current: int
    versions: list[VersionDescription]


class Health(Struct):
    status: str


class Refusal(Struct, omit_defaults=True):
    """`outcome_unknown` comes with status 503. If it is true, the write may yet take effect."""

    error: str
    outcome_unknown: bool | None = None
