"""Every error that basisfit raises on purpose. Each becomes one problem `code` over HTTP.

BasisfitError
    MalformedBody, Unauthorized, TooLarge, UnsupportedMediaType, Busy, DeadlineExceeded
    InvalidRequest
        UnknownColumn, LengthMismatch, MissingValue, NotNumeric, NotFinite,
        InvalidNoise, RankDeficient, InvalidModel, UnreadableFile
"""

from collections.abc import Sequence


class BasisfitError(Exception):
    """`detail` names the cause and the remedy. `errors` pairs JSON pointers with what is wrong there."""

    status: int
    code: str

    def __init__(
        self,
        detail: str,
        pointer: str | None = None,
        *,
        errors: Sequence[tuple[str, str]] = (),
        terms: list[str] | None = None,
    ) -> None:
        super().__init__(detail)
        self.detail = detail
        self.errors = [(pointer, detail)] if pointer else list(errors)
        self.terms = terms


class MalformedBody(BasisfitError):
    status, code = 400, "malformed_body"


class Unauthorized(BasisfitError):
    status, code = 401, "unauthorized"


class TooLarge(BasisfitError):
    status, code = 413, "too_large"


class UnsupportedMediaType(BasisfitError):
    status, code = 415, "unsupported_media_type"


class Busy(BasisfitError):
    status, code = 503, "busy"


class DeadlineExceeded(BasisfitError):
    status, code = 504, "deadline_exceeded"


class InvalidRequest(BasisfitError, ValueError):
    status, code = 422, "invalid_request"


class UnknownColumn(InvalidRequest):
    code = "unknown_column"


class LengthMismatch(InvalidRequest):
    code = "length_mismatch"


class MissingValue(InvalidRequest):
    code = "missing_value"


class NotNumeric(InvalidRequest):
    code = "not_numeric"


class NotFinite(InvalidRequest):
    code = "not_finite"


class InvalidNoise(InvalidRequest):
    code = "invalid_noise"


class RankDeficient(InvalidRequest):
    code = "rank_deficient"


class InvalidModel(InvalidRequest):
    code = "invalid_model"


class UnreadableFile(InvalidRequest):
    code = "unreadable_file"


def quoted(text: object, most: int = 60) -> str:
    """A user's text as it stands in a message: quoted, on one line, and short."""
    text = str(text)
    return repr(text if len(text) <= most else text[:most] + "…")


def listed(names: Sequence[object], most: int = 12) -> str:
    """The first few of a user's names, for a message."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(quoted(name) for name in names[:most]) + rest
