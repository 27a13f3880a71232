"""What is remembered across an edit gives the findings that a fresh analysis gives."""

from pathlib import Path

import pytest

from codemods.analysis.program import Program
from codemods.engine.outcome import diagnose
from codemods.engine.session import Session
from codemods.passes import PASSES
from codemods.settings import Settings
from codemods.source.discovery import Project
from codemods.source.snapshot import Snapshot
from codemods.testing import find_cases
from codemods.training.libraries import TORCH_MODELS
from codemods.training.roles import scheduler_creations

SETTINGS = Settings(frozenset(rule.name for rule in PASSES))
CASES = [
    case
    for case in find_cases(Path(__file__).parents[2] / "golden")
    if len(list((case / "after").rglob("*.py"))) > 1
]


def fresh(root, contents):
    return Program(Snapshot(root, contents), SETTINGS, TORCH_MODELS)


def findings(program):
    paths = frozenset(program.snapshot.contents)
    session = Session(Project(program.snapshot, paths, paths, {}, {}), SETTINGS, PASSES, program=program)
    found = [(f.location, f.message, f.reason, f.fix and f.fix.title) for f in diagnose(session)]
    assert not session.errors
    return found


@pytest.mark.sampled(CASES, 60)
def test_editing_one_file_at_a_time(project, case):
    """Each file is emptied, repaired and put back, which adds and removes words, callers and classes."""
    before, after = (
        {project.root / name: data for name, data in project.files(case / side).items()}
        for side in ("before", "after")
    )
    program = fresh(project.root, before)
    findings(program)
    for path in (path for path in before if path.suffix == ".py"):
        for data in (b"", after[path], before[path]):
            program = program.with_edits({path: data})
            assert findings(program) == findings(fresh(project.root, {**before, path: data}))


def test_a_method_that_is_typed_in_is_followed(project):
    script = project.faulty.replace("optimizer = torch.optim.lr_", "scheduler = torch.optim.lr_")
    script = f"from hooks import Hooks\nhooks = Hooks()\n{script}    hooks.finish(scheduler)\n"
    train, hooks = project.root / "train.py", project.root / "hooks.py"
    program = fresh(project.root, {train: script.encode(), hooks: b"class Hooks:\n    pass\n"})
    assert findings(program) == []
    idle = b"class Hooks:\n    def finish(self, scheduler):\n        pass\n"
    assert len(findings(program.with_edits({hooks: idle}))) == 1


def test_an_unrelated_edit_repeats_no_work(project):
    train, other = project.root / "train.py", project.root / "other.py"
    program = fresh(project.root, {train: project.faulty.encode(), other: b"x = 1\n"})
    known = scheduler_creations(program)
    assert scheduler_creations(program.with_edits({other: b"x = 2\n"})) is known
    assert len(scheduler_creations(program.with_edits({other: project.faulty.encode()}))) == 2


def test_typing_keeps_what_a_scan_found_until_that_changes(project):
    other = project.root / "other.py"
    program = fresh(project.root, {other: b""}).with_edits({other: b"import os\nx = 1\n"})
    known = program.modules.imported_words_of(other)
    assert program.with_edits({other: b"import os\nx = 2\n"}).modules.imported_words_of(other) is known
    assert b"re" in program.with_edits({other: b"import re\nx = 1\n"}).modules.imported_words_of(other)


def test_a_module_that_is_added_is_found(project):
    script = project.faulty.replace("optimizer = torch.optim.lr_", "scheduler = torch.optim.lr_")
    script = f"from hooks import finish\n{script}    finish(scheduler)\n"
    train, hooks = project.root / "train.py", project.root / "hooks.py"
    program = fresh(project.root, {train: script.encode()})
    assert findings(program) == []
    assert len(findings(program.with_edits({hooks: b"def finish(scheduler):\n    pass\n"}))) == 1
