import contextlib

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from polycast.core.errors import PolycastError
from polycast.data.read import read
from polycast.data.write import WRITERS, write_table

quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)

PIECES = [*'0123456789-/.:, ;\t\n"TZ+Qwé٣', "2024", "01", "13", "Jan", "pm", "1e309", "9999", "date", "NA", "@data"]
noise = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)


@st.composite
def tables(draw):
    freq = draw(st.sampled_from(["s", "15min", "h", "D", "B", "W-WED", "MS", "ME", "QS", "YS"]))
    start = draw(st.dates(pd.Timestamp("1950").date(), pd.Timestamp("2050").date()))
    ids = draw(st.sampled_from([[None], [3, 11], ["=a", "b c", "007"]]))
    names = draw(st.lists(st.sampled_from(["y", "=x", "Größe, m", "12", 'a"b']), min_size=1, unique=True))
    times = pd.date_range(start, periods=draw(st.integers(8, 20)), freq=freq)
    frame = pd.DataFrame({"id": np.repeat(ids, len(times)), "time": np.tile(times, len(ids))})
    random = np.random.default_rng(draw(st.integers(0, 99)))
    for name in names:
        values = random.normal(size=len(frame)) * 10.0 ** draw(st.integers(-9, 12))
        frame[name] = [np.nan if random.random() < 0.1 else float(f"{value:.12g}") for value in values]
    return frame.dropna(axis=1, how="all")


@st.composite
def damaged(draw, text):
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(text)))
        text = text[:start] + draw(noise) + text[start + draw(st.integers(0, 12)) :]
    return text


def assert_read_or_refused(source):
    with contextlib.suppress(PolycastError):
        panel = read(source).panel
        assert panel.values.shape == (len(panel.schema.columns), len(panel.times))
        assert (np.diff(panel.schema.step.number(panel.times[: panel.ends[0]])) == 1).all()


@quick
@given(tables(), st.sampled_from(list(WRITERS)))
def test_a_table_reads_the_same_from_every_format(tmp_path_factory, frame, ending):
    path = tmp_path_factory.getbasetemp() / f"round{ending}"
    write_table(frame, path)
    direct = read(frame)
    np.testing.assert_array_equal(direct.panel.values, frame.drop(columns=["id", "time"], errors="ignore").T)
    assert read(path).panel.fingerprint() == direct.panel.fingerprint()
    assert read(path, direct.options).panel.fingerprint() == direct.panel.fingerprint()


@quick
@given(st.lists(noise | damaged("31/01/2024 10:00 pm") | damaged("2024-01-31T10:00+01:00"), min_size=1, max_size=4))
def test_any_times_are_read_or_refused(cells):
    assert_read_or_refused(pd.DataFrame({"date": cells, "y": 1.0}))


@quick
@given(
    damaged("@attribute name string\n@attribute at date\n@frequency daily\n@data\nA:2020-01-01 00-00-00:1,2,3\n")
    | damaged("date,id,y\n2024-01-01,a,1.5\n2024-01-02,a,2\n2024-01-01,b,3\n2024-01-02,b,4\n")
)
def test_any_damaged_file_is_read_or_refused(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / ("damaged.tsf" if "@" in text else "damaged.csv")
    path.write_text(text, encoding="utf-8")
    assert_read_or_refused(path)
