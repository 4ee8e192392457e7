"""Errors, as RFC 9457 problem details."""

from basisfit_schemas.base import Result


class FieldProblem(Result):
    """What is wrong with one field."""

    pointer: str
    """Where the field is in the request as sent, such as `#/basis/0/degree`."""
    detail: str
    """What is wrong with it."""


class Problem(Result):
    """Why a request was refused."""

    type: str
    """A URI for the kind of problem."""
    title: str
    """The kind of problem, in words."""
    status: int
    """The HTTP status."""
    code: str
    """The kind of problem, for programs: `rank_deficient`, `missing_value` and so on."""
    detail: str
    """The cause and the remedy."""
    errors: list[FieldProblem]
    """The fields at fault."""
    terms: list[str] | None = None
    """For `rank_deficient`: the terms that depend on each other."""
