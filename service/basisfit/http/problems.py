"""The one place where errors become HTTP: RFC 9457 problem details."""

from collections.abc import Mapping

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from basisfit.errors import BasisfitError
from basisfit_schemas.problem import FieldProblem, Problem

MEDIA_TYPE = "application/problem+json"
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


def _respond(status: int, code: str, error: BasisfitError, headers: Mapping[str, str] | None = None) -> Response:
    problem = Problem(
        type=f"urn:basisfit:problem:{code}",
        title=code.replace("_", " ").capitalize(),
        status=status,
        code=code,
        detail=_printable(error.detail),
        errors=[FieldProblem(pointer=_printable(at), detail=_printable(text)) for at, text in error.errors],
        terms=error.terms,
    )
    return Response(problem.model_dump_json(), status, headers, MEDIA_TYPE)


def _printable(text: str) -> str:
    """A file in UTF-16 can hold half a character, which JSON cannot."""
    return text.encode(errors="replace").decode()


def refusal(error: BasisfitError) -> Response:
    return _respond(error.status, error.code, error, _HEADERS.get(error.status))


def fault() -> Response:
    detail = "The server failed, through no fault of the request. Report the X-Request-ID header to its operator."
    return _respond(500, "internal_error", BasisfitError(detail))


async def no_route(_: Request, error: HTTPException) -> Response:
    if error.status_code != 405:
        return _respond(404, "not_found", BasisfitError("There is nothing at this path. /docs lists the routes."))
    allowed = (error.headers or {}).get("Allow", "GET")
    return _respond(405, "method_not_allowed", BasisfitError(f"This path takes only {allowed}."), {"Allow": allowed})
