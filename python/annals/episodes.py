"""Episodes, and what is said of writing and erasing them."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from datetime import datetime
from typing import TYPE_CHECKING, Any, overload

from annals import tables
from annals.arguments import Role

if TYPE_CHECKING:
    import pandas
    import pyarrow


@dataclass(frozen=True, kw_only=True)
class Episode:
    """One remembered turn, note or passage."""

    id: str
    user: str
    key: str
    """The source's own id for it, or else its id."""
    session: str | None
    role: Role
    speaker: str | None
    time: datetime
    wing: str | None
    room: str | None
    metadata: dict[str, Any]
    text: str
    expires: datetime | None = None

    @property
    def episode(self) -> "Episode":
        """The episode alone, without what a hit, an excerpt or a version adds."""
        return Episode(**{it.name: getattr(self, it.name) for it in fields(Episode)})


@dataclass(frozen=True, kw_only=True)
class Version(Episode):
    """An episode as it was for a while."""

    recorded: datetime
    """When it was written."""


@dataclass(frozen=True, kw_only=True)
class Page:
    """One page of a listing, in the order written."""

    episodes: list[Episode]
    next: int | None = None
    """The `cursor` of the next page, if there is one."""

    def __iter__(self) -> Iterator[Episode]:
        return iter(self.episodes)

    def __len__(self) -> int:
        return len(self.episodes)

    @overload
    def __getitem__(self, index: int) -> Episode: ...
    @overload
    def __getitem__(self, index: slice) -> list[Episode]: ...
    def __getitem__(self, index: int | slice) -> Episode | list[Episode]:
        return self.episodes[index]

    def to_arrow(self) -> "pyarrow.Table":
        """A row for each episode."""
        return tables.to_arrow(self.episodes, Episode)

    def to_pandas(self) -> "pandas.DataFrame":
        return tables.to_pandas(self.episodes, Episode)


@dataclass(frozen=True, kw_only=True)
class Added:
    """An episode that is durably stored."""

    id: str
    duplicate: bool
    """Its key was known with all that was given, so nothing was written."""
    updated: bool
    """Its key was known, and that episode has changed."""
    redacted: int
    """How many secrets were replaced in it."""


@dataclass(frozen=True, kw_only=True)
class Forgotten:
    """How much was forgotten, or would be."""

    episodes: int
    facts: int
    still_in: list[str] | None = None
    """For a fact, the episodes that stay and hold its words."""


@dataclass(frozen=True, kw_only=True)
class Room:
    """A topic, or the episodes of a wing that have none."""

    name: str | None
    episodes: int


@dataclass(frozen=True, kw_only=True)
class Wing:
    """A project or a person, or the episodes that are filed under none."""

    name: str | None
    episodes: int
    rooms: list[Room]


@dataclass(frozen=True, kw_only=True)
class ImportReport:
    """What an import did."""

    added: int
    updated: int
    duplicates: int
    withdrawn: int
    facts: int
    redacted: int
    skipped: dict[str, int]
    """What was left out, by the reason."""
    skipped_files: list[dict[str, str]]
    """The files that are encrypted or scanned, each with its `file` and `reason`."""
    files: int
    bytes_read: int
    users: list[str]
    failed: int
    """How many records and files could not be imported. Everything else was."""
    problems: list[dict[str, Any]]
    """The first hundred of those, each with its place and cause."""
