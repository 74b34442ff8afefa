"""What a user can tell the reader. Whatever is left out is worked out from the table."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec

from polycast.core.errors import SettingError, suggest
from polycast.core.step import Step

Aggregate = Literal["mean", "sum", "min", "max", "first", "last", "count"]
DateOrder = Literal["dmy", "mdy", "ymd"]
Layout = Literal["wide", "long", "stacked", "across"]

LISTS = ("time", "id", "target", "past", "known", "missing")


class Pins(msgspec.Struct, frozen=True):
    """What one reading decided that no option can say, so that a newer table is read the same way."""

    step: Step
    categories: dict[str, tuple[str, ...]] = {}
    markers: dict[str, tuple[float, ...]] = {}
    date_order: DateOrder | None = None
    decimal: str | None = None


class ReadOptions(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """docs/data.md explains each option."""

    time: tuple[str, ...] = ()
    id: tuple[str, ...] = ()
    target: tuple[str, ...] = ()
    past: tuple[str, ...] = ()
    known: tuple[str, ...] = ()
    freq: str | None = None
    season: Annotated[int, msgspec.Meta(ge=1, le=1_000_000)] | None = None
    aggregate: Aggregate | None = None
    holidays: str | None = None
    zone: str | None = None
    date_order: DateOrder | None = None
    midnight: Literal["start", "end"] | None = None
    decimal: Literal[".", ","] | None = None
    missing: tuple[str, ...] = ()
    layout: Layout | None = None
    header: Annotated[int, msgspec.Meta(ge=0)] | None = None
    separator: Annotated[str, msgspec.Meta(pattern=r"^([\t !#-~]|tab|\\t)\Z")] | None = None
    sheet: str | None = None
    encoding: str | None = None
    as_is: bool = False
    pins: Pins | None = None

    @classmethod
    def parse(cls, keywords: Mapping[str, Any]) -> "ReadOptions":
        """Options from Python keywords. None means not given, and one name stands for a list of one."""
        names = [name for name in cls.__struct_fields__ if name != "pins"]
        given = {}
        for key, value in keywords.items():
            if key not in names:
                raise SettingError(f"There is no option '{key}'. {suggest(key, names)}")
            if value is not None:
                given[key] = _texts(value) if key in LISTS else str(value) if key == "freq" else value
        try:
            return msgspec.convert(given, cls)
        except msgspec.ValidationError as error:
            cause, _, place = str(error).partition(" - at `$.")
            raise SettingError(f"Bad value for {place.rstrip('`')}: {cause}. {_choices(place)}".strip()) from None


def _texts(value: Any) -> tuple[str, ...]:
    many = hasattr(value, "__iter__") and not isinstance(value, str)
    return tuple(dict.fromkeys(map(str, value if many else [value])))


def _choices(place: str) -> str:
    """The sentence that lists an option's values, if it has a fixed few."""
    for field in msgspec.inspect.type_info(ReadOptions).fields:  # type: ignore[attr-defined]
        values = getattr(getattr(field.type, "types", [None])[0], "values", None)
        if field.name == place.rstrip("`") and values:
            return f"Choose from: {' '.join(values)}"
    return ""
