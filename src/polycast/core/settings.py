"""A model's settings: frozen, checked, and closed to unknown keys."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Self

import msgspec
import msgspec.inspect

from polycast.core.errors import SettingError, listing, suggest

Count = Annotated[int, msgspec.Meta(ge=1, le=1_000_000_000)]
Size = Annotated[int, msgspec.Meta(ge=1, le=65_536)]
Depth = Annotated[int, msgspec.Meta(ge=1, le=256)]
Share = Annotated[float, msgspec.Meta(ge=0, lt=1)]
Positive = Annotated[float, msgspec.Meta(gt=0, le=1e30)]


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A setting left at None is sized to the data when the model is fitted."""

    @classmethod
    def parse(cls, given: Mapping[str, Any], model: str) -> Self:
        """Values may be text, as on a command line."""
        for key in given:
            if key not in cls.__struct_fields__:
                hint = suggest(str(key), cls.__struct_fields__) if cls.__struct_fields__ else "It has none."
                raise SettingError(f"{model} has no setting '{key}'. {hint}")
        plain = {key: value.item() if hasattr(value, "item") else value for key, value in given.items()}
        try:
            return msgspec.convert(plain, cls, strict=False)
        except msgspec.ValidationError as error:
            found = re.fullmatch(r"(.*) - at `\$\.(\w+).*", str(error), re.DOTALL)
            cause = f"{found[2]}={given[found[2]]}: {found[1]}" if found else error
            kind = found and msgspec.inspect.type_info(cls).fields[cls.__struct_fields__.index(found[2])].type  # type: ignore[attr-defined]
            choices = [value for each in getattr(kind, "types", [kind]) for value in getattr(each, "values", ())]
            hint = f" Choose from: {listing(choices)}." if choices else ""
            raise SettingError(f"Bad setting for {model}, {cause}.{hint}") from None

    def sized(self, **defaults: Any) -> Self:
        """These settings, with `defaults` for those that are None."""
        unset = {key: value for key, value in defaults.items() if getattr(self, key, 0) is None}
        return msgspec.structs.replace(self, **unset)

    def to_dict(self) -> dict[str, Any]:
        return msgspec.structs.asdict(self)
