"""The page at `/`. It is static files, and reaches the engine through the public API like any other client."""

from fastapi import APIRouter, Request, Response
from starlette.staticfiles import StaticFiles

# plotly.js writes a style sheet into the page, and turns a plot into a picture by way of blob: and data: images.
POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' blob: data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
# Browsers must ask before reusing a script, or an upgrade would mix old modules with new ones.
_HEADERS = {"Content-Security-Policy": POLICY, "X-Content-Type-Options": "nosniff", "Cache-Control": "no-cache"}
_OWN = StaticFiles(packages=[(__name__, "static")])
_PLOTLY = StaticFiles(packages=[("plotly", "package_data")])

router = APIRouter(include_in_schema=False)


@router.get("/")
async def page(request: Request) -> Response:
    return await _send(_OWN, "index.html", request)


@router.get("/workbench/plotly.min.js")
async def plotly(request: Request) -> Response:
    return await _send(_PLOTLY, "plotly.min.js", request)


@router.get("/workbench/{path:path}")
async def asset(path: str, request: Request) -> Response:
    return await _send(_OWN, path, request)


async def _send(files: StaticFiles, path: str, request: Request) -> Response:
    response = await files.get_response(path, request.scope)
    response.headers.update(_HEADERS)
    return response
