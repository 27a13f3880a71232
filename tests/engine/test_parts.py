"""A repository of independent programs is divided, and the result does not depend on the processes."""

import json
import os
import signal
import time
from pathlib import Path

import pytest

from codemods.analysis.program import Program
from codemods.engine import division, workers
from codemods.settings import Settings
from codemods.source.discovery import discover
from codemods.training.libraries import TORCH_MODELS

GOLDEN = Path(__file__).parents[2] / "golden"
SAVES_OPTIONS = """\
import argparse
import torch

torch.save({"args": argparse.ArgumentParser().parse_args()}, "run.pt")
"""
HOOK = "class Hook:\n    def after_epoch(self, runner):\n        runner.scheduler.step()\n"


@pytest.fixture(autouse=True)
def _small_parts(monkeypatch):
    monkeypatch.setattr(division, "_SMALLEST_PART_BYTES", 1)


def parts(project):
    """Each part's own files, with the others that it searches."""

    def names(paths):
        return " ".join(sorted(path.relative_to(project.root).as_posix() for path in paths))

    snapshot = discover([project.root], project.root).snapshot
    found = division.parts_of(Program(snapshot, Settings(frozenset()), TORCH_MODELS))
    return {names(part.own): names(part.searched - part.own) for part in found}


def test_programs_with_modules_of_the_same_names_are_apart(project):
    for folder in "ab":
        project.write(f"{folder}/train.py", f"import utils\n{project.faulty}")
        project.write(f"{folder}/utils.py", "SEED = 1\n")
    assert parts(project) == {"a/train.py a/utils.py": "", "b/train.py b/utils.py": ""}


@pytest.mark.parametrize(
    "line",
    [
        "import b.train",
        "from b import train",
        "from ..b.train import model",
        "sys.path.append('../b')\nimport settings",
        "import settings",
        "importlib.import_module(f'b.{name}')",
        "exec(open('../b/settings.py').read())",
    ],
)
def test_an_import_or_a_loader_joins_programs(project, line):
    project.write("a/train.py", f"{line}\n{project.faulty}")
    project.write("b/train.py", f"import settings\n{project.faulty}")
    project.write("b/settings.py", "SEED = 1\n")
    project.write("c/train.py")
    assert set(parts(project)) == {"a/train.py b/settings.py b/train.py", "c/train.py"}


def test_a_loader_joins_all_in_its_folder(project):
    project.write("a/run.py", "import importlib, sys\nimportlib.import_module(sys.argv[1])\n")
    for name in ("a/one/train.py", "a/two/train.py", "b/train.py"):
        project.write(name)
    assert set(parts(project)) == {"a/one/train.py a/run.py a/two/train.py", "b/train.py"}


def test_code_that_is_no_whole_program_is_searched_by_all_and_searches_all(project):
    project.write("hooks.py", HOOK)
    project.write("a.py")
    project.write("b.py")
    assert parts(project) == {"a.py": "hooks.py", "b.py": "hooks.py", "hooks.py": "a.py b.py"}


def test_a_small_project_is_not_divided(project, monkeypatch):
    monkeypatch.setattr(division, "_SMALLEST_PART_BYTES", 150_000)
    project.write("a.py")
    project.write("b.py")
    assert parts(project) == {}


@pytest.fixture
def programs(project):
    """Faults within a program, across programs and in the requirements, and a file that cannot be parsed."""
    for name, data in project.files(GOLDEN / "apex-amp/engine-module-clip/before").items():
        project.write(f"apex_run/{name}", data)
    project.write("a.py", f"{SAVES_OPTIONS}{project.faulty}")
    project.write("b.py", project.faulty + "print(torch.load('run.pt'))\n")
    project.write("c.py", "def (\n")
    project.write("requirements.txt", "apex\n")
    return project


@pytest.mark.parametrize(
    "command", [["apply", "--dry-run", "--review"], ["check", "--format=sarif"]], ids=["apply", "check"]
)
def test_the_output_is_that_of_an_undivided_run_with_any_processes(programs, monkeypatch, command):
    def output(jobs):
        result = programs.run(*command, f"--jobs={jobs}")
        return result.exit_code, result.stdout, result.stderr

    assert len(parts(programs)) > 2
    outputs = [output(1), output(2)]
    monkeypatch.setattr(workers, "CAN_FORK", False)
    outputs.append(output(2))
    monkeypatch.setattr(division, "_SMALLEST_PART_BYTES", 150_000)
    assert outputs == [output(1)] * 3
    assert all(word in outputs[0][1] for word in ("GradScaler", "scheduler.step()", "safe_globals"))


def test_a_suppression_in_a_part_counts_as_used(project):
    project.write("a.py", project.faulty.replace(", 2)\nfor", ", 2)  # codemod: ignore\nfor"))
    project.write("b.py", project.repaired.replace(", 2)\nfor", ", 2)  # codemod: ignore\nfor"))
    report = json.loads(project.run("check", "--format=json").stdout)
    assert [notice["path"] for notice in report["warnings"]] == ["b.py"]


def _dies_in_a_worker(parent):
    if os.getpid() != parent:
        os.kill(os.getpid(), signal.SIGTERM)
    return parent


def test_the_work_of_a_killed_worker_is_done_again():
    assert list(workers.results_of(_dies_in_a_worker, [os.getpid()] * 3, 2)) == [os.getpid()] * 3


def test_a_failure_ends_the_workers_that_are_still_busy():
    # The second item would take an hour.
    with pytest.raises(ValueError, match="non-negative"):
        list(workers.results_of(time.sleep, [-1, 3600], 2))
