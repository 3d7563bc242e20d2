"""A whole store."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

from annals import _native
from annals._json import decode
from annals._local import Local
from annals.arguments import StrPath
from annals.episodes import Forgotten, ImportReport
from annals.errors import InvalidError
from annals.facts import Consolidated
from annals.tables import Snapshot
from annals.user import Store, UserMemory


class Workers:
    """A store's background workers. Stopping them loses nothing, since their queue is the log."""

    def __init__(self, store: Local | None) -> None:
        self._store = store

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        """Stops each after the step in hand, waiting at most five seconds."""
        if self._store:
            self._store.stop_workers(drain=False)

    def drain(self) -> None:
        """Stops each once it has nothing left to do."""
        if self._store:
            self._store.stop_workers(drain=True)


class Memory:
    """A store of memories: a folder, which the first write creates, or the URL of `annals serve`.

    With neither, it is the store of the `annals` command. Threads, forked children and other processes may share it.
    `settings` override those of `annals.toml`, such as `{"offline": True}`. A server needs a `token`, or `ANNALS_TOKEN`.
    """

    def __init__(
        self, location: StrPath | None = None, *, token: str | None = None, settings: Mapping[str, object] | None = None
    ) -> None:
        self._store: Store
        if isinstance(location, str) and location.lower().startswith(("http://", "https://")):
            if settings:
                raise InvalidError("a server takes no settings from its clients", "give them to `annals serve`")
            # httpx is slow to import, and a folder needs none.
            from annals._remote import Remote

            self._store = remote = Remote(location, token)
            self._name = remote.address
        elif token is not None or (isinstance(location, str) and re.search(r"://|^[\w.-]+:\d{2,5}/?$", location)):
            raise InvalidError("a server's address starts with http:// or https://, and a folder takes no token")
        else:
            folder = (os.environ.get("ANNALS_STORE") or None) if location is None else os.path.expanduser(location)
            self._store = local = Local(folder, settings or {})
            self._name = str(local.folder)

    def __repr__(self) -> str:
        return f"Memory({self._name!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stops the workers, and lets go of files and connections. Nothing is lost if it is never called."""
        self._store.close()

    def user(self, name: str | None = None) -> UserMemory:
        """One user's memories. With no name, those of the command's default user, or of a server's token."""
        return UserMemory(self._store, self._store.default_user() if name is None else _native.user_id(name))

    # The rest is for a folder. A server does it by itself, or by the command line.

    @property
    def _local(self) -> Local:
        if not isinstance(self._store, Local):
            raise InvalidError(
                "this is for the whole store, which a server does not offer", "run `annals` where the store is"
            )
        return self._store

    @property
    def folder(self) -> Path:
        return self._local.folder

    def _run(self, method: str) -> Any:
        return json.loads(self._local.with_engine(lambda engine: engine.run(method)))

    def start_workers(self) -> Workers:
        """Has episodes embedded, read for facts and expired in the background, until `close`. A server has its own."""
        if not isinstance(self._store, Local):
            return Workers(None)
        self._store.start_workers()
        return Workers(self._store)

    def consolidate(self) -> Consolidated:
        """Reads every user's unread episodes for facts."""
        return decode(Consolidated, self._run("consolidate"))

    def reconsolidate(self) -> Consolidated:
        """Reads every episode again. Corrections stand."""
        return decode(Consolidated, self._run("reconsolidate"))

    def import_(
        self,
        sources: StrPath | Iterable[StrPath],
        *,
        user: str | None = None,
        wing: str | None = None,
        room: str | None = None,
        format: str | None = None,
        force: bool = False,
        dry_run: bool = False,
        list_skipped: bool = False,
    ) -> ImportReport:
        """Imports files and folders, for `user` unless a record names its own. Bad records are counted in `failed`."""
        user = self._local.default_user() if user is None else user
        report = self._local.with_engine(
            lambda engine: engine.import_(_paths(sources), user, wing, room, format, force, dry_run, list_skipped)
        )
        return decode(ImportReport, json.loads(report))

    def snapshot(
        self, target: StrPath, *, user: str | None = None, base: StrPath | None = None, pseudonymise: bool = False
    ) -> Snapshot:
        """Writes the store, one user's part or what came after `base`, as Parquet, to a new folder or an `s3://` URL.

        With `pseudonymise` it has only the facts, with pseudonyms for people and their details.
        """
        self._local.with_engine(lambda engine: engine.snapshot(target, user, base, pseudonymise))
        return Snapshot(target)

    def restore(self, snapshots: StrPath | Iterable[StrPath]) -> dict[str, int]:
        """Fills this empty store from a full snapshot and its increments, and gives counts of what came back."""
        return dict(json.loads(self._local.with_engine(lambda engine: engine.restore(_paths(snapshots)))))

    def forget_expired(self) -> Forgotten:
        """Erases what has expired or is past its retention, from every file. The workers do this hourly."""
        return decode(Forgotten, self._run("forget_expired"))

    def finish_forgetting(self) -> None:
        """Takes out of the files what is so far only hidden. The workers do this too."""
        self._run("finish_forgetting")

    def index(self) -> int:
        """Embeds the whole backlog, and gives how many episodes that was."""
        return int(self._run("index"))

    def rebuild(self) -> int:
        """Builds every index anew from the log, and then does what `index` does."""
        return int(self._run("rebuild"))

    def reembed(self, model: str) -> int:
        """Changes the store to another embedding model, and gives how many episodes were embedded."""
        return self._local.with_engine(lambda engine: engine.reembed(model))

    def status(self) -> dict[str, Any]:
        """Counts and backlogs, as `annals status --json` gives them."""
        return dict(self._run("status"))

    def verify(self) -> dict[str, Any]:
        """Checks the log, and all that is derived from it."""
        return dict(self._run("verify"))


def _paths(paths: StrPath | Iterable[StrPath]) -> list[str]:
    return [os.path.expanduser(it) for it in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
