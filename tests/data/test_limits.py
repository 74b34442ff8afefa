import gzip
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

from polycast.core import limits
from polycast.core.errors import DataError

CAPPED = """
import resource, sys
from polycast.core.errors import DataError
from polycast.data.read import read
resource.setrlimit(resource.RLIMIT_DATA, (3 * 2**30, 3 * 2**30))
for path in sys.argv[1:]:
    try:
        read(path)
    except DataError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is a Linux one")
def test_input_that_would_fill_memory_is_refused_under_a_cap(tmp_path):
    seconds = [f"2024-01-01 00:00:{second:02},1" for second in range(50)]
    (tmp_path / "year.csv").write_text("\n".join(["time,y", *seconds, "2204-01-01 00:00:50,1"]))
    (tmp_path / "bomb.csv.gz").write_bytes(gzip.compress(b"1\n" * 2**23) * 200)
    with xlsxwriter.Workbook(tmp_path / "corner.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", 1)
        sheet.write("XFD1048576", 1)
    paths = [tmp_path / name for name in ("year.csv", "bomb.csv.gz", "corner.xlsx")]
    run = subprocess.run([sys.executable, "-c", CAPPED, *paths], capture_output=True, text=True, timeout=120)
    assert run.returncode == 0, run.stderr
    year, bomb, corner = run.stdout.splitlines()
    assert "2204-01-01 00:00:50 in row 52" in year
    assert "past the limit" in bomb
    assert "16,384 columns" in corner


@pytest.mark.parametrize("limit", ["ROWS", "COLUMNS", "GRID_CELLS"])
def test_a_table_past_a_limit_is_refused(monkeypatch, read_text, limit):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(DataError, match="The limits are"):
        read_text(["a,b,c", "1,2,3", "4,5,6", "7,8,9"])


def test_free_text_is_not_a_category(read_with):
    frame = pd.DataFrame({"y": np.ones(200), "remark": [f"text {number}" for number in range(200)]})
    with pytest.raises(DataError, match="200 texts"):
        read_with(frame, known="remark")
