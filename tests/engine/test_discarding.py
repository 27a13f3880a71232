"""A version of a file is freed once the next one is made, without waiting for a garbage collection."""

import gc
import weakref
from pathlib import Path

import pytest

from codemods.source.file import SourceFile

CASE = Path(__file__).parents[2] / "examples" / "classifier"


@pytest.fixture
def trees(monkeypatch):
    """Weak references to each path's trees."""
    made, parse = {}, SourceFile.__init__

    def recording(file, path, *arguments):
        parse(file, path, *arguments)
        made.setdefault(path, []).append(weakref.ref(file.tree.body[0]))

    monkeypatch.setattr(SourceFile, "__init__", recording)
    gc.disable()
    yield made
    gc.enable()


@pytest.mark.parametrize(("command", "kept"), [("apply", 2), ("check", 1)])
def test_only_the_first_and_the_last_stay(project, trees, command, kept):
    for path in CASE.glob("*.py"):
        project.write(path.name, path.read_text())
    assert project.run(command).exit_code < 2
    versions = max(trees.values(), key=len)
    assert len(versions) > 3
    assert sum(version() is not None for version in versions) <= kept
