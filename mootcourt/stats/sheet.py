"""What an evaluation knows about each row, besides its text."""

from dataclasses import dataclass, field


@dataclass
class Sheet:
    """Lists that line up, with None for a blank. A list that is itself None is unknown for every row."""

    pair: bool
    rows: list[int]  # each one's position in its file
    clusters: list[int]
    gold: list[str | None]
    lengths: list[int] | None = None
    ratings: list[float | None] | None = None  # gold on a scale
    labellers: dict[str, list[str | float | None]] = field(default_factory=dict)
    slices: dict[str, list[str]] = field(default_factory=dict)
    contradicted: list[bool] | None = None  # another row has the same text and another label
    decisions: list[str | None] | None = None
    scores: list[float | None] | None = None
    marks: list[float | None] | None = None  # a rubric's weighted score
    only_reviewed: list[bool] | None = None  # it would have no label but for a review
    reviews: int = 0  # rows whose label is a review

    def take(self, positions: list[int]) -> "Sheet":
        def taken(value: object) -> object:
            if isinstance(value, dict):
                return {name: taken(column) for name, column in value.items()}
            return [value[at] for at in positions] if isinstance(value, list) else value

        return Sheet(**{name: taken(value) for name, value in vars(self).items()})  # type: ignore[arg-type]
