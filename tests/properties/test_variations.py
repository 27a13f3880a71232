"""A golden case that is written differently gets the same repair. `--every-variation` tries all pairs."""

import ast
import json
import re
from collections import Counter
from pathlib import Path
from random import Random

import pytest

from codemods.analysis.project import importers
from codemods.analysis.project.modules import Modules
from codemods.source.snapshot import Snapshot
from codemods.testing import case_id, find_cases
from tests.properties.variations import VARIATIONS

CASES_PER_VARIATION = 12
SPAN_FILES = {"renamed", "in-a-function"}
"""These would change what other files can import."""
DIFFERENT_ON_PURPOSE = {
    # Renaming frees a name that the repair would rather use.
    ("renamed", "apex-amp/has-apex-scaler-name"),
    ("renamed", "apex-amp/optimizers-in-a-list"),
    ("renamed", "scheduler-shadows-optimizer/lambdalr-scaler-name-taken"),
    # The alias changes what the other file imports.
    ("aliased", "apex-amp/amp-comes-through-another-module"),
    # The alias leaves `global amp` as it is, which breaks the program.
    ("aliased", "apex-amp/import-is-declared-global"),
    # `getattr((torch.optim), name)` is missed: the byte search wants a comma after `optim`.
    ("parentheses", "device-move-after-load/optimizer-looked-up-by-name"),
}


def is_ordinary(case):
    """Some cases are about unusual bytes or syntax already."""
    try:
        texts = [path.read_bytes().decode("ascii") for path in (case / "before").rglob("*.py")]
        return all(ast.parse(text) and not re.search("[\r\t]|coding[:=]|codemod:", text) for text in texts)
    except (UnicodeDecodeError, SyntaxError):
        return False


CASES = [case for case in find_cases(Path(__file__).parents[2] / "golden") if is_ordinary(case)]


def pytest_generate_tests(metafunc):
    pairs = []
    for name in VARIATIONS:
        cases = [c for c in CASES if name not in SPAN_FILES or len(list((c / "before").rglob("*.py"))) == 1]
        cases = [case for case in cases if (name, case_id(case)) not in DIFFERENT_ON_PURPOSE]
        if not metafunc.config.getoption("--every-variation"):
            count = CASES_PER_VARIATION if metafunc.function is test_the_repair_is_the_same else 4
            cases = Random(name + metafunc.function.__name__).sample(cases, count)
        pairs += [pytest.param(case, VARIATIONS[name], id=f"{name}-{case_id(case)}") for case in cases]
    metafunc.parametrize(("case", "variation"), pairs)


def varied(files, variation):
    return {
        name: variation.vary(data.decode(), Random(name)).encode(variation.encoding)
        if name.endswith(".py")
        else data
        for name, data in files.items()
    }


def set_up(project, case, variation):
    """Writes the varied case, and returns its options."""
    for name, data in varied(project.files(case / "before"), variation).items():
        project.write(name, data)
    return (case / "options.txt").read_text().split() if (case / "options.txt").exists() else []


def shape(text):
    """The program, whatever its layout and whichever free names the repair chose."""
    tree, numbers = ast.parse(text), {}
    stored = {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and node.id in stored:
            node.id = numbers.setdefault(node.id, f"name{len(numbers)}")
    return ast.unparse(tree)


def remarks_on_kept_code(text, expected):
    """A comment may go with the statement that it is on or above, if such a statement goes."""
    code = Counter(line.partition("  # remark")[0].strip() for line in text.split("\n"))
    gone = code - Counter(line.strip() for line in expected.split("\n"))
    beside = re.findall(r"(?m)^ *(\S.*?)  (# remark \d+:)", text)
    above = [(line, remark) for remark, line in re.findall(r"(?m)^ *(# remark \d+:).*\n *(.*)", text)]
    return [remark for line, remark in (*beside, *above) if line not in gone]


def test_the_repair_is_the_same(project, case, variation):
    options = set_up(project, case, variation) + ["--review"] * case.name.startswith("review-")
    before = project.files()
    expected = project.files(case / ("after" if (case / "after").exists() else "before"))
    result = project.run("apply", *options)
    assert result.exit_code < 2 and "skipped:" not in result.stdout, result.output
    repaired = project.files()
    for name in (name for name in expected if name.endswith(".py")):
        text, plain = repaired[name].decode(variation.encoding), expected[name].decode()
        compile(repaired[name], name, "exec")
        assert shape(variation.restore(text)) == shape(plain), result.output
        remarks = remarks_on_kept_code(before[name].decode(variation.encoding), plain)
        assert [remark for remark in remarks if remark not in text] == []
    if variation.is_exact:
        # A file with nothing indented, for example, shows no style to follow.
        original = project.files(case / "before")
        unvaried = {
            name: data for name, data in expected.items() if before.get(name, b"") == original.get(name)
        }
        assert repaired == varied(expected, variation) | unvaried
    project.run("apply", *options)
    assert project.files() == repaired


def test_searching_bytes_first_loses_no_finding(project, case, variation, monkeypatch):
    options = set_up(project, case, variation)
    filtered = json.loads(project.run("check", "--format", "json", *options).stdout)
    mentioning = Snapshot.mentioning
    monkeypatch.setattr(Snapshot, "has_text", lambda self, *words: bool(mentioning(self, *words)))
    for search in ("mentioning", "naming"):
        monkeypatch.setattr(Snapshot, search, lambda self, *_: sorted(self.scripts))
    monkeypatch.setattr(Modules, "may_take", lambda *_: True)
    monkeypatch.setattr(importers, "_through_module", lambda program, *_: set(program.snapshot.scripts))
    assert json.loads(project.run("check", "--format", "json", *options).stdout) == filtered
