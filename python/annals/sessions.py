"""What coding sessions were asked and did."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Remark:
    """A few words from one episode."""

    text: str
    episode: str


@dataclass(frozen=True, kw_only=True)
class EditedFile:
    """A file that was edited."""

    path: str
    edits: int
    episode: str


@dataclass(frozen=True, kw_only=True)
class Commit:
    """A commit that was made."""

    hash: str | None
    subject: str
    branch: str | None
    episode: str


@dataclass(frozen=True, kw_only=True)
class Fix:
    """An error, and what mended it."""

    error: Remark
    remedy: Remark


@dataclass(frozen=True, kw_only=True)
class LooseEnd(Remark):
    """Something that was left open."""

    kind: Literal["todo", "failure", "request", "question"]


@dataclass(frozen=True, kw_only=True)
class Task:
    """One request, with its follow-ups."""

    request: Remark | None
    outcome: Remark | None
    started: datetime
    ended: datetime
    branches: list[str]
    files: list[EditedFile]
    commits: list[Commit]
    fixes: list[Fix]


@dataclass(frozen=True, kw_only=True)
class SessionDigest(Task):
    """A whole session."""

    session: str
    wing: str | None
    source: str | None
    open: list[LooseEnd]
    tasks: list[Task]
    other_tasks: int


@dataclass(frozen=True, kw_only=True)
class SessionPage:
    """One page of sessions, the latest first."""

    sessions: list[SessionDigest]
    next: str | None = None
    """The `cursor` of the next page, if there is one."""
