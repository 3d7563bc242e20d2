"""The types of what calls take. An argument that is None counts as not given."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime, timedelta
from os import PathLike
from typing import Any, Literal, NotRequired, TypeAlias, TypedDict

StrPath: TypeAlias = str | PathLike[str]
Time: TypeAlias = datetime | date | str
"""One with no offset is read in the user's time zone."""
Role: TypeAlias = Literal["user", "assistant", "tool", "system", "document"]
FactKind: TypeAlias = Literal["attribute", "state", "event", "plan", "instruction", "decision"]
Mode: TypeAlias = Literal["hybrid", "keyword", "vector"]


class Filing(TypedDict, total=False):
    """How new episodes are filed."""

    session: str | None
    """The conversation, whose turns are ordered as written. The default is the run."""
    time: Time | None
    """When it was said. The default is now."""
    wing: str | None
    """The project or person that it is about."""
    room: str | None
    """The topic within the wing."""
    agent: str | None
    run: str | None
    expires: Time | timedelta | None
    """When, or how long from now, to forget it. A plain date means its end."""
    metadata: Mapping[str, Any] | None


class EpisodeFields(Filing, total=False):
    """All that an episode may have besides its text."""

    key: str | None
    """The source's own id: the same key again applies what is given, and keeps the rest."""
    role: Role | None
    speaker: str | None
    embedding: Sequence[float] | None
    embedding_model: str | None


class NewEpisode(EpisodeFields):
    text: str


class Message(TypedDict):
    """A turn as models' APIs take it. Of a list of parts, the text is kept."""

    role: str
    content: str | Sequence[Any] | None
    name: NotRequired[str | None]
    id: NotRequired[str | None]
    """With a session or a run, the same id again changes nothing, and brings back nothing that was forgotten."""


class Filters(TypedDict, total=False):
    """Which episodes count."""

    wing: str | None
    room: str | None
    agent: str | None
    run: str | None
    role: Role | Sequence[Role] | None
    where: Mapping[str, Any] | None
    """Metadata that they must have."""
    since: Time | None
    until: Time | None
    filter: Mapping[str, Any] | None
    """Conditions in the manner of MongoDB, such as `{"priority": {"$gte": 3}}`."""


class FactFilters(TypedDict, total=False):
    """Which facts count. The default is all that hold now."""

    wing: str | None
    agent: str | None
    run: str | None
    as_of: Time | None
    """What was true then."""
    known_at: Time | None
    """What was believed then."""
    kind: FactKind | Sequence[FactKind] | None
    history: bool | None
    """Those that have ended, too."""


class Selection(TypedDict, total=False):
    """What is to be forgotten: one of these, or an agent and a run."""

    episodes: Sequence[str] | None
    session: str | None
    wing: str | None
    agent: str | None
    run: str | None
    before: Time | None
    all: bool | None
