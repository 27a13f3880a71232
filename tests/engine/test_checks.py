"""A pass that misbehaves costs its own fix and nothing else."""

import pytest

from codemods.api import Pass
from codemods.engine import registry
from codemods.findings import Finding, Fix, Location
from codemods.operations import Insert, Replace


def install(monkeypatch, operations):
    def subjects(program):
        return [node for file in program.snapshot.files_mentioning("marker") for node in file.names["marker"]]

    def inspect(program, node):
        return [Finding("apex-amp", Location.of(node), "marked", Fix("Unmark", operations(node)))]

    monkeypatch.setattr(
        registry,
        "PASSES",
        (Pass("apex-amp", subjects, inspect), *(p for p in registry.PASSES if p.name != "apex-amp")),
    )


@pytest.mark.parametrize(
    ("operations", "status", "reason"),
    [
        (lambda node: [Replace(node, "(")], 1, "would not compile"),
        (lambda node: [Replace(node, "lambda a, a: 0")], 1, "would not compile"),
        (lambda node: [Replace(node, "nowhere")], 1, "`nowhere` would be undefined"),
        (lambda node: [Replace(node, "1  # ")], 1, "would lose the comment"),
        (lambda node: [Insert(node._parent, "after", "pass")], 1, "did not remove the fault"),
        (lambda node: [Replace(node, "1"), Replace(node, "2")], 1, "edits overlap"),
        (lambda node: 1 / 0, 2, "apex-amp failed at marked.py:1: ZeroDivisionError"),
    ],
)
def test_an_unsound_fix_is_dropped(project, monkeypatch, operations, status, reason):
    install(monkeypatch, operations)
    project.write("marked.py", "marker  # keep\n")
    project.write("train.py")
    result = project.run("apply")
    assert result.exit_code == status
    assert reason in result.output
    assert ("This is incomplete, because of 1 internal error." in result.output) == (status == 2)
    assert (project.read("marked.py"), project.read("train.py")) == ("marker  # keep\n", project.repaired)
