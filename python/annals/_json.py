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
        return _ENCODER.encode(given).encode()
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


_ENCODER = json.JSONEncoder(default=_plain, allow_nan=False)


def decode(kind: type[T], reply: object) -> T:
    """It uses `reply` up. Fields that `kind` lacks are no error, since a newer server may send more."""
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
    fields = dataclasses.fields(kind)
    nested = [(it.name, read) for it in fields if (read := _reader(typing.cast(Any, it.type)))]
    renamed = [it.name for it in fields if it.name.endswith("_")]
    # A field with a plain default finds that on its class.
    made = [(it.name, it.default_factory) for it in fields if it.default_factory is not dataclasses.MISSING]

    def read_object(sent: dict[str, Any]) -> Any:
        """A frozen class's own `__init__` takes several times as long, which a search would notice."""
        for name, read in nested:
            if sent.get(name):
                sent[name] = read(sent[name])
        for name in renamed:
            sent[name] = sent.pop(name[:-1], None)
        for name, make in made:
            sent.setdefault(name, make())
        value = object.__new__(kind)
        object.__setattr__(value, "__dict__", sent)
        return value

    return read_object
