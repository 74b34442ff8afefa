"""`polycast models`."""

from typing import Annotated

from typer import Argument

from polycast.cli.terminal import plain, show_table
from polycast.core import catalog, plugins


def models(name: Annotated[str | None, Argument(metavar="[NAME]", help="Show this model's settings.")] = None) -> None:
    """List the models, or one model's settings."""
    if name is None:
        rows = [(key, entry.summary) for key, entry in catalog.CATALOG.items()]
        rows += [(key, "From an installed package") for key in plugins.installed()]
        show_table(["model", "what it is"], rows, left=2)
        return
    name, kind = catalog.lookup(name)
    print(plain(f"{name}: {catalog.CATALOG[name].summary}" if name in catalog.CATALOG else name))
    print(f"Inputs beside the targets: {', '.join(sorted(kind.uses)) or 'none'}\n")
    defaults = kind.Config().to_dict()
    if defaults:
        show_table(
            ["setting", "default"], ((key, "automatic" if v is None else v) for key, v in defaults.items()), left=2
        )
    else:
        print("It has no settings.")
