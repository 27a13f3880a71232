"""Runs every golden case that is a program, before and after: on CUDA if there is any, else simulated."""

import json

import pytest

from codemods.verify.runner import Tracing
from codemods.verify.verification import verify
from tests.execution.programs import PROGRAMS


def is_close(found, expected):
    if isinstance(expected, dict):
        return found.keys() == expected.keys() and all(
            is_close(found[key], expected[key]) for key in expected
        )
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(is_close, found, expected))
    return found == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("program", PROGRAMS, ids=str)
def test_program(runner, needs, monkeypatch, program):
    case, run = program
    needs(*run.get("needs", ()))
    monkeypatch.chdir(case / "before")
    result = verify(runner, program.command, program.change, program.options)
    assert result.judgement.verdict == run["verdict"], result.judgement.reason
    assert not any(backward.by_apex for backward in result.after.backwards)
    if case.parent.name == "apex-amp":
        assert result.after.uses_scaler == run["mixed"]
    if "result" in run:
        whole = result.after
        if whole.outcome != "finished":
            whole = runner.run(program.command, program.change.after, Tracing(10**6), program.options)
        assert is_close(json.loads(whole.output.rpartition("RESULT ")[2]), run["result"])
