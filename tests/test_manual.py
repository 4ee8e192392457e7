"""The manual's first examples are real, and its links lead somewhere."""

import json
import re
from pathlib import Path

import pytest

import basisfit
from basisfit.operations.encoding import encode

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_readme_shows_what_its_request_gets():
    readme = PAGES[0].read_text("utf-8")
    request, shown = re.search(r"-d '(.*)'", readme)[1], re.search(r'^(\{"terms".*),…$', readme, re.MULTILINE)[1]
    answer = json.loads(encode(basisfit.fit(**json.loads(request))))
    shown = json.loads(shown + "}")
    assert answer["terms"] == shown["terms"]
    for field in ("coefficients", "standard_errors"):
        assert answer[field] == pytest.approx(shown[field], rel=1e-14)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
