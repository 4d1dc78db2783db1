import gzip
import io
import json
import os
import subprocess
import sys
import threading
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook, load_workbook
from openpyxl.styles.numbers import BUILTIN_FORMATS

from mootcourt.data.cases import load_cases
from mootcourt.data.limits import MAX_COLUMNS, MAX_ROW_BYTES
from mootcourt.data.opening import open_table
from mootcourt.data.write import write_rows
from mootcourt.errors import InputError, Stopped
from mootcourt.specs.columns import ColumnSpec
from tests.scripted_server import prompt_of

ROWS = [{"prompt": "a; b, c", "response": "one\ntwo"}, {"prompt": "d", "response": 'say "e"'}]
CSV = 'prompt,response\n"a; b, c","one\ntwo"\nd,"say ""e"""\n'
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)


@pytest.fixture
def read(tmp_path):
    def read(name, content, **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return open_table(path, ColumnSpec(**options))

    return read


def workbook(**sheets):
    book = Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def saved(book):
    stream = io.BytesIO()
    book.save(stream)
    return stream.getvalue()


SAVED_FORMS = {
    "bom.csv": "\ufeff" + CSV,
    "semicolons.csv": 'prompt;response\r\n"a; b, c";"one\ntwo"\r\nd;"say ""e"""\r\n',
    "titled.csv": "Our results\nExported by,Kim\n,\n" + CSV + ",\n\n",
    "noted.csv": "Model:,ours,Notes:,none\n" + CSV,
    "hinted.csv": "sep=,\n" + CSV,
    "padded.csv": 'prompt , response\n"a; b, c", "one\ntwo"\nd, "say ""e"""',
    "joined.csv": CSV.replace("\nd,", "\n\ufeffprompt,response\nd,"),
    "unicode.txt": 'prompt\tresponse\r\na; b, c\t"one\ntwo"\r\nd\t"say ""e"""\r\n'.encode("utf-16"),
    "zipped.csv.gz": gzip.compress(CSV.encode()),
    "zipped_without_saying.jsonl": gzip.compress(LINES.encode()),
    "lines.json": LINES,
    "array.jsonl": json.dumps(ROWS, indent=2),
    "gaps.jsonl": "\ufeff\n" + LINES.replace("\n", "\r\n\r\n"),
    "pretty.jsonl": "\n".join(json.dumps(row, indent=1) for row in ROWS),
    "wrapped.json": json.dumps({"name": "ours", "data": ROWS}),
    "keyed.json": json.dumps({"x": ROWS[0], "y": ROWS[1]}),
    "pandas.json": pd.DataFrame(ROWS).to_json(),
    "columns.json": json.dumps(pd.DataFrame(ROWS).to_dict("list")),
    "plain.parquet": pd.DataFrame(ROWS).to_parquet(),
    "covered.xlsx": saved(
        workbook(
            about=[["Read me"]], data=[["Our results"], [], ["prompt ", "response"], *map(list, map(dict.values, ROWS))]
        )
    ),
}


@pytest.mark.parametrize("name", SAVED_FORMS)
def test_a_file_as_people_save_it_gives_the_clean_rows(read, name):
    assert list(read(name, SAVED_FORMS[name]).rows()) == ROWS


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("春节快乐", "gbk"),
        ("祝您七十岁生日快乐，健康长寿！", "gbk"),
        ("It’s a café in Zürich", "cp1252"),
        ("Привет, как дела?", "cp1251"),
        ("Przesyłka została wysłana wczoraj, dziękujemy.", "cp1250"),
        ("Η παραγγελία σας στάλθηκε χθες.", "cp1253"),
        ("Siparişiniz dün gönderildi, teşekkürler", "cp1254"),
        ("naïve résumé", "utf-8"),
        ("\x1b[31m▁▁ĠĊ Ã©", "utf-8"),
    ],
)
@pytest.mark.parametrize("plain_rows", [0, 8_000])
def test_text_survives_its_encoding_however_late_it_comes(read, text, encoding, plain_rows):
    content = "prompt,response\n" + "ask,answer\n" * plain_rows + f'ask,"{text}"\n'
    assert read("a.csv", content.encode(encoding)).row(plain_rows)["response"] == text


def test_an_encoding_is_named_unless_it_is_unicode_or_was_given(read, capsys):
    content = "prompt,response\nq,Przesyłka została wysłana\n"
    read("a.csv", content.encode("utf-16"))
    assert read("a.csv", content.encode("cp852"), encoding="cp852").row(0)["response"] == "Przesyłka została wysłana"
    assert not capsys.readouterr().err
    read("a.csv", content.encode("cp1250"))
    assert "read as cp1250" in capsys.readouterr().err
    with pytest.raises(InputError, match="'klingon' is not a text encoding"):
        ColumnSpec.build({"encoding": "klingon"})


def test_cells_stay_exactly_as_typed(read):
    typed = ["NA", "None", "null", "007", "1e3", "", " x ", "1234567890123456789", "'=1"]
    assert read("a.csv", "prompt,response\n" + "".join(f"q,{text}\n" for text in typed)).column("response") == typed


def test_json_keeps_long_integers_and_accepts_the_nan_that_python_writes(read):
    row = read("a.jsonl", f'{{"id": {10**22 + 1}, "label": NaN}}').row(0)
    assert row["id"] == 10**22 + 1 and row["label"] != row["label"]


def test_json_rows_that_straddle_a_read_are_whole(read):
    rows = [{"prompt": "😀" * (index % 50), "x": [True, None, -1.5e10]} for index in range(4_000)]
    assert list(read("a.json", json.dumps(rows)).rows()) == rows


def test_tabs_without_quoting_keep_their_quotation_marks(read):
    table = read("a.tsv", 'prompt\tresponse\nq\t"Hi," she said\nr\t"Bye"\n')
    assert table.column("response") == ['"Hi," she said', '"Bye"']


REFUSED = {
    "broken.jsonl": (LINES * 2405 + '{"prompt": "q"}\n{"prompt": "q, "response": 1}\n' + LINES, "line 4812: not valid"),
    "unclosed.jsonl": ('{"prompt": "q",\n' + LINES, "line 1: not valid JSON.* on line 2"),
    "cut.json": (json.dumps(ROWS)[:-1], "closing ]"),
    "twice.jsonl": ('{"label": 1, "label": 0}', "'label' is given twice"),
    "strings.json": ('["a", "b"]', "item 1: a row must be an object"),
    "deep.jsonl": ('{"a": ' + "[" * 40 + "]" * 40 + "}", "line 1: .*limit of 32 levels"),
    "bottomless.jsonl": ('{"a": ' + "[" * 100_000, "line 1: .*limit of 32 levels"),
    "wide.jsonl": (json.dumps(dict.fromkeys(map(str, range(MAX_COLUMNS + 1)))), "16,384 columns"),
    "ragged.csv": (CSV + "f,g,h\n", "line 5: 3 cells under a header of 2"),
    "unclosed.csv": (CSV + 'f,"g\nh,i\n', "line 5: a cell starts with a quotation mark"),
    "twice.csv": ("prompt,label,label\nq,1,0\n", "more than one column named 'label'"),
    "empty.csv": ("", "has no rows"),
    "header.csv": ("prompt,response\n", "has no rows"),
    "mixed.csv": ((CSV + "q,祝您生日快乐，健康长寿，幸福安康！\n" * 9).encode() + b"q,caf\xe9\n", "Save it as"),
    "cut.jsonl.gz": (gzip.compress(LINES.encode())[:-12], "incomplete gzip"),
    "cut.parquet": (SAVED_FORMS["plain.parquet"][:-9], "cannot be read as Parquet"),
    "cut.xlsx": (SAVED_FORMS["covered.xlsx"][:-99], "cannot be read as an xlsx"),
    "old.xls": (b"\xd0\xcf\x11\xe0 and so on", "Save it as plain .xlsx"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_broken_file_is_refused_with_the_place_and_the_cause(read, name):
    content, message = REFUSED[name]
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(name, content)


@pytest.mark.parametrize(("name", "start"), [("a.jsonl", '{"prompt": "'), ("a.csv", "prompt,response\nq,")])
def test_an_oversized_row_is_refused(read, name, start):
    with pytest.raises(InputError, match="limit of 16 MB"):
        read(name, start + "x" * (MAX_ROW_BYTES + 1))


def test_a_missing_file_or_a_folder_is_named(tmp_path):
    for path in (tmp_path, tmp_path / "absent.csv"):
        with pytest.raises(InputError, match=f"Cannot read {path}"):
            open_table(path, ColumnSpec())


def test_rows_are_named_as_the_user_would_find_them(read):
    assert read("a.csv", "Title\n" + CSV).where(1).endswith("a.csv, line 5")
    assert read("a.xlsx", SAVED_FORMS["covered.xlsx"]).where(1).endswith("a.xlsx, row 5")
    assert open_table(ROWS, ColumnSpec()).where(1) == "the list, position 1"


def test_several_tables_in_a_workbook_need_a_choice(read):
    content = saved(workbook(one=[["prompt", "response"], ["a", "b"]], two=[["prompt", "response"], ["c", "d"]]))
    with pytest.raises(InputError, match=r"'one', 'two'.*--sheet"):
        read("a.xlsx", content)
    assert read("a.xlsx", content, sheet="Two").column("prompt") == ["c"]


def test_a_workbook_reads_as_it_looks(read):
    book = workbook(data=[["prompt", "response"], ["q", "b"], [None, 7], [None, "c"], ["r"]])
    book["data"].merge_cells("A2:A4")
    book["data"]["B3"].number_format = "000"
    table = read("a.xlsx", saved(book))
    assert table.column("prompt") == ["q", "q", "q", "r"]
    assert table.column("response") == ["b", "007", "c", None]


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (0.2, "0%", "20%"),
        (-0.125, "0.0%", "-12.5%"),
        (1234.5, '"$"#,##0.00', "$1,234.50"),
        (-5, '"$"#,##0.00_);[Red]\\("$"#,##0.00\\)', "($5.00)"),
        (12, "#,##0.00\\ [$€-407]", "12.00 €"),
        (5, BUILTIN_FORMATS[44], "$5.00"),
        (3, '0" kg"', "3 kg"),
        (3.1, "0.00", "3.10"),
        (2.5, "0", "3"),
        (1.5, "# ?/?", "1 1/2"),
        (5551234, "000\\-0000", "555-1234"),
        (12345.0, "0.00E+00", "1.23E+04"),
        (42, "@", "42"),
        (date(2024, 5, 20), "yyyy-mm-dd", "2024-05-20"),
    ],
)
def test_the_judge_sees_a_number_as_its_cell_shows_it(read, value, number_format, shown):
    book = workbook(data=[["prompt", "response"], ["q", value]])
    book["data"]["B2"].number_format = number_format
    table = read("a.xlsx", saved(book))
    write_rows("out.xlsx", table.columns, table.rows())
    for source in (table, "out.xlsx"):
        assert [case.response for case in load_cases(source, ColumnSpec())] == [shown]
    assert isinstance(value, date) or load_workbook("out.xlsx").active["B2"].value == value


def test_a_rounded_number_keeps_its_value_in_the_output(read, tmp_path):
    book = workbook(data=[["prompt", "response", "price"], ["q", "a", 3.14159]])
    book["data"]["C2"].number_format = "0.00"
    table = read("a.xlsx", saved(book))
    for name in ("out.jsonl", "out.xlsx", "out.parquet"):
        write_rows(tmp_path / name, table.columns, table.rows())
        assert open_table(tmp_path / name, ColumnSpec()).column("price") == [3.14159]


def test_a_formula_with_no_saved_result_is_refused_where_it_would_be_read(read):
    table = read("a.xlsx", saved(workbook(data=[["prompt", "response", "sum"], ["q", "a", "=1+1"]])))
    assert len(load_cases(table, ColumnSpec())) == 1
    for role in ("prompt", "response", "context", "label"):
        with pytest.raises(InputError, match="cell C2 is a formula with no saved result"):
            load_cases(table, ColumnSpec(column={role: "sum"}))


@pytest.mark.parametrize("name", ["bom.csv", "lines.json", "zipped.csv.gz", "plain.parquet"])
def test_standard_input_takes_any_format(monkeypatch, name):
    content = SAVED_FORMS[name]
    monkeypatch.setattr(
        sys, "stdin", io.TextIOWrapper(io.BytesIO(content.encode() if isinstance(content, str) else content))
    )
    assert list(open_table("-", ColumnSpec()).rows()) == ROWS


def test_a_named_pipe_is_read(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=[CSV], daemon=True).start()
    assert list(open_table(pipe, ColumnSpec()).rows()) == ROWS


def test_a_table_outlives_its_file_and_can_be_read_twice_at_once(read, tmp_path):
    table = read("a.csv", CSV)
    (tmp_path / "a.csv").unlink()
    assert list(zip(table.rows(), table.rows(), strict=True)) == [(row, row) for row in ROWS]


@pytest.mark.skipif(not os.access("/dev/full", os.W_OK), reason="needs a device that is always full")
@pytest.mark.parametrize("copies", [1, 5_000])
def test_a_full_temporary_folder_is_not_blamed_on_the_file(read, monkeypatch, copies):
    monkeypatch.setattr("mootcourt.data.spool.IN_MEMORY_BYTES", 1)
    monkeypatch.setattr("tempfile.TemporaryFile", lambda **_: Path("/dev/full").open("r+b"))  # noqa: SIM115
    with pytest.raises(Stopped, match="Set TMPDIR"):
        read("a.jsonl", LINES * copies).row(0)


def test_the_limit_stops_before_a_later_fault(read):
    assert len(read("a.jsonl", LINES * 2 + "{broken", limit=3)) == 3


def test_a_table_can_be_opened_again_with_a_limit(read):
    assert list(open_table(read("a.csv", CSV), ColumnSpec(limit=1)).rows()) == ROWS[:1]


def test_columns_are_found_in_any_case_and_inside_objects():
    table = open_table([{"Human Label": 1, "meta": {"topic": "x"}}, {"Human Label": 0}], ColumnSpec())
    assert table.column("human_label") == [1, 0]
    assert table.column("meta.topic") == ["x", None]
    with pytest.raises(InputError, match=r"no column 'meta.other'. Its columns are 'Human Label', 'meta'"):
        table.column("meta.other")


def test_a_dataframe_gives_plain_values():
    frame = pd.DataFrame(
        {"id": pd.array([2**62 + 1, None]), "x": [np.array([{"a": np.int64(1)}]), np.nan], 3: [None, 0.5]}
    )
    rows = list(open_table(frame, ColumnSpec()).rows())
    assert json.loads(json.dumps(rows)) == [
        {"id": 2**62 + 1, "x": [{"a": 1}], "3": None},
        {"id": None, "x": None, "3": 0.5},
    ]


def test_a_hugging_face_dataset_is_read_in_its_own_order():
    datasets = pytest.importorskip("datasets")
    dataset = datasets.Dataset.from_list(ROWS).select([1, 0]).with_format("numpy")
    assert list(open_table(dataset, ColumnSpec()).rows()) == ROWS[::-1]
    with pytest.raises(InputError, match=r"one split.*train"):
        open_table(datasets.DatasetDict(train=dataset), ColumnSpec())


def test_text_formats_import_no_heavy_library(tmp_path):
    (tmp_path / "a.csv").write_text(CSV)
    script = """
import sys
from mootcourt.data import cases, write
table = cases.load_cases("a.csv", cases.ColumnSpec()).table
write.write_rows("a.jsonl", table.columns, table.rows(), like=table)
assert not {"pandas", "pyarrow", "openpyxl", "numpy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_the_encoding_option_reaches_a_jobs_other_files_and_spares_unicode_ones(moot, server):
    Path("a.csv").write_bytes("prompt,response\nq,została wysłana\n".encode("cp852"))
    Path("rules.md").write_bytes("- Odpowiedź jest miła.\n".encode("cp852"))
    Path("shots.csv").write_text("prompt,response\nq,żółć\n", "utf-8")
    options = ["--judge", "rules.md", "--exemplars", "shots.csv", "--method", "single", "--out", "out.csv"]
    assert "not Unicode" not in moot("label", "a.csv", "--encoding", "cp852", *options)
    assert all(text in prompt_of(server.requests[-1]) for text in ("została wysłana", "Odpowiedź jest miła.", "żółć"))
