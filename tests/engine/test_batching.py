"""Fixes that were planned apart are made together only if they cannot meet."""

from pathlib import Path

import pytest

from codemods.engine.batching import batches
from codemods.findings import Finding, Fix, Location
from codemods.operations import Delete, Insert
from codemods.source.file import SourceFile

FILE = SourceFile(Path("train.py"), b"for a in b:\n    f()\n    g()\nfor c in d:\n    h()\n")
FIRST, BESIDE, SECOND = (statement for loop in FILE.tree.body for statement in loop.body)


@pytest.mark.parametrize(
    ("other", "count"),
    [
        (Insert(SECOND, "after", "two.step()"), 1),
        (Insert(FIRST, "after", "one.step()"), 1),
        (Insert(SECOND, "after", "one.step()"), 2),
        (Insert(BESIDE, "after", "two.step()"), 2),
        (Delete(SECOND), 2),
    ],
    ids=["apart", "identical", "same-variable", "same-loop", "no-addition"],
)
def test_two_fixes_in_one_scope(other, count):
    operations = (Insert(FIRST, "after", "one.step()"), other)
    findings = [Finding("pass", Location.of(each.node), "", Fix("", [each])) for each in operations]
    assert len(batches(findings)) == count
