"""Requests to JSON, and replies from it."""

import dataclasses
import json
import types
import typing
import uuid
from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime, timedelta
from functools import cache
from typing import Any, TypeVar

from annals.errors import InvalidError

T = TypeVar("T")
_Reader = Callable[[Any], Any]


def encode(request: Mapping[str, object]) -> bytes:
    """Fields that are None are left out."""
    try:
        given = {name: value for name, value in request.items() if value is not None}
        return json.dumps(given, default=_plain, allow_nan=False).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidError(f"an argument cannot be written as JSON: {error}") from None


def with_expiry(fields: Mapping[str, object]) -> dict[str, object]:
    """`fields`, with a span of time in `expires` counted from now."""
    span = fields.get("expires")
    return {**fields, "expires": datetime.now(UTC) + span if isinstance(span, timedelta) else span}


def _plain(value: object) -> object:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, uuid.UUID):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    if dump := getattr(value, "model_dump", None):  # The messages of models' SDKs, and their parts
        return dump(exclude_none=True)
    if to_list := getattr(value, "tolist", None):  # NumPy's arrays and numbers
        return to_list()
    raise TypeError(f"it holds a {type(value).__name__}")


def decode(kind: type[T], reply: object) -> T:
    """Fields that `kind` lacks are ignored, since a newer server may send more."""
    reader = _reader(typing.cast(Any, kind))
    return typing.cast(T, reader(reply) if reader else reply)


def without_none(kind: Any) -> Any:
    """The other member of an optional type, or else `kind` itself."""
    if typing.get_origin(kind) in (types.UnionType, typing.Union):
        return next(it for it in typing.get_args(kind) if it is not types.NoneType)
    return kind


@cache
def _reader(kind: Any) -> _Reader | None:
    """None for a type that JSON gives as it is."""
    kind = without_none(kind)
    if kind is datetime:
        return datetime.fromisoformat
    if typing.get_origin(kind) is list:
        read = _reader(typing.get_args(kind)[0])
        return None if read is None else lambda items: [read(item) for item in items]
    if not (isinstance(kind, type) and dataclasses.is_dataclass(kind)):
        return None
    fields = [
        (it.name, it.name.removesuffix("_"), _reader(typing.cast(Any, it.type))) for it in dataclasses.fields(kind)
    ]
    return lambda sent: kind(
        **{
            name: read(sent[key]) if read and sent[key] is not None else sent[key]
            for name, key, read in fields
            if key in sent
        }
    )
