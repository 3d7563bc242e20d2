"""The same classes, for asyncio. Each call waits on a thread of this package's, so the event loop never does."""

import asyncio
import contextvars
import functools
import os
import threading
from collections.abc import Callable, Coroutine, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar

from annals._local import given_up
from annals.arguments import StrPath
from annals.memory import Memory, Workers
from annals.user import UserMemory

P = ParamSpec("P")
R = TypeVar("R")
S = TypeVar("S")

# Further calls wait their turn.
_MAX_THREADS = 64


@functools.cache
def _threads(process: int) -> ThreadPoolExecutor:
    """A child of `fork` needs its own."""
    return ThreadPoolExecutor(_MAX_THREADS, "annals")


class _Awaited(Generic[S]):
    blocking: S
    """The same thing, with methods that block."""


def _awaited(method: Callable[Concatenate[S, P], R]) -> Callable[Concatenate[_Awaited[S], P], Coroutine[Any, Any, R]]:
    @functools.wraps(method)
    async def call(self: _Awaited[S], /, *args: P.args, **kwargs: P.kwargs) -> R:
        context, cancelled = contextvars.copy_context(), threading.Event()
        context.run(given_up.set, cancelled)
        work = functools.partial(method, self.blocking, *args, **kwargs)
        try:
            return await asyncio.get_running_loop().run_in_executor(_threads(os.getpid()), context.run, work)
        finally:
            cancelled.set()

    return call


class AsyncUserMemory(_Awaited[UserMemory]):
    """A `UserMemory` whose methods are awaited. Cancelling one does not undo a write that has begun."""

    def __init__(self, blocking: UserMemory) -> None:
        self.blocking = blocking
        self.id = blocking.id

    def __repr__(self) -> str:
        return f"Async{self.blocking!r}"

    add = _awaited(UserMemory.add)
    add_all = _awaited(UserMemory.add_all)
    add_messages = _awaited(UserMemory.add_messages)
    update = _awaited(UserMemory.update)
    relabel = _awaited(UserMemory.relabel)
    search = _awaited(UserMemory.search)
    context = _awaited(UserMemory.context)
    episode = _awaited(UserMemory.episode)
    get = _awaited(UserMemory.get)
    history = _awaited(UserMemory.history)
    list = _awaited(UserMemory.list)
    log = _awaited(UserMemory.log)
    around = _awaited(UserMemory.around)
    wings = _awaited(UserMemory.wings)
    sessions = _awaited(UserMemory.sessions)
    export = _awaited(UserMemory.export)
    export_all = _awaited(UserMemory.export_all)
    learn = _awaited(UserMemory.learn)
    consolidate = _awaited(UserMemory.consolidate)
    reconsolidate = _awaited(UserMemory.reconsolidate)
    facts = _awaited(UserMemory.facts)
    path = _awaited(UserMemory.path)
    why = _awaited(UserMemory.why)
    add_fact = _awaited(UserMemory.add_fact)
    say = _awaited(UserMemory.say)
    correct_fact = _awaited(UserMemory.correct_fact)
    end_fact = _awaited(UserMemory.end_fact)
    retract_fact = _awaited(UserMemory.retract_fact)
    pin_fact = _awaited(UserMemory.pin_fact)
    aliases = _awaited(UserMemory.aliases)
    add_alias = _awaited(UserMemory.add_alias)
    remove_alias = _awaited(UserMemory.remove_alias)
    forget = _awaited(UserMemory.forget)
    delete = _awaited(UserMemory.delete)
    preview_forget = _awaited(UserMemory.preview_forget)
    forget_fact = _awaited(UserMemory.forget_fact)
    preview_forget_fact = _awaited(UserMemory.preview_forget_fact)


class AsyncWorkers(_Awaited[Workers]):
    """`Workers` whose methods are awaited."""

    def __init__(self, blocking: Workers) -> None:
        self.blocking = blocking

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    stop = _awaited(Workers.stop)
    drain = _awaited(Workers.drain)


class AsyncMemory(_Awaited[Memory]):
    """A `Memory` whose methods are awaited, but for `user` and `start_workers`, which wait for nothing."""

    def __init__(
        self, location: StrPath | None = None, *, token: str | None = None, settings: Mapping[str, object] | None = None
    ) -> None:
        self.blocking = Memory(location, token=token, settings=settings)

    def __repr__(self) -> str:
        return f"Async{self.blocking!r}"

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @property
    def folder(self) -> Path:
        return self.blocking.folder

    def user(self, name: str | None = None) -> AsyncUserMemory:
        return AsyncUserMemory(self.blocking.user(name))

    def start_workers(self) -> AsyncWorkers:
        return AsyncWorkers(self.blocking.start_workers())

    close = _awaited(Memory.close)
    consolidate = _awaited(Memory.consolidate)
    reconsolidate = _awaited(Memory.reconsolidate)
    import_ = _awaited(Memory.import_)
    snapshot = _awaited(Memory.snapshot)
    restore = _awaited(Memory.restore)
    forget_expired = _awaited(Memory.forget_expired)
    finish_forgetting = _awaited(Memory.finish_forgetting)
    index = _awaited(Memory.index)
    rebuild = _awaited(Memory.rebuild)
    reembed = _awaited(Memory.reembed)
    status = _awaited(Memory.status)
    verify = _awaited(Memory.verify)
