"""Tables that are already in memory: pandas, Polars, Arrow, NumPy, and decoded JSON."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from polycast.core.errors import DataError
from polycast.data.table import Column, Table, as_numpy, check_size, column_of, is_number, is_text, text_of


def from_memory(source: Any) -> Table:
    if isinstance(source, pd.Series):
        source = source.to_frame("value" if source.name is None else source.name)
    if isinstance(source, pd.DataFrame):
        return _from_pandas(source)
    if hasattr(source, "__arrow_c_stream__") and hasattr(source, "schema"):
        return from_arrow(pa.table(source))
    for method in ("to_frame", "collect"):  # a Polars series or lazy frame
        if hasattr(source, method):
            return from_memory(getattr(source, method)())
    if isinstance(source, dict | list | tuple) or hasattr(source, "__array__"):
        return from_memory(_as_pandas(source))
    raise DataError(f"Cannot read a {type(source).__name__}. Pass a path, a table or an array.")


def from_arrow(table: Any) -> Table:
    try:
        table.validate(full=True)
    except pa.ArrowInvalid as error:
        raise DataError(f"The table is damaged: {error}.") from None
    return Table.of(table.column_names, [_simple(column) for column in table.columns])


def from_json(document: Any) -> Table:
    """A list of records, an object of columns, or an object that wraps one list of records."""
    if isinstance(document, dict):
        lists = [value for value in document.values() if value and isinstance(value, list)]
        wrapped = [value for value in lists if isinstance(value[0], dict)]
        if len(wrapped) == 1:
            document = wrapped[0]
        elif {"columns", "data"} <= document.keys():
            return from_memory(_as_pandas(document["data"], document.get("index"), document["columns"]))
    if isinstance(document, list) and any(isinstance(record, dict) for record in document):
        if not all(isinstance(record, dict) for record in document):
            raise DataError("Some of its records are JSON objects, and some are not.")
        document = pd.json_normalize(document)
    return from_memory(document)


def _as_pandas(cells: Any, index: Any = None, columns: Any = None) -> Any:
    try:
        frame = pd.DataFrame(
            np.asarray(cells) if isinstance(cells, pa.Array | pa.ChunkedArray) else cells, index, columns
        )
    except (ValueError, TypeError, AttributeError) as error:
        raise DataError(f"The data is not a table of rows and columns: {error}.") from None
    return frame.rename(columns={0: "value"}) if frame.shape[1] == 1 else frame


def _from_pandas(frame: Any) -> Table:
    check_size(*frame.shape)
    names = ["/".join(filter(None, map(str, name))) if isinstance(name, tuple) else name for name in frame.columns]
    columns = [_from_series(series) for _, series in frame.items()]
    for level in reversed(range(frame.index.nlevels)):
        index = frame.index.get_level_values(level)
        if index.name is None and index.dtype.kind in "iuf" and frame.index.nlevels == 1:
            continue  # only the rows' numbers
        name = index.name or ("time" if index.dtype.kind == "M" or isinstance(index, pd.PeriodIndex) else "index")
        if index.name is None or index.name not in names:
            names, columns = [f"{name}_index" if name in names else name, *names], [_from_series(index), *columns]
    return Table.of(names, columns)


def _from_series(series: Any) -> Column:
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "fiuM":
        return _simple(pa.array(series.to_numpy(dtype.newbyteorder("=") if dtype != np.longdouble else float)))
    if isinstance(dtype, pd.PeriodDtype):
        return pa.array(pd.PeriodIndex(series).to_timestamp())
    if dtype != np.dtype(object) or pd.api.types.infer_dtype(series) == "string":
        try:
            return _simple(pa.array(series, from_pandas=True))
        except (pa.ArrowException, TypeError, UnicodeError):  # such as complex numbers or sparse arrays
            pass
    cells = np.where(pd.isna(series), None, series.to_numpy(object))
    return column_of([cell.item() if isinstance(cell, np.number) else cell for cell in cells])


def _simple(column: Column) -> Column:
    """A column as numbers, times or text."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _simple(
            column.cast(pa.dictionary(pa.int64(), _plain_type(kind.value_type))).cast(_plain_type(kind.value_type))
        )
    if pa.types.is_duration(kind):
        return pa.array(as_numpy(column) / np.timedelta64(1, "s"))
    if is_number(column) or is_text(column) or pa.types.is_temporal(kind):
        return column.cast(pa.float64()) if pa.types.is_float16(kind) else column
    if pa.types.is_boolean(kind) or pa.types.is_decimal(kind) or pa.types.is_null(kind):
        return column.cast(pa.float64())
    if _plain_type(kind) != kind:
        return column.cast(pa.string())
    return pa.array([None if cell is None else text_of(cell) for cell in column.to_pylist()], pa.string())


def _plain_type(kind: Any) -> Any:
    return pa.string() if kind in (pa.large_string(), pa.string_view()) else kind
