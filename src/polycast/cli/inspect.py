"""polycast inspect"""

from polycast.cli.flags import with_flag_groups
from polycast.cli.read_flags import ReadFlags


@with_flag_groups
def inspect(data: str, reading: ReadFlags, json: bool = False) -> None:
    """Say how a file is read."""
    from polycast.data.options import ReadOptions
    from polycast.data.read import read

    print(read(data, ReadOptions.parse(reading.keywords())).panel.schema)
