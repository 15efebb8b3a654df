"""One log, saved in every way, reads the same."""

import csv
import gzip
import hashlib
import io
import json
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import example, given
from hypothesis import strategies as st

from emmy._base.errors import InputError
from emmy._formats import delimited
from emmy._formats.remarks import Remarks
from emmy._formats.text import read_text
from emmy._logs.read import read

NAMES = ["round", "agent", "action"]
ROWS = [(1, "Zoë", 1), (1, "b", 2), (2, "Zoë", None), (2, "b", 1)]
MOVES = [(0, 0, "Zoë", "1"), (0, 0, "b", "2"), (0, 1, "Zoë", None), (0, 1, "b", "1")]
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
CSV = "round,agent,action\n1,Zoë,1\n1,b,2\n2,Zoë,\n2,b,1\n"
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


@pytest.fixture
def save(tmp_path):
    def save(content, name="log.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def moves(source, **options):
    log = read(source, **options)
    assert log.provenance.notices == ()
    return log.to_frame().rows()


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        *(CSV.replace(",", separator) for separator in (";", "\t", "|", ", ")),
        *(CSV.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        *(CSV.replace("\n", ending) for ending in ("\r\n", "\r", "\n\n", ",,\n", "  \n", "\n,,\n")),
        CSV.rstrip(),
        CSV.replace("Zoë", '"Zoë" '),
        CSV.replace("Zoë", "Zoe\u0308"),
        CSV.replace("round,agent,action", " Round ,AGENT,Action"),
        "sep=:\n" + CSV.replace(",", ":"),
        "Moves by round and agent\n\n" + CSV,
        'Game 5" board,,\nExported,2024-01-01,by me\n' + CSV,
        "# a comment\n"
        + CSV.replace("2,b", "# another, in the middle\nround,agent,action\n---,---,---\n2,b"),
        f"```csv\n{CSV}```\n",
        pd.DataFrame(RECORDS).to_csv(),
        'round  agent action\n1 Zoë  1\n 1 b 2 \n2 Zoë ""\n2 b 1\n',
        LINES,
    ],
)
def test_text_as_people_save_it(save, content):
    assert moves(save(content)) == MOVES


@example("Ã© n📅 n🕘 charset=windows-1252")
@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\r\ufeff")))
def test_utf8_is_never_taken_for_another_encoding(tmp_path_factory, text):
    (path := tmp_path_factory.getbasetemp() / "text").write_bytes(f"{text}.".encode())
    assert read_text(path, Remarks()) == f"{text}."


@pytest.mark.parametrize(
    "content",
    [
        LINES,
        "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
        json.dumps(RECORDS, indent=2),
        json.dumps({"tags": ["x"], "moves": RECORDS}),
        *(pd.DataFrame(RECORDS).to_json(orient=orient) for orient in ("columns", "index", "split", "table")),
        json.dumps(pl.DataFrame(RECORDS).to_dict(as_series=False)),
        LINES.replace(', "action": null', "").replace('"action": 2', '"action": "2"'),
    ],
)
def test_json_in_its_usual_shapes(save, content):
    assert moves(save(content, "log.json")) == MOVES


def test_nested_keys_are_joined_with_dots():
    records = [{"round": step, "who": {"name": agent, "did": {"id": action}}} for step, agent, action in ROWS]
    assert moves(records, agent="who.name", action="who.did.id") == MOVES


@pytest.mark.parametrize(
    "table",
    [
        RECORDS,
        pl.DataFrame(RECORDS),
        pl.LazyFrame(RECORDS).cast({"agent": pl.Categorical, "action": pl.Float32}),
        pd.DataFrame(RECORDS),
        pd.DataFrame(RECORDS).astype({"agent": "category", "action": "Int64"}),
        pd.DataFrame(RECORDS).set_index(["round", "agent"]),
        pd.DataFrame(RECORDS).assign(round=pd.to_datetime([1, 1, 2, 2], unit="D", utc=True)),
        {name: np.array(column) for name, column in zip(NAMES, zip(*ROWS, strict=True), strict=True)},
    ],
)
def test_tables_in_memory(table):
    assert moves(table) == MOVES


def test_pandas_columns_need_not_be_named_by_strings():
    assert moves(pd.DataFrame(ROWS), step=0, agent=1, action=2) == MOVES


def test_parquet(tmp_path):
    path = tmp_path / "log[1].parquet"
    pl.DataFrame(RECORDS).with_columns(extra=pl.struct("round")).write_parquet(path)
    assert moves(path) == MOVES


def test_excel_finds_the_sheet_and_the_header(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "log.xlsx") as book:
        book.add_worksheet("About").write(0, 0, "Notes")
        sheet = book.add_worksheet("Moves")
        sheet.write(1, 1, "A title")
        for number, row in enumerate([NAMES, *ROWS], 3):
            sheet.write_row(number, 1, row)
    assert moves(tmp_path / "log.xlsx") == MOVES
    with pytest.raises(InputError, match=r"log\.xlsx, row 5"):
        read(tmp_path / "log.xlsx").numbers("agent")


def test_excel_names_its_extra(save, monkeypatch):
    monkeypatch.setitem(sys.modules, "fastexcel", None)
    with pytest.raises(InputError, match=r'pip install ".\[excel\]"'):
        read(save("", "log.xlsx"))


def test_a_row_with_a_time_is_no_header_whatever_words_it_holds(save):
    log = read(save("when,by,did\n2024-03-01T12:00:00Z,agent,tool\n"), agent="by", action="did", step="when")
    assert log.agents == ("agent",)
    assert read(save("name,at,kind,y\nmodel,2024-03-01T12:00:00Z,tool,x\n"), action="y").agents == ("model",)


def test_a_file_with_no_header(save):
    assert moves(save(CSV.partition("\n")[2]), columns="round, agent, action") == MOVES
    with pytest.raises(InputError, match="--columns"):
        read(save(CSV.partition("\n")[2]))
    for columns in (NAMES[:2], [*NAMES, "more"]):
        with pytest.raises(InputError, match="--columns"):
            read(save(CSV.partition("\n")[2]), columns=columns)


def test_a_folder_of_mixed_formats(save, tmp_path):
    first = save(CSV.replace("action", "Action"), "run2.csv")
    save(LINES, "run10.jsonl")
    save("MIT", "LICENSE.txt")
    log = read(tmp_path)
    assert log.column("@file").to_list() == ["run2"] * 4 + ["run10"] * 4
    assert log.to_frame().rows() == MOVES + [(1, *move[1:]) for move in MOVES]
    assert (str(first), hashlib.sha256(first.read_bytes()).hexdigest()) in log.provenance.inputs
    assert any("LICENSE" in sentence for sentence in log.provenance.assumed)


def test_files_of_one_name_stay_apart(save):
    log = read([save(CSV, "a/log.csv"), save(CSV, "b/log.csv")])
    assert sorted(set(log.column("@file"))) == ["a/log", "b/log"]


def test_each_file_as_an_agent(save):
    log = read([save("action\nC\nD\n", "a.csv"), save("action\nD\nD\n", "b.csv")], agent="@file")
    assert log.to_frame().rows() == [(0, 0, "a", "C"), (0, 0, "b", "D"), (0, 1, "a", "D"), (0, 1, "b", "D")]


def test_a_blank_line_in_a_file_of_one_column_keeps_its_place(save):
    log = read([save("action\nC\n\nD\n\n", "a.csv"), save("action\nD\nD\nC\n", "b.csv")], agent="@file")
    assert log.to_frame()["action"].to_list() == ["C", "D", None, "D", "D", "C"]


def test_a_step_of_missing_moves_is_not_a_blank_row(save):
    log = read(save("x,y\nC,D\n,\n\nD,D\n"), action=["x", "y"])
    assert (log.rows, log.missing) == (3, 2)


def test_moves_that_spell_the_header_are_moves(save):
    assert read(save("x,y\nx,y\ny,x\n"), action=["x", "y"]).rows == 2


def test_files_that_reuse_episode_names(save):
    paths = [save("game,round,agent,action\n" + "0,1,a,C\n0,2,a,D\n", name) for name in ("x.csv", "y.csv")]
    assert read(paths).episodes == 2
    with pytest.raises(InputError, match="--episode @file --episode game"):
        read(paths, episode="game")
    with pytest.raises(InputError, match="given twice"):
        read(paths * 2)


@pytest.mark.parametrize("note", ["plain", '"quoted"'])
def test_line_numbers_survive_batches(save, monkeypatch, note):
    monkeypatch.setattr(delimited, "_CHUNK", 600)
    monkeypatch.setattr(delimited, "_SHORT", 300)
    rows = "".join(f"{step},a,C,{note}\n\n" for step in [*range(100), 7])
    with pytest.raises(InputError, match=r"line 203: agent.*line 17\)"):
        read(save("Title\nround,agent,action,note\n" + rows))


def test_a_row_that_ends_early_is_counted(save):
    log = read(save(CSV + "3,b"))
    assert (log.missing, log.provenance.notices[0].code) == (2, "short-rows")


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "log.csv", "is empty"),
        ("agent,action,action\na,C,D\n", "log.csv", 'two columns are named "action"'),
        ("round,agent,action\n", "log.csv", "no rows"),
        (",,\n,,\n", "log.csv", "no rows"),
        (CSV + "3,b,1,5\n", "log.csv", "line 6: has more cells"),
        (CSV + '3,"b\nb",1\n3,b,1,5\n', "log.csv", "line 8: has more cells"),
        (CSV + '3,"b,1\n4,b,1\n', "log.csv", "line 6: a quote"),
        (gzip.compress(CSV.encode(), mtime=0), "log.csv.gz", "Unpack"),
        (LINES + '{"round": 3, "ag', "log.jsonl", "line 5: is not valid JSON"),
        ('{"round": 3\n' + LINES, "log.jsonl", "line 1: is not valid JSON"),
        (LINES + "[1]\n", "log.jsonl", "line 5: is not an object"),
        ('[\n{"a": 1},\n{"a" 2}]', "log.json", "line 3"),
        ("7", "log.json", "holds no table"),
        (CSV, "log.parquet", "Parquet"),
        (CSV, "log.xlsx", "workbook"),
    ],
)
def test_a_broken_file_is_named_with_the_place(save, content, name, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(save(content, name))


def test_nothing_to_read(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv: cannot be read"):
        read(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="holds no file"):
        read(tmp_path)


def test_cells_of_several_lines_survive_chunks_as_the_csv_module_wrote_them(save, monkeypatch):
    monkeypatch.setattr(delimited, "_CHUNK", 600)
    monkeypatch.setattr(delimited, "_SHORT", 300)
    actions = ['a,"b"\n\n,c', "x", '"', "a\nb"] * 30
    csv.writer(text := io.StringIO()).writerows([NAMES, *((at, "a", one) for at, one in enumerate(actions))])
    assert read(save(text.getvalue())).to_frame()["action"].to_list() == actions


@pytest.mark.parametrize("gap", [2, 500])
def test_a_cell_far_beyond_the_columns_is_not_dropped(save, gap):
    rows = "".join(f"{step},a,C\n" for step in range(300))
    with pytest.raises(InputError, match="line 302: has more cells"):
        read(save(f"round,agent,action\n{rows}300,a,C{',' * gap}x\n"))


@given(
    st.lists(st.lists(st.text('a ,;"\n\0é', max_size=3), min_size=1, max_size=5), min_size=1, max_size=6),
    st.sampled_from(",;\t "),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_short_and_long_texts_are_split_into_the_cells_that_were_written(rows, separator, quoting):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting, lineterminator="\n").writerows(rows)
    written = [(*row, None, None, None)[:4] for row in [*rows, [""]]]
    for split in (delimited._few_cells, delimited._cells):
        assert split(text.getvalue() + "\n", separator, 3).rows() == written
