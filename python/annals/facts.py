"""Facts, and why they are believed."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from annals.arguments import FactKind
from annals.episodes import Added, Episode


@dataclass(frozen=True, kw_only=True)
class Origin:
    """Who stands behind a piece of evidence."""

    kind: Literal["extracted", "stated", "imported", "kept", "reported"]
    by: str | None = None
    """The extractor."""
    from_: str | None = None
    """The tool that it was imported from."""
    citing: str | None = None


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """One occasion on which a fact, or its end, was asserted."""

    episode: str | None
    draws_on: list[str] = field(default_factory=list)
    """The earlier turns without which the quote cannot be understood."""
    quote: str | None
    said: datetime
    recorded: datetime
    origin: Origin
    confidence: float
    member: str | None = None
    """The other member of a shared wing whose word it is."""


@dataclass(frozen=True, kw_only=True)
class Ending:
    """Why a fact no longer holds."""

    replaced_by: str | None
    evidence: Evidence


@dataclass(frozen=True, kw_only=True)
class Fact:
    """Something that held for a stretch of time."""

    id: str
    kind: FactKind
    text: str
    """One sentence that stands alone."""
    subject: str
    predicate: str
    object: str
    entities: list[str]
    qualifier: str | None
    wing: str | None
    valid_from: datetime
    valid_to: datetime | None
    evidence: list[Evidence]
    ended_by: Ending | None
    pinned: bool | None = None

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """A fact, with the facts and episodes that it refers to."""

    fact: Fact
    replaced: list[Fact]
    replaced_by: Fact | None
    episodes: list[Episode]


@dataclass(frozen=True, kw_only=True)
class Learned:
    """What some episodes have taught."""

    new: list[Fact]
    confirmed: list[Fact]
    """Those that were known already."""
    ended: list[Fact]
    """Those that they have ended or replaced."""


@dataclass(frozen=True, kw_only=True)
class AddedMessages:
    """What became of some messages."""

    episodes: list[Added]
    """One for each that was not skipped, in order."""
    skipped: int
    learned: Learned | None = None
    """Given if it was waited for."""


@dataclass(frozen=True, kw_only=True)
class Consolidated:
    """What one consolidation did."""

    episodes: int
    new_facts: int
    expired: int
    rejected: int
    rejections: dict[str, int]
    passed_over: dict[str, int]
    failed: int
    """How many episodes the extractor failed on. They stay in the backlog."""
    last_error: str | None
    given_up: dict[str, int]
    """How many episodes in the backlog have been given up, now or earlier, by the reason, such as `refused`."""
