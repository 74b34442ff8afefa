"""A leaderboard as CSV, Markdown, LaTeX or HTML. In each, users' text stays text."""

import html
import io
import re
from collections.abc import Callable, Iterator

from polycast.bench.leaderboard import Best, Leaderboard, Table
from polycast.data.write import write_csv

UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
MARKDOWN_SPECIAL = re.compile(r"[\\`*|\[\]<>&~#$!@:]|(?<![^\W_])_|_(?![^\W_])")
LATEX_SPECIAL = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {char: f"{{{char}}}" for char in "[]*"}  # after a line break these would be its options
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "±": r"$\pm$"}
)
STYLE = """
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif; }
body { margin: 2rem auto; max-width: 72rem; padding: 0 1rem; }
section { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { border-bottom: 1px solid #8884; padding: .25rem .7rem; text-align: right; white-space: nowrap; }
.text { text-align: left; white-space: normal; }
"""


def csv(board: Leaderboard, pairs: bool) -> str:
    write_csv(board.frame(pairs), text := io.StringIO())
    return text.getvalue()


def markdown(board: Leaderboard, pairs: bool) -> str:
    def escape(text: str) -> str:
        return MARKDOWN_SPECIAL.sub(r"\\\g<0>", text)

    lines = []
    for title, table, (header, *rows) in _escaped(board, pairs, escape, "**{}**"):
        rule = ["---" if at < table.left else "--:" for at in range(len(header))]
        lines += [f"## {title}", "", *(f"| {' | '.join(row)} |" for row in (header, rule, *rows)), ""]
    return "\n".join([*lines, *map(escape, board.legend), ""])


def latex(board: Leaderboard, pairs: bool) -> str:
    lines = [r"% Needs \usepackage{booktabs}.", *(f"% {line}" for line in map(_printable, board.legend))]
    for title, table, cells in _escaped(board, pairs, lambda text: text.translate(LATEX_SPECIAL), r"\textbf{{{}}}"):
        header, *rows = (" & ".join(row) + r" \\" for row in cells)
        columns = "l" * table.left + "r" * (len(table.header) - table.left)
        lines += ["", r"\begin{table}", r"\centering", rf"\caption{{{title}}}", rf"\begin{{tabular}}{{{columns}}}"]
        lines += [r"\toprule", header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}", r"\end{table}"]
    return "\n".join([*lines, ""])


def page(board: Leaderboard, pairs: bool) -> str:
    def row(cells: list[str], tag: str, left: int) -> str:
        kinds = [' class="text"'] * left + [""] * (len(cells) - left)
        tagged = (f"<{tag}{kind}>{cell}</{tag}>" for kind, cell in zip(kinds, cells, strict=True))
        return f"<tr>{''.join(tagged)}</tr>"

    name = html.escape(_printable(board.name))
    lines = ["<!doctype html>", '<html lang="en">', '<meta charset="utf-8">', f"<title>{name}</title>"]
    lines += ['<meta name="viewport" content="width=device-width">', f"<style>{STYLE}</style>", f"<h1>{name}</h1>"]
    lines.append(f"<p>{html.escape(' '.join(board.legend))}</p>")
    for title, table, (header, *rows) in _escaped(board, pairs, html.escape, "<b>{}</b>"):
        body = [row(header, "th", table.left), *(row(cells, "td", table.left) for cells in rows)]
        lines += [f"<h2>{title}</h2>", "<section><table>", *body, "</table></section>"]
    return "\n".join([*lines, "</html>", ""])


def _escaped(
    board: Leaderboard, pairs: bool, escape: Callable[[str], str], bold: str
) -> Iterator[tuple[str, Table, list[list[str]]]]:
    """Each table with its title and its cells, the header first, made safe."""

    def cell(text: str) -> str:
        return (bold if isinstance(text, Best) else "{}").format(escape(_printable(text)))

    for table in (board.paper_table(), *board.tables(pairs)):
        yield cell(table.title), table, [list(map(cell, row)) for row in (table.header, *table.rows)]


def _printable(text: str) -> str:
    return UNPRINTABLE.sub(" ", text)


FORMATS = {"csv": csv, "markdown": markdown, "latex": latex, "html": page}
ENDINGS = {".csv": "csv", ".md": "markdown", ".tex": "latex", ".html": "html"}
