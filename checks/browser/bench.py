"""The page as a user works it, and the API as a script calls it."""

import json
import re
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import Page

from checks.serving import ROOT, Server

PATIENCE_MS = 60_000
EXAMPLES = ROOT / "service/basisfit/workbench/static/examples"
TITLES = {
    "calibration": "Calibration line",
    "catalyst": "Curved response",
    "greenhouse": "Daily cycle",
    "screening": "Many factors",
}
# Two frames, since a plot learns of a new width in the first.
SETTLED = """async () => {
    const isSettled = () => document.querySelector(".bench[aria-busy=false]:not([hidden] *, [hidden])")
        && !document.querySelector("[aria-busy=true]");
    const deadline = Date.now() + %d;
    for (let frames = 0; frames < 2; frames = isSettled() ? frames + 1 : 0) {
        if (Date.now() > deadline) throw new Error("The page stays busy.");
        await new Promise(requestAnimationFrame);
    }
}""".replace("%d", str(PATIENCE_MS))


def polynomial(x, y, degree=1, **fields):
    return {"response": y, "basis": [{"kind": "polynomial", "inputs": [x], "degree": degree}], **fields}


class Bench:
    def __init__(self, page: Page, server: Server):
        self.page, self.server = page, server
        self.view = page.locator("main:not([hidden])")
        self.table = b""
        self.refusals = set()  # the statuses that a test provokes, which Chromium itself logs as errors
        self._errors, self._addresses = [], []
        page.set_default_timeout(PATIENCE_MS)
        page.context.on("console", lambda message: message.type == "error" and self._errors.append(message.text))
        page.context.on("weberror", lambda thrown: self._errors.append(str(thrown.error)))
        page.context.on("request", lambda request: self._addresses.append(request.url))
        page.goto(server.url)

    def assert_quiet(self):
        provoked = re.compile(rf"Failed to load resource: .*\b({'|'.join(map(str, self.refusals)) or '(?!)'})\b")
        assert [error for error in self._errors if not provoked.match(error)] == []
        own = (f"{self.server.url}/", f"blob:{self.server.url}/", "data:")
        assert [address for address in self._addresses if not address.startswith(own)] == []

    def api(self, route, **request):
        with self.server.client() as client:
            return client.post(f"/v1/{route}", json=request).raise_for_status().json()

    def fit(self, request, **options):
        """The API's own answer for the table that is open."""
        with self.server.client() as client:
            parts = {"data": {"request": json.dumps(request)}, "files": {"file": self.table}}
            return client.post("/v1/fit", **parts, **options).raise_for_status().json()

    def settle(self):
        self.page.evaluate(SETTLED)

    def example(self, name):
        self.table = (EXAMPLES / f"{name}.csv").read_bytes()
        self.press(TITLES[name])

    def pick(self, path: Path):
        self.table = path.read_bytes()
        with self.page.expect_file_chooser() as chooser:
            self.control("button", "Choose a file").click()
        chooser.value.set_files(path)
        self.settle()

    def paste(self, text):
        self.table = text.encode()
        self.page.evaluate("text => navigator.clipboard.writeText(text)", text)
        self.page.keyboard.press("Control+V")
        self.settle()

    def control(self, role, name):
        """Of several, the last: that of the newest basis."""
        return self.view.get_by_role(role, name=name, exact=name not in TITLES.values()).last

    def press(self, name):
        self.control("button", name).click()
        self.settle()

    def choose(self, name, option):
        self.control("combobox", name).select_option(label=option)
        self.settle()

    def type(self, name, value):
        self.control("textbox", name).fill(str(value))
        self.settle()

    def tick(self, *names, checked=True):
        for name in names:
            self.control("checkbox", name).set_checked(checked)
        self.settle()

    def rows(self, selector):
        """The texts of a table: for each row's heading, its cells by their column's heading."""
        cells = "table => [...table.rows].map(row => [...row.cells].map(cell => cell.textContent))"
        headings, *rows = self.page.locator(selector).evaluate(cells)
        return {row[0]: dict(zip(headings[1:], row[1:])) for row in rows}

    def figures(self, selector):
        return dict(zip(*(self.page.locator(f"{selector} {tag}").all_text_contents() for tag in ("dt", "dd"))))

    def traces(self, name):
        assert self.page.locator(f"#{name}-plot .trace").first.is_visible()
        return {trace["name"]: trace for trace in self.page.locator(f"#{name}-plot .plot").evaluate("p => p.data")}

    def notice_at(self, pointer):
        return self.view.locator(f'aside [data-pointer="{pointer}"] > .notice:visible')

    def download(self, name) -> bytes:
        with self.page.expect_download() as started:
            self.control("button", name).click()
        return started.value.path().read_bytes()

    def copy(self, language):
        self.control("button", f"Copy as {language}").click()
        self.control("button", "Copied").wait_for()
        return self.page.evaluate("navigator.clipboard.readText()")

    def run_copies(self, folder, **variables):
        """What the copied curl command and the copied Python script print."""
        for language, program in (("curl", "/bin/sh"), ("Python", sys.executable)):
            options = {"cwd": folder, "env": {"PATH": "/usr/local/bin:/usr/bin:/bin", **variables}, "timeout": 120}
            yield json.loads(subprocess.check_output([program, "-c", self.copy(language)], **options))
