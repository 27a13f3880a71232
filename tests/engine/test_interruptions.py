"""Whatever stops a write, each fix is wholly made or wholly absent, at the latest after the next run."""

import errno
import itertools
import os
import subprocess
import sys
from pathlib import Path

import pytest

from codemods.engine import writing

CASE = Path(__file__).parents[2] / "golden/apex-amp/engine-module-clip"
KILLED = 9 if os.name == "nt" else -9
KILLED_AT = """
import os, sys
from codemods.cli import main

calls, replace = [], os.replace

def replace_or_die(*arguments):
    calls.append(arguments)
    if len(calls) == int(sys.argv[1]):
        os.kill(os.getpid(), 9)
    replace(*arguments)

os.replace = replace_or_die
main(sys.argv[2:])
"""


@pytest.fixture
def states(project):
    """The project with a fix over two files and one over a third, and what it may look like."""
    project.load(CASE / "before")
    project.write("other.py")
    pairs = itertools.product(("before", "after"), (project.faulty, project.repaired))
    return [{**project.files(CASE / side), "other.py": other.encode()} for side, other in pairs]


def fail_from(monkeypatch, name, first, error, *, once):
    original, count = getattr(os, name), itertools.count(1)

    def failing(*arguments):
        number = next(count)
        if number == first or (number > first and not once):
            raise error
        return original(*arguments)

    monkeypatch.setattr(os, name, failing)


@pytest.mark.parametrize("first", range(1, 9))
def test_a_disk_that_fills_up(project, states, monkeypatch, first):
    with monkeypatch.context() as patch:
        fail_from(patch, "fsync", first, OSError(errno.ENOSPC, "No space left on device"), once=False)
        result = project.run("apply")
    assert result.exit_code == 2
    assert "No space left on device" in result.stderr
    assert project.files() in states[:-1]
    project.run("undo")
    assert project.files() == states[0]


@pytest.mark.parametrize("first", range(1, 6))
@pytest.mark.parametrize(
    ("error", "status"), [(KeyboardInterrupt(), 130), (OSError(errno.EIO, "I/O error"), 2)]
)
def test_an_interrupted_rename(project, states, monkeypatch, first, error, status):
    with monkeypatch.context() as patch:
        fail_from(patch, "replace", first, error, once=True)
        assert project.run("apply").exit_code == status
    assert project.files() in states
    project.run("undo")
    assert project.files() == states[0]


@pytest.mark.parametrize("moment", range(1, 6))
@pytest.mark.parametrize("recovery", ["apply", "undo"])
def test_a_killed_apply(project, states, moment, recovery):
    assert subprocess.run([sys.executable, "-c", KILLED_AT, str(moment), "apply"]).returncode == KILLED
    assert project.run(recovery).exit_code == 0
    assert project.files() == states[-1 if recovery == "apply" else 0]


@pytest.mark.parametrize("moment", range(1, 5))
def test_a_killed_undo(project, states, moment):
    project.run("apply")
    assert subprocess.run([sys.executable, "-c", KILLED_AT, str(moment), "undo"]).returncode == KILLED
    assert project.run("undo").exit_code == 0
    assert project.files() == states[0]


def test_a_read_only_file_stops_its_own_fix(project, states):
    (project.root / "main.py").chmod(0o444)
    result = project.run("apply")
    assert (result.exit_code, project.files()) == (2, states[1])
    assert "main.py was not written: it is read-only" in result.stderr


def before_writing(monkeypatch, action):
    write = writing.write

    def delayed(*arguments):
        monkeypatch.setattr(writing, "write", write)
        action()
        write(*arguments)

    monkeypatch.setattr(writing, "write", delayed)


def test_a_file_saved_during_the_run_is_not_overwritten(project, states, monkeypatch):
    before_writing(monkeypatch, lambda: project.write("main.py", "newer = True\n"))
    assert project.run("apply").exit_code == 2
    assert project.files() == {**states[1], "main.py": b"newer = True\n"}


def test_a_run_that_is_overtaken_by_another_writes_nothing(project, states, monkeypatch):
    before_writing(monkeypatch, lambda: project.command("apply", "other.py"))
    result = project.run("apply")
    assert (result.exit_code, project.files()) == (2, states[1])
    assert "another run" in result.stderr


def test_runs_at_once(project, states):
    runs = [subprocess.Popen([sys.executable, "-m", "codemods", "apply"]) for _ in range(3)]
    assert min(run.wait() for run in runs) == 0
    assert project.files() == states[-1]
    project.run("undo")
    assert project.files() == states[0]
