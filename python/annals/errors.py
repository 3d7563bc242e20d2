"""What a call may raise. All are kinds of `AnnalsError`."""


class AnnalsError(Exception):
    """A call was refused, or failed."""

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint
        """What to do next, where that is known."""

    def __str__(self) -> str:
        return f"{self.message}; {self.hint}" if self.hint else self.message


class InvalidError(AnnalsError, ValueError):
    """An argument, a setting or an input was refused."""


class NotFoundError(AnnalsError, LookupError):
    """The user has no such episode, fact or alias."""


class UnavailableError(AnnalsError):
    """A server is away or busy, or another process holds the store. The same call may succeed later."""


class ModelError(UnavailableError):
    """A model could not be downloaded, loaded or reached."""


class StorageError(AnnalsError):
    """The disk or the operating system refused, here or on the server."""


class DamagedError(StorageError):
    """Stored data failed a check."""


class IncompatibleError(AnnalsError):
    """The store has another format, embedding model or backend than this program can use."""


class UnauthorizedError(AnnalsError):
    """The server does not know the token, or it has expired or been revoked."""


class ForbiddenError(AnnalsError):
    """The token does not allow it."""


class QuotaExceededError(ForbiddenError):
    """The user has no room left on the server."""
