import gzip
import io
import pickle
import sys
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from polycast.core.errors import DataError
from polycast.data.read import read

FRAME = pd.DataFrame(
    {"date": pd.date_range("2024-01-20", periods=15), "Größe": np.arange(15) * 1.25 - 3, "b": np.arange(15) ** 2}
)
TEXT = FRAME.to_csv(index=False, lineterminator="\n")
HEADER, BODY = TEXT.split("\n", 1)
EXPECTED = read(FRAME).panel.fingerprint()


def zipped(**members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def workbook(**sheets):
    packed = io.BytesIO()
    with pd.ExcelWriter(packed, engine="xlsxwriter") as book:
        for name, frame in sheets.items():
            frame.to_excel(book, sheet_name=name, index=False, startrow=2, startcol=1)
    return packed.getvalue()


SAME_TABLE = {
    "tabs": TEXT.replace(",", "\t"),
    "bars": TEXT.replace(",", "|"),
    "semicolons and decimal commas": TEXT.replace(",", ";").replace(".", ","),
    "spaces after commas": TEXT.replace(",", ", "),
    "quoted": FRAME.to_csv(index=False, quoting=1),
    "quoted after spaces": FRAME.to_csv(index=False, quoting=1).replace(",", ", "),
    "old Mac line ends": TEXT.replace("\n", "\r"),
    "blank lines": TEXT.replace("\n", "\n\n"),
    "trailing separators": TEXT.replace("\n", ",,\n") + ",,,,\n",
    "pandas index": FRAME.to_csv(),
    "titles": f"Sales, by day\n\nExported,2024-03-01\n{TEXT}",
    "comments": f"# one, two, three, four\n# five\n{TEXT}",
    "groups over names": f",Values,\n{TEXT}",
    "units": f"{HEADER}\n,cm,kg\n{BODY}",
    "total and footnote": f"{TEXT}Total,86.25,1015\n\nSource: us, them, others, more\n",
    "byte-order mark": TEXT.encode("utf-8-sig"),
    "UTF-16": TEXT.encode("utf-16"),
    "UTF-16 unmarked": TEXT.encode("utf-16-le"),
    "Latin-1": TEXT.encode("latin-1"),
    "gzip": gzip.compress(TEXT.encode()),
    "zip": zipped(table=TEXT, README="words"),
    "Parquet": FRAME.to_parquet(),
    "Parquet with periods": FRAME.set_index("date").to_period("D").to_parquet(),
    "workbook": workbook(About=pd.DataFrame({"words": ["only"]}), Data=FRAME),
    "JSON lines": FRAME.to_json(orient="records", lines=True, date_format="iso"),
    "JSON records": FRAME.to_json(orient="records", date_format="iso"),
    "JSON split": FRAME.to_json(orient="split", date_format="iso"),
    "JSON wrapped": f'{{"ok": true, "rows": {FRAME.to_json(orient="records", date_format="iso")}}}',
    "TFB": FRAME.melt("date", var_name="cols", value_name="data")[["date", "data", "cols"]].to_csv(index=False),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_one_table_in_many_forms(read_text, form):
    assert read_text(SAME_TABLE[form]).panel.fingerprint() == EXPECTED


@pytest.mark.parametrize(
    "table",
    [
        FRAME.set_index("date"),
        FRAME.set_index("date").rename_axis(None).to_period("D"),
        FRAME.astype({"date": str, "b": object}),
        FRAME.convert_dtypes(),
        FRAME.assign(date=FRAME.date.dt.date, b=FRAME.b.astype("category")),
        FRAME.assign(odd=pd.Series(["\udc80"] * 15, dtype=object), lists=[[1]] * 15).set_axis(np.arange(15) / 2),
        pa.table(FRAME),
        pl.from_pandas(FRAME).with_columns(pl.col("date").cast(pl.Date), note=pl.lit("x").cast(pl.Categorical)),
        pl.from_pandas(FRAME).with_columns(pl.col("date").cast(pl.Date).cast(pl.String)).lazy(),
    ],
)
def test_tables_in_memory(table):
    dataset = read(table)
    assert (dataset.panel.fingerprint(), dataset.name) == (EXPECTED, "table")


def test_arrays():
    values = np.arange(12.0).reshape(4, 3) ** 2
    panel = read(values).panel
    assert (panel.schema.targets, panel.values.tolist()) == (("0", "1", "2"), values.T.tolist())
    assert read(values[:, 0]).panel.schema.targets == ("value",)


def test_reading_leaves_the_table_unchanged():
    frame = FRAME.assign(b=[-9999.0, *range(14)])
    assert np.isnan(read(frame).panel.values[1, 0])
    assert frame.b[0] == -9999


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(TEXT.encode()))))
    assert read("-").panel.fingerprint() == EXPECTED


def test_the_name_is_the_stem(read_text):
    assert read_text(SAME_TABLE["gzip"], "GLB.Ts.CSV.gz").name == "GLB.Ts"


def test_the_demo_is_always_the_same():
    panel = read("demo").panel
    assert (panel.values.shape, panel.schema.season) == ((5, 1680), 24)
    assert panel.fingerprint() == read("demo").panel.fingerprint()


def test_columns_lined_up_with_spaces(read_text):
    assert read_text(FRAME.to_string(index=False), "a.txt").panel.fingerprint() == EXPECTED


def test_a_very_wide_file_with_semicolons(read_text):
    values = np.random.default_rng(0).normal(size=(5, 500))
    panel = read_text(pd.DataFrame(values).to_csv(sep=";", decimal=",")).panel
    assert (panel.values == values.T).all()


def test_a_line_break_in_a_late_cell_loses_no_row(read_text):
    rows = [f'{step},"{"plain" if step < 300 else "two" + chr(10) + "lines"}",1' for step in range(150_000)]
    assert (read_text(["step,remark,y", *rows]).panel.values == np.ones(150_000)).all()


def test_no_header(read_text):
    panel = read_text(BODY).panel
    assert (panel.schema.targets, len(panel.times)) == (("column_2", "column_3"), 15)
    assert np.isnan(read_text("4\n\n6\n\n").panel.values).tolist() == [[False, True, False]]


@pytest.mark.parametrize("names", ["773869,767541", "0,1", "2001,2002"])
def test_columns_named_by_numbers(read_text, names):
    assert read_text(f"date,{names}\n{BODY}").panel.schema.targets == tuple(names.split(","))


def test_overrides_for_the_form_of_a_file(read_text):
    assert read_text("7 9\n1 2\n3 4\n", separator=" ", header=1).panel.schema.targets == ("7", "9")
    assert read_text("step,šum\n1,2\n2,3\n".encode("iso8859_2"), encoding="iso8859_2").options.target == ("šum",)
    assert read_text(workbook(A=FRAME, B=FRAME[:5]), sheet="B").panel.values.shape == (2, 5)
    assert read_text(zipped(a=TEXT, b=BODY), sheet="a").panel.fingerprint() == EXPECTED


def test_a_total_is_left_out_where_rows_have_no_times(read_text):
    assert read_text(["name,y", "a,1", "b,2", "c,4", "Total,7"]).panel.values.tolist() == [[1, 2, 4]]


def test_years_as_columns(read_text):
    table = ["Source,Bank", "", "Name,Code,Unit,2001,2002,2003", "Aruba,ABW,kg,1,2,3", "Chad,TCD,kg,4,,6"]
    panel = read_text(table).panel
    assert (panel.schema.targets, panel.schema.step.freq) == (("ABW", "TCD"), "YS")
    np.testing.assert_array_equal(panel.values, [[1, 2, 3], [4, np.nan, 6]])
    assert read_text(table, id="Name").panel.ids.tolist() == ["Aruba", "Chad"]


def test_numbered_steps_as_columns(read_text):
    panel = read_text(["item,d_1,d_2,d_3", "a,1,2,3", "b,4,5,6"], layout="across").panel
    assert (panel.schema.targets, panel.times.tolist()) == (("a", "b"), [1, 2, 3])


def test_months_as_columns(read_text):
    names = ",".join(pd.date_range("2000", periods=12, freq="MS").strftime("%b"))
    rows = ["2000," + ",".join(map(str, range(12))) + ",5.5", "2001,12,13" + ",***" * 11]
    panel = read_text(["Means", f"Year,{names},J-D", *rows]).panel
    assert (panel.schema.step.freq, panel.values.tolist()) == ("MS", [list(range(14))])


def test_stacked_variables(read_with):
    assert read_with(FRAME.melt("date"), layout="stacked").panel.fingerprint() == EXPECTED
    assert read_with(FRAME.melt("date")).panel.ids.tolist() == ["Größe", "b"]


TSF = "# about\n@relation r\n@attribute series_name string\n@attribute start date\n@frequency monthly\n@data\n"


def test_tsf(read_text):
    shared = read_text(f"{TSF}A:2020-01-01 00-00-00:1,?,3\nB:2020-01-01 00-00-00:4,5,6\n", "a.tsf").panel
    assert (shared.schema.targets, shared.schema.step.freq) == (("A", "B"), "MS")
    np.testing.assert_array_equal(shared.values, [[1, np.nan, 3], [4, 5, 6]])
    ragged = read_text(f"{TSF}A:2020-01-01 00-00-00:1,2,3\nB:1990-06-01 00-00-00:4,5\n", "a.tsf").panel
    assert (ragged.ids.tolist(), ragged.times[-1]) == (["A", "B"], np.datetime64("1990-07-01"))
    undated = read_text("@attribute name string\n@data\nA:1,2,3\nB:4,5\n", "a.tsf").panel
    assert undated.times.tolist() == [0, 1, 2, 0, 1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("\n \n", "empty"),
        (HEADER, "no rows"),
        ("name\nAda\nBob\n", "No column holds numbers"),
        ("<!DOCTYPE html><html></html>", "web page"),
        (pickle.dumps(FRAME), "pickle"),
        (bytes(range(256)) * 9, "neither text nor"),
        (SAME_TABLE["gzip"][:-20], "damaged or cut short"),
        (SAME_TABLE["Parquet"][:-20], "damaged or cut short"),
        (SAME_TABLE["workbook"][:-200], "damaged or cut short"),
        (zipped(a=TEXT, b=TEXT), "a, b. Choose a file with --sheet"),
        ('{"a": 1}\n{"a": ', "not valid JSON"),
        ('{"a": 1}\nnull\n', "some are not"),
        (FRAME.assign(c="xyz").to_parquet(compression=None).replace(b"xyz", b"\x86yz"), "damaged"),
        (TEXT.replace("-1.75", "1,000.5"), "Line 3 has 4 cells"),
        ("y\n1,5\n2,5\n3,5\n", "--separator"),
        (TEXT.replace("\n", ",ok\n").replace("4,ok", '4,"ok', 1), "Line 4 .*quotation"),
        (f"{TSF}A:1,2\n", "Line 7 should have 2 attributes"),
        (f"{TSF}A:2020-01-01 00-00-00:1,x\n", "Row 7 .*'x'"),
        (f"{TSF}A:never:1,2\n", "Row 7 .*not a time"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 24 else "",
)
def test_what_cannot_be_read_says_why(read_text, content, message):
    with pytest.raises(DataError, match=f"table.csv: .*{message}"):
        read_text(content)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("absent.csv", "No such file"),
        (".", "directory"),
        (3, "Cannot read"),
        ([{"a": 1}, None], "not a table"),
        (np.zeros((2, 2, 2)), "not a table"),
    ],
)
def test_what_is_no_source_says_why(source, message):
    with pytest.raises(DataError, match=message):
        read(source)
