"""Runs every golden case that is a program, before and after: on CUDA if there is any, else simulated."""

import json
import sys
from pathlib import Path

import pytest

from codemods.findings import Promise
from codemods.verify.runner import Command, Runner, Tracing, Version
from codemods.verify.verification import Change, Limits, verify

GOLDEN = Path(__file__).parents[2] / "golden"
RUNS = [
    pytest.param(
        path.parent, run, id=" ".join([f"{path.parents[1].name}/{path.parent.name}", *run["command"][1:]])
    )
    for path in sorted(GOLDEN.glob("*/*/runs.json"))
    for run in json.loads(path.read_text())
]


@pytest.fixture(scope="module")
def runner():
    with Runner(sys.executable) as shared:
        yield shared


def change_of(case, run):
    root = case / "before"

    def sources(folder):
        return {root / path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.py")}

    before, after = sources(root), sources(case / "after")
    changed = frozenset(path for path in before if before[path] != after[path])
    promises = frozenset(Promise[name] for name in run.get("promises", ()))
    return Change(Version(root, before, changed), Version(root, after, changed), promises)


def is_close(found, expected):
    if isinstance(expected, dict):
        return found.keys() == expected.keys() and all(
            is_close(found[key], expected[key]) for key in expected
        )
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(is_close, found, expected))
    return found == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(("case", "run"), RUNS)
def test_program(runner, monkeypatch, request, case, run):
    if "misjudged" in run:
        request.applymarker(pytest.mark.xfail(reason=run["misjudged"], strict=True))
    for package in run.get("needs", ()):
        pytest.importorskip(package)
    monkeypatch.chdir(case / "before")
    command, change = Command(Path(run["command"][0]), None, tuple(run["command"][1:])), change_of(case, run)
    result = verify(runner, command, change, Limits())
    assert result.judgement.verdict == run["verdict"], result.judgement.reason
    assert not any(backward.by_apex for backward in result.after.backwards)
    if case.parent.name == "apex-amp":
        assert result.after.uses_scaler == run["mixed"]
    if "result" in run:
        whole = runner.run(command, change.after, Tracing(10**6), device="auto", timeout=300, on_progress=id)
        assert is_close(json.loads(whole.output.rpartition("RESULT ")[2]), run["result"])
