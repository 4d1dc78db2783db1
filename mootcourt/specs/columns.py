"""How to read a user's table."""

from typing import ClassVar

from mootcourt.specs.base import Spec, option


class FileSpec(Spec):
    column: dict[str, str] = option(
        {}, "Map a column, such as response=answer_text. An empty NAME turns the role off.", metavar="ROLE=NAME"
    )
    label_threshold: float | None = option(
        None, "For labels on a scale: the lowest value that counts as good.", metavar="X", allow_inf_nan=False
    )
    sheet: str | None = option(None, "The sheet to read, where a workbook has several tables.", metavar="NAME")

    def for_other_files(self) -> "ColumnSpec":
        """The settings for a job's gold, exemplar or held-out files: read whole, and free to use other names."""
        return _OtherFileSpec(column=self.column, label_threshold=self.label_threshold, sheet=self.sheet)


class ColumnSpec(FileSpec):
    """For a job that has a main file."""

    limit: int | None = option(None, "Use only the first N rows.", metavar="N", ge=1)

    for_main_file: ClassVar[bool] = True


class _OtherFileSpec(ColumnSpec):
    for_main_file: ClassVar[bool] = False
