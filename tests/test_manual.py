"""The passes' texts: whole, true to the tool, and the same in the docs, whose links all resolve."""

import json
import re
from functools import cache
from pathlib import Path

import pytest

from codemods.passes import PASSES
from codemods.report.manual import sections_of
from codemods.report.reference import reference_pages

ROOT = Path(__file__).parent.parent
DOCS = ROOT / "docs"


@pytest.mark.parametrize("rule", PASSES, ids=lambda rule: rule.name)
def test_the_example_is_what_the_tool_does(rule, project):
    sections = sections_of(rule)
    assert list(sections) == ["Symptom", "Cause", "Example", "Withheld", "Reference"]
    lead, kind, code = re.match(r"(.*?)```(\w+)\n(.*?)```", sections["Example"], re.DOTALL).groups()
    options = ["--select", rule.name, *" ".join(re.findall(r"`(--.*?)`", lead)).split()]
    before, after = (
        "".join(f"{line[1:]}\n" for line in code.splitlines() if line[:1] != other)
        if kind == "diff"
        else code
        for other in "+-"
    )
    name = "setup.py" if "`setup.py`" in lead else "train.py"
    project.write(name, before)
    for pin in re.findall(r"`(\S+)` in `requirements.txt`", lead):
        project.write("requirements.txt", f"{pin}\n")
    findings = json.loads(project.run("check", "--format", "json", *options).stdout)["findings"]
    project.run("apply", "--review", *options)
    assert {finding["pass"] for finding in findings} == {rule.name}
    assert project.read(name) == after


def test_the_reference_pages_are_current(request):
    pages = {DOCS / name: text for name, text in reference_pages(PASSES).items()}
    stale = {*DOCS.glob("passes/*")} - {*pages}
    if request.config.getoption("--refresh"):
        while stale:
            stale.pop().unlink()
        for path, text in pages.items():
            path.write_text(text, encoding="utf-8")
    assert not stale, "run `make docs`"
    for path, text in pages.items():
        assert path.read_text(encoding="utf-8") == text, "run `make docs`"


def test_the_index_has_an_anchor_and_a_link_for_each_pass():
    index = DOCS / "passes.md"
    names = {rule.name for rule in PASSES}
    assert names <= anchors_of(index)
    assert names <= {link.partition("#")[2] for link in links_of(index)}


@pytest.mark.parametrize(
    "page", sorted([*ROOT.glob("*.md"), *DOCS.rglob("*.md")]), ids=lambda page: page.stem
)
def test_relative_links_resolve(page):
    def resolves(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors_of(target))

    assert [link for link in links_of(page) if not resolves(link)] == []


def prose_of(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL | re.MULTILINE)


def links_of(page):
    return re.findall(r"\]\((?!\w+:)([^)\s]+)\)", re.sub(r"(`+).*?\1", "", prose_of(page)))


@cache
def anchors_of(page):
    """The page's own anchors, and those that GitHub makes of its headings."""
    text = prose_of(page)
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    slugs = {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
    return slugs | {*re.findall(r'<a id="(.*?)">', text)}
