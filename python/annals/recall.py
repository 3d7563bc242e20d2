"""What a search or a context gives."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, overload

from annals import tables
from annals.episodes import Episode
from annals.facts import Fact

if TYPE_CHECKING:
    import pandas
    import pyarrow


@dataclass(frozen=True, kw_only=True)
class Contribution:
    """One signal behind a score."""

    signal: str
    value: float
    weight: float


@dataclass(frozen=True, kw_only=True)
class Hit(Episode):
    """An episode that a search found."""

    score: float
    """It orders the hits of one search."""
    relevance: float
    """How likely it is to be needed, from 0 to 1."""
    signals: list[Contribution]
    """Filled by `explain`."""
    relevance_signals: list[Contribution] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Results:
    """The answer to a search, the best first."""

    hits: list[Hit]
    notices: list[str]
    """Each reason why the hits may be worse than they could be."""
    took_ms: float

    def __iter__(self) -> Iterator[Hit]:
        return iter(self.hits)

    def __len__(self) -> int:
        return len(self.hits)

    @overload
    def __getitem__(self, index: int) -> Hit: ...
    @overload
    def __getitem__(self, index: slice) -> list[Hit]: ...
    def __getitem__(self, index: int | slice) -> Hit | list[Hit]:
        return self.hits[index]

    def to_arrow(self) -> "pyarrow.Table":
        """A row for each hit."""
        return tables.to_arrow(self.hits, Hit)

    def to_pandas(self) -> "pandas.DataFrame":
        return tables.to_pandas(self.hits, Hit)


@dataclass(frozen=True, kw_only=True)
class Excerpt(Episode):
    """An episode as a context shows it."""

    passage: str
    outdated: list[Fact]
    """What it says that has since ended."""
    retracted: list[str]


@dataclass(frozen=True, kw_only=True)
class Context:
    """What a prompt should be told."""

    text: str
    """Ready for a prompt, and empty if there is nothing to tell."""
    tokens: int
    working: list[Excerpt]
    """The session's latest turns."""
    facts: list[Fact]
    standing: list[str]
    """The ids of the facts that are in every context."""
    episodes: list[Excerpt]
    """What was recalled for this query."""
    notices: list[str]
    took_ms: float

    def __str__(self) -> str:
        return self.text
