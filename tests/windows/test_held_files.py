"""Windows replaces no file that another process has open, and may not even let it be read."""

import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from codemods.engine import writing

CASE = Path(__file__).parents[2] / "golden/apex-amp/engine-module-clip"
HELD = "another program has it open"
SHARING = {"nothing": 0, "reading": 1}
HOLDER = """
import _winapi, sys
_winapi.CreateFile(sys.argv[1], _winapi.GENERIC_READ, int(sys.argv[2]), 0, _winapi.OPEN_EXISTING, 0, 0)
print(flush=True)
sys.stdin.read()
"""


@contextmanager
def held(name, sharing):
    command = [sys.executable, "-S", "-c", HOLDER, name, str(SHARING[sharing])]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline()
        yield


@pytest.fixture
def state(project):
    """All files of a project with one fix over two files and another in a third, given which are made."""
    project.load(CASE / "before")
    project.write("other.py")
    return lambda pair, other: {
        **project.files(CASE / pair),
        "other.py": (project.repaired if other == "after" else project.faulty).encode(),
    }


@pytest.mark.parametrize("name", ["engine.py", "main.py"])
@pytest.mark.parametrize("sharing", SHARING)
def test_apply_makes_all_of_a_fix_or_none(project, state, monkeypatch, name, sharing):
    write = writing.write

    def write_while_held(*arguments):
        with held(name, sharing):
            write(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(writing, "write", write_while_held)
        result = project.run("apply")
    assert (result.exit_code, project.files()) == (2, state("before", "after"))
    assert f"{name} was not written: {HELD}" in result.stderr
    assert project.run("apply").exit_code == 0
    assert project.files() == state("after", "after")


@pytest.mark.parametrize("name", ["engine.py", "main.py"])
def test_a_file_that_cannot_be_read_stops_its_fix(project, state, name):
    with held(name, "nothing"):
        result = project.run("apply")
    assert (result.exit_code, project.files()) == (1, state("before", "after"))
    assert f"{name}: skipped: cannot be read: {HELD}" in result.stdout


@pytest.mark.parametrize("name", ["engine.py", "main.py"])
@pytest.mark.parametrize("sharing", SHARING)
def test_undo_keeps_a_fix_whole_and_can_be_repeated(project, state, name, sharing):
    project.run("apply")
    with held(name, sharing):
        result = project.run("undo")
    assert (result.exit_code, project.files()) == (1, state("after", "before"))
    assert name in result.stderr and HELD in result.stderr
    assert project.run("undo").exit_code == 0
    assert project.files() == state("before", "before")


def test_a_file_that_is_soon_let_go_is_written(project, state, monkeypatch):
    with ExitStack() as holding:
        holding.enter_context(held("main.py", "reading"))
        monkeypatch.setattr(time, "sleep", lambda _seconds: holding.close())
        assert project.run("apply").exit_code == 0
    assert project.files() == state("after", "after")


def test_a_held_journal_loses_no_undo(project, state):
    project.run("apply", "other.py")
    with held(".codemod/last-apply.json", "reading"):
        assert HELD in project.run("undo").stderr
        assert HELD in project.run("apply").stderr
    assert project.files() == state("after", "after")
    assert project.run("undo").exit_code == 0
    assert project.files() == state("before", "after")


def test_a_half_made_fix_is_rolled_back_only_once_all_its_files_can_be_read(project, state):
    project.run("apply")
    (project.root / ".codemod/last-apply.json").rename(".codemod/in-progress.json")
    project.write("main.py", (CASE / "before/main.py").read_bytes())
    with held("main.py", "nothing"):
        result = project.run("apply")
    assert result.exit_code == 2
    assert f"half made; main.py cannot be read: {HELD}" in result.stderr
    assert project.run("undo").exit_code == 0
    assert project.files() == state("before", "before")


def test_undo_leaves_a_fix_whose_file_has_become_read_only(project, state):
    project.run("apply")
    (project.root / "main.py").chmod(0o444)
    assert "main.py was not written: it is read-only" in project.run("undo").stderr
    assert project.files() == state("after", "before")


def test_a_baseline_that_is_held_stays(project):
    project.write("train.py")
    project.run("check", "--write-baseline", "known.txt")
    project.write("other.py")
    before = project.files()
    with held("known.txt", "reading"):
        assert f"was not written: {HELD}" in project.run("check", "--write-baseline", "known.txt").stderr
    assert project.files() == before
