"""A store in this process, and what keeps it sound across `fork`."""

import logging
import os
import threading
import time
import weakref
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from pathlib import Path
from typing import TypeVar

from annals import _json, _native
from annals.arguments import StrPath
from annals.errors import AnnalsError, InvalidError

T = TypeVar("T")

_log = logging.getLogger("annals")

# How long a fork waits for other threads' calls, and then how long after it the workers start again: forks come in runs.
_FORK_PATIENCE_SECONDS = 5.0
_RESTART_SECONDS = 1.0
_POLL_SECONDS = 0.002

given_up: ContextVar[threading.Event | None] = ContextVar("given_up", default=None)
"""Is set once nobody waits for this thread's call any more."""


def check_wanted() -> None:
    if (event := given_up.get()) and event.is_set():
        raise AnnalsError("the call was cancelled")


def _log_warnings() -> None:
    for warning in _native.take_warnings():
        _log.warning("%s", warning)


def _on_tick() -> None:
    _log_warnings()
    check_wanted()


class _Gate:
    """Keeps calls and forks apart. A child inherits every lock as it was, so it should be forked while none is held."""

    def __init__(self) -> None:
        # Each side adds its thread before it looks at the other's, so neither needs a lock.
        self._callers: list[int] = []
        self._forkers: list[int] = []

    def __enter__(self) -> None:
        me = threading.get_ident()
        self._callers.append(me)
        while self._forkers and me not in self._forkers and self._callers.count(me) == 1:
            self._callers.remove(me)
            time.sleep(_POLL_SECONDS)
            self._callers.append(me)

    def __exit__(self, *_: object) -> None:
        self._callers.remove(threading.get_ident())

    def close(self) -> None:
        me, deadline = threading.get_ident(), time.monotonic() + _FORK_PATIENCE_SECONDS
        self._forkers.append(me)
        while set(self._callers) - {me} and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)

    def open(self) -> None:
        self._forkers.remove(threading.get_ident())


_gate = _Gate()
_stores: list["weakref.ref[Local]"] = []


class Local:
    def __init__(self, folder: StrPath | None, settings: Mapping[str, object]) -> None:
        self._settings = [(name, str(it).lower() if isinstance(it, bool) else str(it)) for name, it in settings.items()]
        self._lock = threading.RLock()
        self._is_closed = False
        self._wants_workers = False
        self._restart: threading.Timer | None = None
        with _gate:
            engine = _native.Engine(folder, self._settings, _on_tick)
        self.folder = engine.folder
        self._engine: _native.Engine | None = engine
        _stores.append(weakref.ref(self, _stores.remove))
        _log_warnings()

    def with_engine(self, work: Callable[[_native.Engine], T]) -> T:
        with _gate:
            try:
                return work(self._engine or self._reopen())
            finally:
                _log_warnings()

    def _reopen(self) -> _native.Engine:
        with self._lock:
            if self._is_closed:
                raise InvalidError("this memory is closed")
            self._engine = self._engine or _native.Engine(self.folder, self._settings, _on_tick)
            return self._engine

    def default_user(self) -> str:
        return _native.user_id(os.environ.get("ANNALS_USER") or "default")

    def call(self, operation: str, user: str | None, request: Mapping[str, object]) -> bytes:
        return self.with_engine(lambda it: it.call(operation, user or self.default_user(), _json.encode(request)))

    def export(self, user: str | None, file: Path, embeddings: bool, whole: bool) -> int:
        return self.with_engine(lambda it: it.export(user or self.default_user(), file, embeddings, whole))

    def start_workers(self) -> None:
        self._wants_workers = True
        self.with_engine(_native.Engine.start_workers)

    def stop_workers(self, drain: bool) -> None:
        with self._lock:
            were_wanted, self._wants_workers = self._wants_workers, False
        if were_wanted and not self._is_closed:
            if drain:
                self.with_engine(_native.Engine.start_workers)  # A fork may have paused them.
            self.with_engine(lambda it: it.stop_workers(drain))

    def close(self) -> None:
        try:
            self.stop_workers(drain=False)
        finally:
            with self._lock:
                self._is_closed, self._engine = True, None

    def _pause(self) -> None:
        if self._restart:
            self._restart.cancel()
        if engine := self._engine:
            engine.stop_workers(False)

    def _resume_soon(self) -> None:
        if self._wants_workers:
            self._restart = threading.Timer(_RESTART_SECONDS, self._resume)
            self._restart.daemon = True
            self._restart.start()

    def _resume(self) -> None:
        with _gate, self._lock:
            if self._wants_workers and self._engine:
                self._engine.start_workers()

    def _leave_to_parent(self) -> None:
        self._lock, self._engine, self._wants_workers, self._restart = threading.RLock(), None, False, None


def _for_each_store(act: Callable[[Local], None]) -> None:
    for store in filter(None, [reference() for reference in _stores.copy()]):
        act(store)


def _before_fork() -> None:
    _gate.close()
    _for_each_store(Local._pause)


def _in_parent() -> None:
    _gate.open()
    _for_each_store(Local._resume_soon)


def _in_child() -> None:
    global _gate
    _gate = _Gate()
    _for_each_store(Local._leave_to_parent)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_in_parent, after_in_child=_in_child)
