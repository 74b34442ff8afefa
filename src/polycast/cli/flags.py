"""Groups of flags that several commands share."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any


def with_flag_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take a dataclass of flags as one parameter. Typer sees the dataclass's fields."""
    own = inspect.signature(command).parameters.values()
    groups: dict[str, Any] = {p.name: p.annotation for p in own if dataclasses.is_dataclass(p.annotation)}
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @functools.wraps(command)
    def run(**flags: Any) -> None:
        grouped = {name: group(**{key: flags.pop(key) for key in fields[name]}) for name, group in groups.items()}
        command(**flags, **grouped)

    flat = [p for p in own if p.name not in groups] + [p for group in fields.values() for p in group.values()]
    run.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in flat])  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in flat}
    return run
