"""Public data sets by name."""

import logging
import os
from pathlib import Path

from polycast.core.errors import DataError, require

ADDRESS = "https://raw.githubusercontent.com/zhouhaoyi/ETDataset/main/ETT-small/"
SHA256 = {
    "ETTh1": "f18de3ad269cef59bb07b5438d79bb3042d3be49bdeecf01c1cd6d29695ee066",
    "ETTh2": "a3dc2c597b9218c7ce1cd55eb77b283fd459a1d09d753063f944967dd6b9218b",
    "ETTm1": "6ce1759b1a18e3328421d5d75fadcb316c449fcd7cec32820c8dafda71986c9e",
    "ETTm2": "db973ca252c6410a30d0469b13d696cf919648d0f3fd588c60f03fdbdbadd1fd",
}


def locate(data: str, folder: Path = Path()) -> str:
    """The file for a data set's name, downloaded on first use. Anything else is a path in `folder`."""
    path = folder / os.path.expanduser(data)  # noqa: PTH111  Path.expanduser raises for an unknown user
    name = next((name for name in SHA256 if name.lower() == data.lower()), None)
    if name and not path.is_file():
        return _download(name)
    return data if data in ("demo", "-") or folder == Path() else str(path)


def _download(name: str) -> str:
    pooch = require("pooch", "datasets")
    pooch.get_logger().setLevel(logging.ERROR)
    cache = os.environ.get("POLYCAST_DATA") or pooch.os_cache("polycast")
    address = f"{os.environ.get('POLYCAST_DATA_URL', ADDRESS).rstrip('/')}/{name}.csv"
    try:
        return pooch.retrieve(address, f"sha256:{SHA256[name]}", f"{name}.csv", cache)
    except (OSError, ValueError) as error:
        cause = "it is not the published file, by its hash" if "SHA256" in str(error) else f"{error!s:.200}"
        raise DataError(f"Cannot download {address}: {cause}. Fetch the file yourself and give its path.") from None
