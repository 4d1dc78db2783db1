import csv
import datetime
import errno
import json
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl import load_workbook

from mootcourt.data.cases import load_cases
from mootcourt.data.opening import open_table
from mootcourt.data.write import check_output, to_frame, write_rows
from mootcourt.errors import InputError, Stopped
from mootcourt.specs.columns import ColumnSpec

FORMULAS = ['=HYPERLINK("http://example.com")', "+cmd|' /C calc'!A0", "- a bullet", "@SUM(1)", "\t=1+1"]
AWKWARD = [
    *FORMULAS,
    "'=1",
    "春节快乐",
    "007",
    "1e3",
    "-5",
    "NA",
    "#N/A",
    " a\r\nb\r",
    "\x1b[31m\0",
    "_x000D_",
    '"',
    "a\u2028b",
]


def read(path):
    return open_table(path, ColumnSpec())


@pytest.mark.parametrize("suffix", ["jsonl", "json", "csv", "tsv", "parquet", "xlsx", "jsonl.gz", "CSV.gz"])
def test_text_comes_back_unchanged(tmp_path, suffix):
    rows = [{"prompt": "q", "response": text, "moot_verdict": "good"} for text in AWKWARD]
    write_rows(out := tmp_path / f"out.{suffix}", list(rows[0]), iter(rows))
    assert list(read(out).rows()) == rows


@pytest.mark.parametrize("suffix", ["jsonl", "json", "csv"])
def test_chinese_is_written_unescaped(tmp_path, suffix):
    write_rows(out := tmp_path / f"out.{suffix}", ["m", "id"], [{"m": [{"content": "春节快乐"}], "id": 10**30}])
    assert "春节快乐" in out.read_text(encoding="utf-8") and str(10**30) in out.read_text(encoding="utf-8")


def test_csv_has_a_byte_order_mark_only_when_excel_needs_one(tmp_path):
    for text, start in (("plain", b"a\r\n"), ("é", b"\xef\xbb\xbf")):
        write_rows(tmp_path / "out.csv", ["a"], [{"a": text}])
        assert (tmp_path / "out.csv").read_bytes().startswith(start)


def test_a_spreadsheet_runs_no_formula(tmp_path):
    rows = [{"=name": text} for text in FORMULAS]
    for name in ("out.csv", "out.xlsx"):
        write_rows(tmp_path / name, ["=name"], rows)
    assert {cell[0] for (cell,) in csv.reader((tmp_path / "out.csv").read_text().splitlines())} == {"'"}
    assert {cell.data_type for (cell,) in load_workbook(tmp_path / "out.xlsx").active} == {"s"}


def test_xlsx_keeps_types_and_all_the_digits_of_an_id(tmp_path):
    row = {"n": 3, "x": 0.5, "ok": True, "at": datetime.datetime(2026, 1, 2, 3, 4), "id": 1234567890123456789}
    write_rows(tmp_path / "out.xlsx", list(row), [row])
    assert read(tmp_path / "out.xlsx").row(0) == row | {"id": "1234567890123456789"}


def test_a_cell_too_long_for_xlsx_is_refused_early_and_never_cut(tmp_path):
    table = read([{"response": "a"}, {"response": "😀" * 20_000}])
    with pytest.raises(InputError, match="position 1: column 'response' has 40,000 characters"):
        check_output(tmp_path / "out.xlsx", like=table)
    with pytest.raises(InputError, match="Row 2: column 'response'"):
        write_rows(tmp_path / "out.xlsx", table.columns, table.rows())
    assert not list(tmp_path.iterdir())


def test_parquet_keeps_the_types_of_its_source(tmp_path):
    source = pa.table(
        {
            "small": pa.array([1, None], pa.int8()),
            "never": pa.array([None, None], pa.float32()),
            "kind": pa.array(["a", "a"]).dictionary_encode(),
            "at": pa.array([1, 2], pa.timestamp("ns", "UTC")),
            "price": [Decimal("1.10"), None],
            "named": pa.array([[("k", "v")], None], pa.map_(pa.string(), pa.string())),
            "moot_error": pa.nulls(2),
        }
    )
    pq.write_table(source, tmp_path / "in.parquet")
    table = read(tmp_path / "in.parquet")
    write_rows(tmp_path / "out.parquet", table.columns, (row | {"moot_error": "x"} for row in table.rows()), like=table)
    written, original = (pq.read_table(tmp_path / name) for name in ("out.parquet", "in.parquet"))
    assert written.drop_columns("moot_error").equals(original.drop_columns("moot_error"))
    assert written["moot_error"].to_pylist() == ["x", "x"]


def test_a_parquet_type_fits_values_that_come_late(tmp_path):
    early = {"pad": "x" * 50_000, "score": None, "n": 1, "id": 1, "meta": {"a": 1}, "empty": {}}
    late = {"pad": "", "score": 0.5, "n": 1.5, "id": "b", "meta": {"b": "c"}, "empty": {}}
    write_rows(tmp_path / "out.parquet", list(early), [early] * 60 + [late])
    assert read(tmp_path / "out.parquet").row(60) == late | {"meta": {"a": None, "b": "c"}, "empty": "{}"}


def test_a_dash_is_json_lines_on_standard_output(capsys):
    write_rows("-", ["a", "b"], [{"a": "春", "other": 1}, {"b": None}])
    assert [json.loads(line) for line in capsys.readouterr().out.splitlines()] == [{"a": "春"}, {"b": None}]


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet", "xlsx"])
@pytest.mark.parametrize(
    ("fault", "raised"), [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "Full"), Stopped)]
)
def test_an_older_output_is_never_half_replaced(tmp_path, suffix, fault, raised):
    def rows():
        yield {"a": 1}
        raise fault

    (out := tmp_path / f"out.{suffix}").write_text("older")
    with pytest.raises(raised):
        write_rows(out, ["a"], rows())
    assert out.read_text() == "older" and list(tmp_path.iterdir()) == [out]


def test_replacing_keeps_a_private_file_private_and_a_link_a_link(tmp_path):
    (real := tmp_path / "real.jsonl").touch(0o600)
    (link := tmp_path / "link.jsonl").symlink_to(real)
    write_rows(link, ["a"], [{"a": 1}])
    assert link.is_symlink() and real.read_text() == '{"a":1}\n' and real.stat().st_mode & 0o777 == 0o600


def test_an_output_that_is_an_input_or_the_database_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (data := tmp_path / "data.csv").write_text("x")
    (tmp_path / "soft.csv").symlink_to(data)
    (tmp_path / "hard.csv").hardlink_to(data)
    for out in ("./data.csv", "soft.csv", "hard.csv", "not_yet_made.db"):
        with pytest.raises(InputError, match="is the same file as"):
            check_output(out, None, [{"a": 1}], data, "not_yet_made.db")
    with data.open() as redirected, pytest.raises(InputError, match="is the same file as"):
        monkeypatch.setattr("sys.stdin", redirected)
        check_output(data, "-")


@pytest.mark.parametrize(
    ("out", "message"),
    [("a.txt", "End it in"), ("a.xlsx.gz", "End it in"), ("no/a.csv", "does not exist"), ("d.csv", "not a file")],
)
def test_an_output_that_cannot_be_written_is_refused(tmp_path, out, message):
    (tmp_path / "d.csv").mkdir()
    with pytest.raises(InputError, match=message):
        check_output(tmp_path / out)


def test_a_dataframe_keeps_its_index_and_dtypes():
    source = pd.DataFrame(
        {"kind": pd.Categorical(["a", "b", "a"]), 5: pd.array([2**62 + 1, None, 0]), "moot_verdict": ["bad"] * 3},
        index=pd.Index(["x", "x", "z"], name="key"),
    )
    table = open_table(source, ColumnSpec(limit=2))
    frame = to_frame(table.columns, (row | {"moot_verdict": "good"} for row in table.rows()), like=table)
    pd.testing.assert_frame_equal(frame, source.head(2).assign(moot_verdict="good"))


def test_expanded_rows_repeat_their_index():
    source = pd.DataFrame({"prompt": ["p", "q"], "responses": [["a", "b"], ["c"]]}, index=[7, 9])
    table = load_cases(source, ColumnSpec()).table
    responses = to_frame(table.columns, table.rows(), like=table)["responses"]
    assert list(responses.items()) == [(7, ["a"]), (7, ["b"]), (9, ["c"])]


def test_long_ids_with_gaps_are_not_rounded_in_a_dataframe():
    assert to_frame(["id"], [{"id": 2**62 + 1}, {}])["id"][0] == 2**62 + 1
