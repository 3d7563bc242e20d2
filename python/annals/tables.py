"""Results and snapshots as Arrow tables and pandas frames. They need the extra `arrow` or `pandas`."""

import dataclasses
import json
import typing
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from annals._json import without_none
from annals.arguments import StrPath
from annals.errors import InvalidError, NotFoundError

if TYPE_CHECKING:
    import pandas
    import pyarrow

Table: TypeAlias = Literal["episodes", "facts", "events", "embeddings"]


def to_arrow(rows: Sequence[Any], kind: type | None = None) -> "pyarrow.Table":
    """A row for each fact, hit or episode. As in a snapshot, times are in UTC and metadata is JSON text.

    `kind` gives the columns even if there are no rows.
    """
    arrow = _pyarrow()
    if kind is None and not rows:
        return arrow.table({})
    schema = arrow.schema(list(_arrow_type(kind or type(rows[0]))))
    return arrow.Table.from_pylist([_cell(row) for row in rows], schema)


def to_pandas(rows: Sequence[Any], kind: type | None = None) -> "pandas.DataFrame":
    """What `to_arrow` gives, as a frame."""
    return to_arrow(rows, kind).to_pandas()


class Snapshot:
    """A snapshot, for analysis. An increment has all the facts, and of the rest only what came after its base."""

    def __init__(self, folder: StrPath) -> None:
        self.location = folder

    def __repr__(self) -> str:
        return f"Snapshot({str(self.location)!r})"

    def to_arrow(self, table: Table = "episodes") -> "pyarrow.Table":
        if table not in typing.get_args(Table):
            raise InvalidError(f"a snapshot has no table {table!r}", f"it has {', '.join(typing.get_args(Table))}")
        if not Path(self.location, "manifest.json").is_file():
            raise NotFoundError(
                f"there is no snapshot in the folder {self.location}", "copy one in S3 to a folder first"
            )
        path = Path(self.location, f"{table}.parquet")
        if not path.is_file():
            raise NotFoundError(f"{path} is not there", 'a pseudonymised snapshot has only the table "facts"')
        with path.open("rb") as file:
            return _pyarrow().parquet.ParquetFile(file).read()

    def to_pandas(self, table: Table = "episodes") -> "pandas.DataFrame":
        return self.to_arrow(table).to_pandas()


def _pyarrow() -> Any:
    try:
        import pyarrow.parquet
    except ImportError as error:
        raise ImportError("tables need pyarrow, and frames pandas too: pip install pyarrow pandas") from error
    return pyarrow


def _arrow_type(kind: Any) -> Any:
    arrow, kind = _pyarrow(), without_none(kind)
    if dataclasses.is_dataclass(kind):
        return arrow.struct([(it.name, _arrow_type(it.type)) for it in dataclasses.fields(kind)])
    if typing.get_origin(kind) is list:
        return arrow.list_(_arrow_type(typing.get_args(kind)[0]))
    plain = {int: arrow.int64(), float: arrow.float64(), bool: arrow.bool_(), datetime: arrow.timestamp("us", "UTC")}
    return plain.get(kind, arrow.string())


def _cell(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return {it.name: _cell(getattr(value, it.name)) for it in dataclasses.fields(value)}
    if isinstance(value, list):
        return [_cell(item) for item in value]
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else value
