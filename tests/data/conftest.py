import pytest

from polycast.data.options import ReadOptions
from polycast.data.read import read


@pytest.fixture
def read_text(tmp_path):
    """Read a file with this content, given as one text, as lines or as bytes."""

    def run(content, name="table.csv", **options):
        text = "\n".join(content) + "\n" if isinstance(content, list) else content
        path = tmp_path / name
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return read(path, ReadOptions.parse(options))

    return run


@pytest.fixture
def read_with():
    return lambda source, **options: read(source, ReadOptions.parse(options))
