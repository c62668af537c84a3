"""Files as people really save them give the clean file's result, or a message with the cause."""

import csv
import io
import json

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from inductdb import store
from inductdb.store import limits
from inductdb.store.errors import InputError
from inductdb.store.formats.numbers import BadNumber, parse_numbers
from inductdb.store.formats.reader import read_table
from inductdb.store.language.names import Unmatched, Vocabulary, fold

from .helpers import arguments, count

FILES = {
    "norms": [["item", "is sweet", "is café food"], ["crème brûlée", 3.5, 1.25], ["NA", 0, 2]],
    "categories": [
        ["item", "category", "typicality"],
        ["crème brûlée", "dessert", 6.5],
        ["null", "word", 1],
    ],
    "arguments": [
        ["id", "premise 1", "premise 2", "conclusion", "rating"],
        ["a1", "crème brûlée", "NA", "null", 7.5],
        ["a2", "=1+1", "", "nan", 2],
    ],
    "responses": [["participant", "id", "value"], ["zoë", "a1", 1.5], ["p2", "a2", 40]],
}
VIEWS = {
    "norms": "SELECT item, feature, value FROM item_features ORDER BY 1, 2",
    "categories": "SELECT item, category, typicality FROM categories ORDER BY 1",
    "arguments": "SELECT premises, conclusion, human FROM stimuli ORDER BY position",
    "responses": "SELECT position, value FROM responses ORDER BY 1",
}
EXPECTED = {
    "norms": [
        ("crème brûlée", "is café food", 1.25),
        ("crème brûlée", "is sweet", 3.5),
        ("na", "is café food", 2),
        ("na", "is sweet", 0),
    ],
    "categories": [("crème brûlée", "dessert", 6.5), ("null", "word", 1)],
    "arguments": [("crème brûlée, na", "null", 7.5), ("=1+1", "nan", 2)],
    "responses": [(0, 1.5), (1, 40)],
}


def as_csv(rows, encoding="utf-8", **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return "csv", text.getvalue().encode(encoding)


def as_xlsx(rows):
    import xlsxwriter

    with xlsxwriter.Workbook(data := io.BytesIO(), {"strings_to_formulas": False}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    return "xlsx", data.getvalue()


def records(rows):
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


def decimal_commas(rows):
    return [[str(c).replace(".", ",") for c in row] for row in rows]


VARIANTS = {
    "clean": as_csv,
    "semicolons": lambda rows: as_csv(decimal_commas(rows), delimiter=";"),
    "quoted commas": lambda rows: as_csv(decimal_commas(rows)),
    "tabs in utf-16": lambda rows: as_csv(rows, "utf-16", delimiter="\t"),
    "windows-1252": lambda rows: as_csv(rows, "cp1252"),
    "bom": lambda rows: as_csv(rows, "utf-8-sig"),
    "title": lambda rows: as_csv([["Study 1, March"], [], *rows]),
    "blank rows": lambda rows: as_csv([rows[0], [], rows[1], [""] * 3, rows[2], []]),
    "upper case": lambda rows: as_csv([[str(c).upper() for c in row] for row in rows]),
    "index column": lambda rows: as_csv([[n - 1 if n else "", *row] for n, row in enumerate(rows)]),
    "padding": lambda rows: as_csv([[f" {c} " for c in row] + [""] for row in rows]),
    "xlsx": as_xlsx,
    "xlsx with a title": lambda rows: as_xlsx([["Study 1"], [], *rows]),
    "json": lambda rows: ("json", json.dumps(records(rows)).encode()),
    "json lines": lambda rows: ("jsonl", "\n".join(map(json.dumps, records(rows))).encode()),
    "parquet": lambda rows: ("parquet", pd.DataFrame(records(rows)).to_parquet()),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_importer_reads_every_variant(db, tmp_path, variant):
    for kind, rows in FILES.items():
        suffix, data = VARIANTS[variant](rows)
        (path := tmp_path / f"{kind}.{suffix}").write_bytes(data)
        getattr(store, f"import_{kind}")(db, path, "study")
        assert db.rows(VIEWS[kind]) == EXPECTED[kind]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_odd_names_survive_export_and_import_as_text(db, tmp_path, suffix):
    names = ["NA", "null", "crème brûlée", "=1+1", "@sum(a1)", "{=1}", "-x", "'); drop table x; --"]
    store.import_arguments(db, pd.DataFrame({"premise 1": names, "conclusion": names}), "odd")
    store.export(db, "arguments", "odd", out := tmp_path / f"odd.{suffix}")
    assert not store.import_arguments(db, out, "odd").changed
    assert db.column("SELECT conclusion FROM stimuli ORDER BY position") == [
        n.lower() for n in names
    ]
    if suffix == "csv":
        assert '"\'=1+1"' in out.read_text()
    if suffix == "xlsx":
        import openpyxl

        cells = openpyxl.load_workbook(out).active["B"]
        assert {cell.data_type for cell in cells} == {"s"}


@pytest.mark.parametrize(
    ("kind", "content", "message"),
    [
        ("norms", "", "is empty"),
        ("norms", "item,a\n", "header but no rows"),
        (
            "norms",
            "item,a,b\nrobin,1,2\n\ncrow,1,lots\n",
            "row 4, column 'b': 'lots' is not a number",
        ),
        ("norms", "item,a\nrobin,inf\n", "is not a number"),
        ("norms", "item,a\nRobin,1\nrobin,2\n", "row 3.*already has a row"),
        ("norms", "item,a,A\nrobin,1,2\n", "two columns named"),
        ("norms", "robin,1,0\ncrow,1,1\n", "numbers for a header"),
        ("norms", "item,a\nrobin,0\n", "scale is 0"),
        ("norms", 'item,a\nrobin,"1,234"\n', "thousands separator"),
        ("norms", "item,feature,count\nrobin,flies,3\n", "Name it with --value"),
        ("norms", "item,feature,value\na,f,1\na,f,2\n", "row 3.*another value"),
        ("categories", "item\nrobin\n", "no column 'category'"),
        ("categories", "item,category\na,b\nb,a\n", "inside itself"),
        ("categories", "item,wide,narrow\na,animal,bird\nb,animal,fish\n", "narrowest level first"),
        ("similarities", "a,b,0.5\na,c,0.2\n", "item 1, item 2, value"),
        ("similarities", ",a,b\na,0,3\nb,3,0\n", "distances"),
        ("arguments", "premises,result\nrobin,crow\n", "no column 'conclusion'"),
        ("arguments", "premises,conclusion\nrobin,crow\nrobin,\n", "row 3, column 'conclusion'"),
        ("arguments", "premises,conclusion\n,crow\n", "no premise"),
        ("arguments", "premises,conclusion\nrobin,crow,raven\n", "row 2.*no header"),
        ("arguments", 'premises,conclusion\n"robin,crow\nowl,hawk\n', "never closed"),
        ("arguments", "id,premises,conclusion\n1,a,b\n1,a,c\n", "row 3.*earlier row"),
        ("arguments", f"premises,conclusion\na,{'b' * 201}\n", "over 200 characters"),
        ("arguments", f"premises,conclusion\n{'a;' * 101},b\n", "at most 100 premises"),
        ("arguments", "premises,conclusion\na\0,b\n", "not text"),
    ],
)
def test_bad_input_names_its_cause_and_stores_nothing(db, file, kind, content, message):
    with pytest.raises(InputError, match=message):
        getattr(store, f"import_{kind}")(db, file(content), "bad")
    assert count(db, "store.entries") == count(db, "store.arguments") == 0


def test_a_file_past_the_limit_is_refused_unread(db, tmp_path):
    with (path := tmp_path / "huge.csv").open("wb") as huge:
        huge.truncate(limits.FILE_BYTES + 1)
    with pytest.raises(InputError, match="over the limit"):
        store.import_arguments(db, path, "huge")


def test_a_workbook_with_two_likely_sheets_asks_which(db, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "two.xlsx") as book:
        arguments("a -> b").to_excel(book, sheet_name="pilot")
        arguments("c -> d").to_excel(book, sheet_name="main")
    with pytest.raises(InputError, match="pilot, main"):
        store.import_arguments(db, path, "study")
    store.import_arguments(db, path, "study", sheet="main")
    assert db.column("SELECT conclusion FROM stimuli") == ["d"]


@given(st.lists(st.floats(-1e9, 1e9), min_size=1), st.booleans())
def test_numbers_read_back_with_either_decimal_mark(values, commas):
    texts = [repr(value).replace(".", "," if commas else ".") for value in values]
    assert parse_numbers(pa.array(texts), commas).tolist() == values


def test_decimal_marks_are_told_from_thousands_by_the_rest_of_the_column():
    assert parse_numbers(pa.array(["1,234", "0,5"]), False).tolist() == [1.234, 0.5]
    with pytest.raises(BadNumber):
        parse_numbers(pa.array(["1.234", "0,5"]), True)


@given(
    cells=st.lists(st.text('abé ,;"\t|', min_size=1).map(lambda s: f"x{s}x"), min_size=1),
    delimiter=st.sampled_from(",;\t"),
)
def test_any_quoted_text_reads_back(tmp_path, cells, delimiter):
    rows = [["item", "category"], *([cell, cell] for cell in cells)]
    (path := tmp_path / "any.csv").write_bytes(as_csv(rows, delimiter=delimiter)[1])
    assert read_table(path, "item").text(1).tolist() == cells


@given(st.text())
def test_folding_is_stable_and_leaves_no_separator(name):
    assert fold(fold(name)) == fold(name) == fold(f" {name.replace(' ', '_')} ")
    assert not {"\t", "\n"} & set(fold(name))


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *[("crows", "crow"), ("scales", "scales"), ("glass", "glass"), ("glasses", "glass")],
        *[
            ("geese", "goose"),
            ("wolves", "wolf"),
            ("wood lice", "wood louse"),
            ("all birds", "bird"),
        ],
        *[("fleas", "flee"), ("seals", "seal (animal)"), ("tool", "tools")],
    ],
)
def test_a_name_finds_its_item(typed, meant):
    items = [
        "crow",
        "scale",
        "scales",
        "glass",
        "goose",
        "wolf",
        "wood louse",
        "flee",
        "seal (animal)",
    ]
    assert Vocabulary(items, {"flea": "flee"}, ["bird", "tools"]).match(typed) == meant


def test_a_name_with_two_senses_lists_both():
    with pytest.raises(Unmatched, match=r"bat \(animal\), bat \(sporting\)"):
        Vocabulary(["bat (animal)", "bat (sporting)"]).match("bat")


def test_bookkeeping_in_norms_does_not_set_the_scale(db, file):
    sheet = "No,item,flies,moos,Total,notes\n1,robin,1,1,2,ok\n2,cow,0,1,1,\n,Total,1,2,3,\n"
    summary = store.import_norms(db, file(sheet), "n")
    assert summary.stored == {"items": 2, "features": 2}
    assert "The scale is 1," in str(summary) and "No, Total, notes" in str(summary)


def test_hand_made_argument_sheets(db, file):
    sheet = "premise,premise 2,conclusion,conclusion 1,conclusion 2\na,b,c,,\na,-,,d,e\n"
    store.import_arguments(db, file(sheet), "s")
    query = "SELECT premises, conclusion FROM stimuli ORDER BY position"
    assert db.rows(query) == [("a, b", "c"), ("a | a", "d | e")]
