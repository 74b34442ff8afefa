"""polycast inspect: what was read and decided, and how the series behave."""

from collections.abc import Iterator
from json import dumps
from typing import Annotated, Any

import typer

from polycast.cli.flags import with_flag_groups
from polycast.cli.read_flags import ReadFlags
from polycast.core.errors import listing


@with_flag_groups
def inspect(
    data: Annotated[str, typer.Argument(help="A file, - for standard input, or demo.", show_default=False)],
    reading: ReadFlags,
    json: Annotated[bool, typer.Option("--json", help="Print the facts as JSON.")] = False,
) -> None:
    """Say how a file is read, and how its series behave."""
    from polycast.cli.terminal import plain
    from polycast.data.describe import describe, in_plain_words
    from polycast.data.options import ReadOptions
    from polycast.data.read import read

    facts = describe(read(data, ReadOptions.parse(reading.keywords())))
    if json:
        print(dumps(facts, indent=2))
        return
    for line in _lines(facts, in_plain_words(facts["characteristics"])):
        print(plain(line))


def _lines(facts: dict[str, Any], verdicts: dict[str, str]) -> Iterator[str]:
    lengths = " to ".join(dict.fromkeys(f"{facts[name]:,}" for name in ("shortest", "longest")))
    outline = {
        "rows": f"{facts['rows']:,}" + f", in {facts['ids']:,} ids of {lengths}" * (facts["ids"] > 1),
        "times": f"{facts['start']} to {facts['end']}",
        "step": f"{facts['step']}, with a season of {facts['season']}",
        "targets": listing(facts["series"], 20),
        "past inputs": listing(facts["past"], 20),
        "known inputs": listing(facts["known"], 20),
        "missing": f"{facts['missing']:,} target values" if facts["missing"] else "nothing",
    }
    for title, entries in ((facts["name"], outline), ("How the series behave", verdicts)):
        if entries:
            yield title
            yield from (f"  {name:<14}{text}" for name, text in entries.items() if text)
            yield ""
    yield "How it was read"
    yield from (f"  {note}" for note in facts["notes"])
