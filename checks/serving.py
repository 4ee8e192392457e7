"""Starts the real server on loopback. `python -m checks.serving COMMAND...` runs a command with URL filled in."""

import contextlib
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx

ROOT = Path(__file__).parent.parent
BASISFIT = (sys.executable, "-c", "from basisfit.cli import main; main()")
START_SECONDS = 300  # enough to compile every kernel on a busy machine


@dataclass(frozen=True)
class Server:
    process: subprocess.Popen[bytes]
    port: int
    log: Path

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def client(self) -> httpx.Client:
        return httpx.Client(base_url=self.url, timeout=120, trust_env=False)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def run(*command: Any, **options: Any) -> str:
    """The output of a command that must succeed."""
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, timeout=1200, **options)
    assert done.returncode == 0, f"{command} failed:\n{done.stdout[-4000:]}\n{done.stderr[-4000:]}"
    return done.stdout


@contextlib.contextmanager
def listening(command: Sequence[Any], port: int, **options: Any) -> Iterator[Server]:
    """Runs a command, from the time that /readyz says yes on its port."""
    with tempfile.NamedTemporaryFile(prefix="basisfit-", suffix=".log") as log:
        process = subprocess.Popen([str(word) for word in command], stdout=log, stderr=subprocess.STDOUT, **options)
        server = Server(process, port, Path(log.name))
        try:
            _wait_until_ready(server)
            yield server
        finally:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(30)
            process.kill()
            process.wait()


def serving(
    *arguments: str, program: Sequence[Any] = BASISFIT, port: int = 0, cwd: Path | None = None, **settings: Any
) -> contextlib.AbstractContextManager[Server]:
    """`basisfit serve`, with settings named as in `Settings`."""
    port = port or free_port()
    environment = {name: value for name, value in os.environ.items() if not name.startswith("BASISFIT_")}
    environment |= {f"BASISFIT_{name.upper()}": str(value) for name, value in settings.items()}
    return listening([*program, "serve", "--port", port, *arguments], port, env=environment, cwd=cwd)


def _wait_until_ready(server: Server) -> None:
    deadline = time.monotonic() + START_SECONDS
    with server.client() as client:
        while server.process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(httpx.TransportError):
                if client.get("/readyz").is_success:
                    return
            time.sleep(0.05)
    raise RuntimeError(f"The server did not get ready:\n{server.log.read_text()[-4000:]}")


def assert_fits(server: Server) -> None:
    request = {"data": {"x": [0, 1, 2, 3], "y": [1, 3, 5, 8]}, "basis": [{"kind": "linear"}]}
    with server.client() as client:
        coefficients = client.post("/v1/fit", json=request).raise_for_status().json()["coefficients"]
        assert [round(value, 9) for value in coefficients] == [0.8, 2.3]
        upload = {"file": "x,y\n0,1\n1,3\n2,5\n3,8\n", "request": '{"basis": [{"kind": "linear"}]}'}
        assert client.post("/v1/fit", files=upload).json()["coefficients"] == coefficients
        for page in ("/", "/workbench/plotly.min.js", "/docs/assets/swagger-ui-bundle.js", "/openapi.json"):
            client.get(page).raise_for_status()


if __name__ == "__main__":
    with serving() as live:
        status = subprocess.call([live.url if word == "URL" else word for word in sys.argv[1:]])
    sys.exit(status)
