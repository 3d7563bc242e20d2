"""The names that `annals` offers."""

from annals.arguments import Message, NewEpisode
from annals.awaited import AsyncMemory, AsyncUserMemory, AsyncWorkers
from annals.episodes import Added, Episode, Forgotten, ImportReport, Page, Room, Version, Wing
from annals.errors import (
    AnnalsError,
    DamagedError,
    ForbiddenError,
    IncompatibleError,
    InvalidError,
    ModelError,
    NotFoundError,
    QuotaExceededError,
    StorageError,
    UnauthorizedError,
    UnavailableError,
)
from annals.facts import AddedMessages, Consolidated, Ending, Evidence, Explanation, Fact, Learned, Origin
from annals.memory import Memory, Workers
from annals.recall import Context, Contribution, Excerpt, Hit, Results
from annals.sessions import SessionDigest, SessionPage
from annals.tables import Snapshot, to_arrow, to_pandas
from annals.user import UserMemory

__all__ = [
    "Added",
    "AddedMessages",
    "AnnalsError",
    "AsyncMemory",
    "AsyncUserMemory",
    "AsyncWorkers",
    "Consolidated",
    "Context",
    "Contribution",
    "DamagedError",
    "Ending",
    "Episode",
    "Evidence",
    "Excerpt",
    "Explanation",
    "Fact",
    "ForbiddenError",
    "Forgotten",
    "Hit",
    "ImportReport",
    "IncompatibleError",
    "InvalidError",
    "Learned",
    "Memory",
    "Message",
    "ModelError",
    "NewEpisode",
    "NotFoundError",
    "Origin",
    "Page",
    "QuotaExceededError",
    "Results",
    "Room",
    "SessionDigest",
    "SessionPage",
    "Snapshot",
    "StorageError",
    "UnauthorizedError",
    "UnavailableError",
    "UserMemory",
    "Version",
    "Wing",
    "Workers",
    "to_arrow",
    "to_pandas",
]
