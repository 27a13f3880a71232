"""A repository of independent programs is divided, and the result does not depend on the processes."""

import json
import os
import re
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
STARTS = "loss.backward()\n"
HOOK = "class Hook:\n    def after_epoch(self, runner):\n        runner.scheduler.step()\n"


@pytest.fixture(autouse=True)
def _small_parts(monkeypatch):
    monkeypatch.setattr(division, "_SMALLEST_PART_BYTES", 1)
    monkeypatch.setattr(division, "_LARGEST_SHARE", 1)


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
        "from installed_name.settings import SEED",
        "from cloned_name.b import settings",
    ],
)
def test_an_import_joins_programs(project, line):
    project.write("a/train.py", f"{line}\n{project.faulty}")
    project.write("b/train.py", f"import settings\n{project.faulty}")
    project.write("b/settings.py", "SEED = 1\n")
    project.write("setup.cfg", "[options]\npackage_dir = installed_name = b\n")
    project.write("c/train.py")
    assert set(parts(project)) == {"a/train.py b/settings.py b/train.py", "c/train.py"}


@pytest.mark.parametrize(
    "files",
    [
        {"a/run.py": f"import importlib\n{STARTS}importlib.import_module(name)\n", "a/b/train.py": STARTS},
        {"a/run.py": f"{STARTS}model = eval(name)\n"},
        {"a/__init__.py": STARTS},
        {"a/model.py": "", "a/test_model.py": f"import model\ndef test_it():\n    pass\n{STARTS}"},
    ],
    ids=["loader", "eval", "package", "test"],
)
def test_code_that_may_load_or_be_loaded_is_loose(project, files):
    for name, text in {**files, "b.py": project.faulty, "c.py": project.faulty}.items():
        project.write(name, text)
    loose = " ".join(sorted(files))
    assert parts(project) == {"b.py": loose, "c.py": loose, loose: "b.py c.py"}


@pytest.mark.parametrize(
    ("name", "text", "is_joined"),
    [
        ("a/alpha/config.py", "HOOK = 'alpha.hooks.Hook'\n", False),
        ("a/alpha/config.py", "HOOK = 'beta.hooks.Hook'\n", True),
        ("a/alpha/config.py", "import beta\n", True),
        ("a/alpha/config.py", "NAME = 'beta.csv'\n", False),
        ("a/setup.py", "from setuptools import setup\n", False),
        ("a/run.yaml", "_target_: beta.hooks\n", True),
        ("a/run.sh", "python -m alpha beta.hooks\n", True),
        ("a/run.yaml", "_target_: alpha.hooks.Hook\n", False),
        ("a/run.yaml", "_target_: beta.hooks.Hook\n", True),
    ],
)
def test_sub_projects_are_apart_unless_one_names_another(project, name, text, is_joined):
    for folder, package in (("a", "alpha"), ("b", "beta"), ("c", "gamma")):
        project.write(f"{folder}/setup.py", "setup()\n")
        project.write(
            f"{folder}/{package}/__init__.py", f"import importlib\n{STARTS}importlib.import_module(x)"
        )
        project.write(f"{folder}/{package}/hooks.py", "class Hook: ...\n")
    project.write(name, text)
    assert len(parts(project)) == 3 - is_joined


@pytest.mark.parametrize(
    "line",
    ["import engine", "from ipynb.fs.full.engine import model", "%run ../a/engine.ipynb", "%load engine"],
)
def test_a_notebook_that_uses_another_is_joined_to_it(project, line):
    for name, code in (("a/engine", project.faulty), ("b/user", line), ("c/other", project.faulty)):
        cell = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None, "source": [code]}
        project.write(f"{name}.ipynb", json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4}))
        project.write(f"{name[0]}/pyproject.toml", "")
    assert set(parts(project)) == {"a/engine.ipynb b/user.ipynb", "c/other.ipynb"}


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


def test_a_fix_that_reaches_into_another_part_is_the_same_for_check_and_apply(project, monkeypatch):
    files = project.files(GOLDEN / "apex-amp/bce-in-a-model-loaded-by-name/before")
    script = re.sub(rb"importlib.*Ranker\(8, 1\)", b"pickle.load(stream)", files["tools/train.py"])
    project.write("model.py", files["ranking/model.py"] + b"import numpy\nWHOLE = numpy.int\n")
    project.write("mixed.py", script.replace(b"importlib", b"pickle"))
    project.write("other.py", project.faulty)

    def outputs():
        return [project.run(*command, "--jobs=1").output for command in (["check"], ["apply", "--dry-run"])]

    assert len(parts(project)) == 3
    divided = outputs()
    monkeypatch.setattr(division, "_SMALLEST_PART_BYTES", 150_000)
    assert divided == outputs()
    assert "+++ b/model.py" in divided[1]


def test_a_reason_cites_the_lines_of_another_part_as_they_will_be(project):
    project.load(GOLDEN / "apex-amp/report-hook-also-steps/before")
    project.write("hooks.py", "import collections\nTable = collections.Mapping\n" + project.read("hooks.py"))
    project.write("runner.py", project.read("runner.py") + f"Runner()\n#{'.' * 1000}\n")
    project.write("z.py", f"{project.repaired}#{'.' * 1000}\n")
    assert len(parts(project)) == 3
    (cited,) = set(re.findall(r"no fix: .*hooks.py:(\d+)", project.run("apply", "--jobs=1").output))
    assert "import collections.abc" in project.read("hooks.py")
    assert ".step()" in project.read("hooks.py").splitlines()[int(cited) - 1]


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
