"""How to read a user's table."""

from collections.abc import Collection, Mapping
from typing import ClassVar, Literal, Self

from pydantic import PrivateAttr, field_validator

from mootcourt.specs.base import Spec, idle_unless, option


class FileSpec(Spec):
    column: dict[str, str] = option(
        {},
        "Say which column is which, such as response=answer_text. The main roles are prompt, response, context, "
        "reference and label. To ignore one, leave NAME empty.",
        metavar="ROLE=NAME",
    )
    label_threshold: float | None = option(
        None, "If the labels are numbers, the lowest that counts as good.", metavar="X", allow_inf_nan=False
    )
    labeller: list[str] = option(
        [], "If several people labelled the rows, one person's column. Repeat it for each.", metavar="COLUMN"
    )
    show: list[str] = option([], "Also show this column to the judge, under its own name.", metavar="COLUMN")
    scope: Literal["reply", "conversation"] = option("reply", "Judge a conversation's last reply, or all of it.")
    sheet: str | None = option(None, "The sheet to read, if a workbook has several.", metavar="NAME")
    encoding: str | None = option(
        None, "The encoding of files that are not Unicode, such as cp1250. [default: detected]", metavar="NAME"
    )

    for_main_file: ClassVar[bool] = True
    _by_default: set[str] = PrivateAttr(default_factory=set)  # roles, and the names of other options

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "a".encode(name or "utf-8")
        except (LookupError, ValueError):
            raise ValueError(f"{name!r} is not a text encoding. Use a name such as cp1250, gbk or utf-8") from None
        return name

    @classmethod
    def build(cls, options: Mapping[str, object], defaults: Mapping[str, object] | None = None) -> Self:
        """The job's own `column` adds to the default one."""
        spec = super().build(options, defaults)
        own = spec.column if "column" in options else {}
        if own and isinstance(usual := (defaults or {}).get("column"), dict):
            spec = spec.model_copy(update={"column": usual | own})
        spec._by_default = (spec.column.keys() - own.keys()) | (
            {"sheet", "show", "encoding", "labeller"} - options.keys()
        )
        return spec

    def insists_on(self, role: str) -> bool:
        """Whether the file must fit a role's column, or an option such as "sheet". A default serves many files."""
        return self.for_main_file and role not in self._by_default

    def for_other_files(self) -> "ColumnSpec":
        """The settings for a job's gold, exemplar or held-out files: read whole, and free to use other names."""
        return _OtherFileSpec(
            **{name: getattr(self, name) for name in self.model_fields_set & {*FileSpec.model_fields}}
        )

    def scoped_for(self, needs: Collection[str]) -> Self:
        """A judge of whole conversations is given them, unless the user says otherwise."""
        if "conversation" in needs and "scope" not in self.model_fields_set:
            return self.model_copy(update={"scope": "conversation"})
        return self


class ColumnSpec(FileSpec):
    """For a job that has a main file."""

    limit: int | None = option(None, "Use only the first N rows.", metavar="N", ge=1)


class _OtherFileSpec(ColumnSpec):
    for_main_file: ClassVar[bool] = False


class ReviewOptions(Spec):
    reviews: bool = option(False, "Use the labels that reviewers gave in `moot ui`, in place of the file's.")
    reviews_of: str | None = option(
        None, "With --reviews, also use the reviews of this other judge.", metavar="JUDGE", steers=False
    )

    def idle(self) -> dict[str, str]:
        return super().idle() | idle_unless(self.reviews, "without --reviews", "reviews_of")
