"""One user's memories."""

import builtins
import dataclasses
import json
import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any, Protocol, Unpack

from annals._json import decode, with_expiry
from annals.arguments import (
    EpisodeFields,
    FactFilters,
    FactKind,
    Filing,
    Filters,
    Message,
    Mode,
    NewEpisode,
    Selection,
    StrPath,
    Time,
)
from annals.episodes import Added, Episode, Forgotten, Page, Version, Wing
from annals.errors import AnnalsError, InvalidError, NotFoundError, StorageError
from annals.facts import AddedMessages, Consolidated, Explanation, Fact, Learned
from annals.recall import Context, Results
from annals.sessions import SessionPage

_Facts = list[Fact]
_Episodes = list[Episode]


class Model(Protocol):
    """A message as a model's SDK gives it."""

    def model_dump(self) -> dict[str, Any]: ...


class Store(Protocol):
    """Does the operations of the HTTP API, here or on a server."""

    def default_user(self) -> str | None: ...
    def call(self, operation: str, user: str | None, request: Mapping[str, object]) -> bytes: ...
    def export(self, user: str | None, file: Path, embeddings: bool, whole: bool) -> int: ...
    def close(self) -> None: ...


class UserMemory:
    """One user's memories, from `Memory.user`. Nothing done through it reads or changes another's.

    Wherever an id is taken, the short one that a context shows will do.
    """

    def __init__(self, store: Store, id: str | None) -> None:
        self._store = store
        self.id = id
        """None for the user of a server's token."""

    def __repr__(self) -> str:
        return f"UserMemory({self.id!r})"

    def _call(self, operation: str, /, **request: object) -> Any:
        if "user" in request:
            raise InvalidError("a call takes no `user`", "it is for the one that `Memory.user` was given")
        return json.loads(self._store.call(operation, self.id, request).decode())

    # Remembering

    def add(self, text: str, **fields: Unpack[EpisodeFields]) -> Added:
        """Remembers an episode, and returns once it is durable. It loads no model."""
        if not isinstance(text, str):
            raise InvalidError(
                f"the text is a {type(text).__name__}, and must be a string", "`add_messages` takes a chat"
            )
        return decode(Added, self._call("add", text=text, **with_expiry(fields)))

    def add_all(self, episodes: Iterable[str | NewEpisode]) -> builtins.list[Added]:
        """Remembers up to 10,000 episodes in one commit: all of them or, if one is invalid, none."""
        each = [with_expiry(it) if isinstance(it, Mapping) else {"text": it} for it in _listed(episodes)]
        return decode(list[Added], self._call("add_all", episodes=each)["episodes"])

    def add_messages(
        self,
        messages: str | Message | Model | Iterable[Message | Mapping[str, Any] | Model],
        *,
        wait: bool = False,
        **fields: Unpack[Filing],
    ) -> AddedMessages:
        """Remembers the new turns of a chat, in one commit. A string is the user's, and a system prompt is skipped.

        With `wait`, they are read for facts at once, and the reply's `learned` says what came of that.
        """
        turns = [{"role": "user", "content": it} if isinstance(it, str) else it for it in _listed(messages)]
        added = decode(AddedMessages, self._call("add_messages", messages=turns, **with_expiry(fields)))
        try:
            return dataclasses.replace(added, learned=self.learn([it.id for it in added.episodes])) if wait else added
        except AnnalsError as error:
            error.add_note("The messages are stored, and wait to be read for facts. Do not add them again.")
            raise

    def update(
        self,
        id: str,
        text: str | None = None,
        *,
        metadata: Mapping[str, Any] | None = None,
        unset: Sequence[str] | None = None,
        expires: Time | timedelta | None = None,
        never_expires: bool = False,
    ) -> Episode:
        """Changes what is given of one episode. The facts that rested on an old text go, and the new one waits to be read."""
        changes = with_expiry({"text": text, "metadata": metadata, "unset": unset, "expires": expires})
        return decode(Episode, self._call("update", id=id, never_expires=never_expires, **changes))

    def relabel(
        self,
        *,
        episodes: Sequence[str] | None = None,
        session: str | None = None,
        in_wing: str | None = None,
        wing: str | None = None,
        room: str | None = None,
        set: Mapping[str, Any] | None = None,
        unset: Sequence[str] | None = None,
    ) -> int:
        """Changes the wing, room or metadata of `episodes`, a `session` or all `in_wing`, and gives how many changed."""
        which = {"episodes": episodes, "session": session, "in_wing": in_wing}
        return int(self._call("relabel", **which, wing=wing, room=room, set=set, unset=unset)["episodes"])

    # Recalling

    def search(
        self,
        query: str,
        *,
        limit: int | None = None,
        mode: Mode | None = None,
        session: str | None = None,
        rerank: bool | None = None,
        explain: bool | None = None,
        min_relevance: float | None = None,
        now: Time | None = None,
        **filters: Unpack[Filters],
    ) -> Results:
        """The episodes that best answer a query: ten, unless `limit` says. `now` anchors words such as "last week"."""
        options = {"limit": limit, "mode": mode, "rerank": rerank, "explain": explain, "min_relevance": min_relevance}
        return decode(Results, self._call("search", query=query, session=session, now=now, **options, **filters))

    def context(
        self,
        query: str | None = None,
        *,
        budget: int | None = None,
        session: str | None = None,
        without_session: str | None = None,
        without_episodes: Sequence[str] | None = None,
        without_facts: Sequence[str] | None = None,
        without_standing: bool = False,
        coding: bool = False,
        branch: str | None = None,
        now: Time | None = None,
        **filters: Unpack[Filters],
    ) -> Context:
        """What a prompt should be told, in `budget` tokens: 1,500 by default. With no query, it is an opening brief.

        `session` adds that conversation's latest turns. `without_session` recalls nothing from one that the prompt holds.
        """
        without = {
            "session": without_session,
            "episodes": without_episodes,
            "facts": without_facts,
            "standing": without_standing,
        }
        options = {"budget": budget, "session": session, "coding": coding, "branch": branch, "now": now}
        left_out = {f"without_{name}": value for name, value in without.items()}
        return decode(Context, self._call("context", query=query, **options, **left_out, **filters))

    def episode(self, id: str) -> Episode:
        """One episode or, for a fact's id, the last one that it was read in."""
        return decode(Episode, self._call("episode", id=id))

    get = episode

    def history(self, id: str) -> builtins.list[Version]:
        """Each version of an episode, the oldest first. `why` gives the history of a fact."""
        return decode(list[Version], self._call("history", id=id)["versions"])

    def list(
        self,
        *,
        limit: int | None = None,
        cursor: int | None = None,
        oldest_first: bool = False,
        session: str | None = None,
        **filters: Unpack[Filters],
    ) -> Page:
        """A page of episodes: the last 20, or a whole session. `cursor` goes on from an earlier page's `next`."""
        options = {"limit": limit, "cursor": cursor, "oldest_first": oldest_first, "session": session}
        return decode(Page, self._call("log", **options, **filters))

    def log(self, *, limit: int | None = None, session: str | None = None, **filters: Unpack[Filters]) -> _Episodes:
        """The episodes of the last page that `list` would give."""
        return self.list(limit=limit, session=session, **filters).episodes

    def around(self, id: str, turns: int = 3) -> _Episodes:
        """An episode with the turns of its session on either side."""
        return decode(Page, self._call("log", around=id, turns=turns)).episodes

    def wings(self) -> builtins.list[Wing]:
        """The wings and their rooms, with counts."""
        return decode(list[Wing], self._call("wings")["wings"])

    def sessions(
        self,
        session: str | None = None,
        *,
        wing: str | None = None,
        branch: str | None = None,
        file: str | None = None,
        since: Time | None = None,
        until: Time | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> SessionPage:
        """What each session was asked and did."""
        filters = {"session": session, "wing": wing, "branch": branch, "file": file, "since": since, "until": until}
        return decode(SessionPage, self._call("sessions", limit=limit, cursor=cursor, **filters))

    def export(self, file: StrPath, *, embeddings: bool = False) -> int:
        """Writes every episode as a line of JSON, and gives their number. The file appears whole or not at all."""
        return self._export(file, embeddings=embeddings, whole=False)

    def export_all(self, file: StrPath) -> int:
        """The same for the whole memory, with its facts, corrections and aliases. `annals import` takes it back."""
        return self._export(file, embeddings=False, whole=True)

    def _export(self, file: StrPath, *, embeddings: bool, whole: bool) -> int:
        try:
            with tempfile.TemporaryDirectory(
                prefix=".annals-", dir=Path(file).parent, ignore_cleanup_errors=True
            ) as scratch:
                partial = Path(scratch, "export")
                partial.touch(0o600)
                count = self._store.export(self.id, partial, embeddings, whole)
                os.replace(partial, file)
                return count
        except OSError as error:
            raise StorageError(f"cannot write {file}: {error.strerror}") from error

    # Facts

    def learn(self, episodes: str | Iterable[str]) -> Learned:
        """Reads these episodes for facts, unless that is done, and says what came of it."""
        return decode(Learned, self._call("learn", episodes=_listed(episodes)))

    def consolidate(self) -> Consolidated:
        """Reads all the user's unread episodes for facts."""
        return decode(Consolidated, self._call("consolidate"))

    def reconsolidate(self) -> Consolidated:
        """Reads every episode again. Corrections stand."""
        return decode(Consolidated, self._call("consolidate", redo=True))

    def facts(self, about: str | None = None, *, hops: int = 1, **filters: Unpack[FactFilters]) -> _Facts:
        """The facts that hold now, in the order in which they began: all, or those within `hops` of an entity."""
        return decode(_Facts, self._call("graph", entity=about, hops=hops, **_with_kinds(filters))["facts"])

    def path(self, start: str, end: str, **filters: Unpack[FactFilters]) -> _Facts | None:
        """A shortest chain of facts from one entity to another, if there is one."""
        try:
            return decode(_Facts, self._call("graph", entity=start, to=end, **_with_kinds(filters))["facts"])
        except NotFoundError:
            return None

    def why(self, id: str) -> Explanation:
        """Why a fact is believed, what it replaced, and what ended it."""
        return decode(Explanation, self._call("why", id=id))

    def add_fact(
        self,
        subject: str,
        predicate: str,
        object: str,
        *,
        time: Time | None = None,
        qualifier: str | None = None,
        wing: str | None = None,
        replaces: bool | None = None,
    ) -> Fact:
        """States a value in a slot, such as `add_fact("me", "lives_in", "Leeds")`."""
        options = {"time": time, "qualifier": qualifier, "wing": wing, "replaces": replaces}
        return decode(Fact, self._call("fact/add", subject=subject, predicate=predicate, object=object, **options))

    def say(
        self,
        text: str,
        *,
        kind: FactKind = "state",
        about: str | None = None,
        time: Time | None = None,
        wing: str | None = None,
    ) -> Fact:
        """States a fact in one sentence, such as `say("Answer without emojis", kind="instruction")`."""
        return decode(Fact, self._call("fact/say", text=text, kind=kind, about=about, time=time, wing=wing))

    def correct_fact(self, id: str, value: str, *, time: Time | None = None, never_true: bool = False) -> Fact:
        """Gives an attribute its right object, or any other fact its right sentence."""
        return decode(Fact, self._call("fact/correct", id=id, value=value, time=time, never_true=never_true))

    def end_fact(self, id: str, time: Time | None = None) -> Fact:
        """Says that a fact no longer holds."""
        return decode(Fact, self._call("fact/end", id=id, time=time))

    def retract_fact(self, id: str) -> Fact:
        """Says that a fact was never true."""
        return decode(Fact, self._call("fact/retract", id=id))

    def pin_fact(self, id: str, pinned: bool = True) -> Fact:
        """Puts a fact in every context, or keeps it out of their standing part."""
        return decode(Fact, self._call("fact/pin" if pinned else "fact/unpin", id=id))

    def aliases(self) -> dict[str, str]:
        """Each other name, with the entity that it stands for."""
        return dict(self._call("alias/list")["aliases"])

    def add_alias(self, name: str, entity: str) -> None:
        """Makes a name stand for an entity, in every fact."""
        self._call("alias/add", name=name, entity=entity)

    def remove_alias(self, name: str) -> None:
        """Makes a name an entity of its own again."""
        self._call("alias/remove", name=name)

    # Forgetting

    def forget(self, id: str | None = None, **selection: Unpack[Selection]) -> Forgotten:
        """Erases one episode or fact, or a selection, from every file, with the facts that rest on it alone."""
        return decode(Forgotten, self._call("forget", id=id, **selection))

    delete = forget

    def preview_forget(self, id: str | None = None, **selection: Unpack[Selection]) -> Forgotten:
        """What `forget` would erase now."""
        return decode(Forgotten, self._call("forget", id=id, dry_run=True, **selection))

    def forget_fact(self, id: str, *, with_episodes: bool = False) -> Forgotten:
        """Erases a fact, even a retracted one, and if asked the episodes that hold its words."""
        return decode(Forgotten, self._call("forget", fact=id, with_episodes=with_episodes))

    def preview_forget_fact(self, id: str, *, with_episodes: bool = False) -> Forgotten:
        """What `forget_fact` would erase now."""
        return decode(Forgotten, self._call("forget", fact=id, with_episodes=with_episodes, dry_run=True))


def _listed(items: Any) -> list[Any]:
    """A string, a mapping or a Pydantic model is one item, and not its letters or its keys."""
    is_one = not isinstance(items, Iterable) or isinstance(items, str | Mapping) or hasattr(items, "model_dump")
    return [items] if is_one else list(items)


def _with_kinds(filters: FactFilters) -> dict[str, object]:
    return {**filters, "kind": _listed(filters.get("kind") or [])}
