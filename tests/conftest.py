import os
import subprocess
import sys
import sysconfig
from pathlib import Path
from random import Random

import pytest

from codemods.targets.environment import VARIABLES
from codemods.testing import case_id
from codemods.verify.runner import Runner

FAULTY = """\
import torch

model = torch.nn.Linear(2, 2)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
optimizer = torch.optim.lr_scheduler.StepLR(optimizer, 2)
for epoch in range(4):
    for batch in torch.ones(3, 2):
        optimizer.zero_grad()
        model(batch).sum().backward()
        optimizer.step()
"""
REPAIRED = (
    FAULTY.replace("optimizer = torch.optim.lr_", "scheduler = torch.optim.lr_") + "    scheduler.step()\n"
)


def pytest_configure():
    """The cases say which releases they are for, so the environment of the tests must not.

    Nor may their findings reach the summary of a job that runs them.
    """
    for name in (*VARIABLES, "GITHUB_STEP_SUMMARY"):
        os.environ.pop(name, None)


def pytest_addoption(parser):
    parser.addoption("--refresh", action="store_true", help="rewrite the expected files in golden/")
    parser.addoption(
        "--python", default=sys.executable, help="the interpreter in which `verify` runs scripts"
    )
    parser.addoption("--every-variation", action="store_true", help="vary every golden case in every way")


def pytest_generate_tests(metafunc):
    """Gives a test that is marked `sampled` a seeded sample of golden cases, or with the option all."""
    if mark := metafunc.definition.get_closest_marker("sampled"):
        cases, count = mark.args
        if not metafunc.config.getoption("--every-variation"):
            shuffled = Random(metafunc.function.__name__).sample(cases, len(cases))
            one_of_each = list({mark.kwargs.get("kind", type)(case): case for case in shuffled}.values())
            others = [case for case in shuffled if case not in one_of_each]
            cases = one_of_each + others[: max(count - len(one_of_each), 0)]
        metafunc.parametrize("case", cases, ids=lambda c: case_id(c) if isinstance(c, Path) else str(c))


class Workspace:
    """A scratch project that is the working directory."""

    faulty = FAULTY
    repaired = REPAIRED

    def __init__(self, root):
        self.root = root

    def write(self, name, content=FAULTY):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def load(self, folder):
        for name, data in self.files(folder).items():
            self.write(name, data)

    def files(self, folder=None):
        folder = folder or self.root
        paths = (path for path in sorted(Path(folder).rglob("*")) if path.is_file())
        return {
            p.relative_to(folder).as_posix(): p.read_bytes()
            for p in paths
            if {".git", ".codemod"}.isdisjoint(p.relative_to(folder).parts)
        }

    def command(self, *arguments, stdin="", cwd=None):
        """The installed `codemod`, in a process of its own."""
        program = Path(sysconfig.get_path("scripts"), "codemod")
        return subprocess.run([program, *arguments], input=stdin, cwd=cwd, capture_output=True, text=True)

    def run(self, *arguments, stdin=None):
        # Imported here, so that tests/execution needs nothing but torch and pytest.
        from click.testing import CliRunner

        from codemods.cli import main

        return CliRunner().invoke(main, arguments, input=stdin, catch_exceptions=False)


@pytest.fixture
def project(tmp_path, monkeypatch):
    root = tmp_path / "project"
    root.mkdir()
    monkeypatch.chdir(root)
    return Workspace(root)


@pytest.fixture(scope="session")
def python(request):
    return str(request.config.rootpath / request.config.getoption("--python"))


@pytest.fixture(scope="session")
def runner(python):
    with Runner(python) as shared:
        yield shared


@pytest.fixture(scope="session")
def needs(python):
    """Skips the test unless the interpreter of `runner` has these packages."""

    def require(*packages):
        for package in packages:
            code = f"import importlib.util as u; raise SystemExit(not u.find_spec({package!r}))"
            if subprocess.run([python, "-c", code]).returncode:
                pytest.skip(f"needs {package}")

    return require
