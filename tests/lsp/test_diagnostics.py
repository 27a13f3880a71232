import subprocess
import sys
from pathlib import Path

import pytest
from lsprotocol import types

pytestmark = pytest.mark.asyncio
GOLDEN = Path(__file__).parents[2] / "golden"
SHADOWS, NEVER = "scheduler-shadows-optimizer", "scheduler-never-stepped"
MAIN = """\
import torch
from engine import Engine

model = torch.nn.Linear(2, 2)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 2)
engine = Engine()
for epoch in range(4):
    for batch in torch.ones(3, 2):
        optimizer.zero_grad()
        model(batch).sum().backward()
        optimizer.step()
    engine.end_epoch(scheduler)
"""
IDLE = "class Engine:\n    def end_epoch(self, scheduler):\n        pass\n"
STEPPING = IDLE.replace("pass", "scheduler.step()")


async def test_diagnostics_follow_the_buffer(editor, project):
    project.write("train.py", project.repaired)
    editor.open("train.py", project.faulty)
    [found] = await editor.shows("train.py", SHADOWS)
    assert (found.source, found.range.start.line) == ("codemod", 4)
    for broken in (project.faulty + "def (", "# coding: nonsense\n" + project.faulty, "\0", "\ud83d", ""):
        editor.change("train.py", broken)
        await editor.shows("train.py")
    for burst in range(60):
        editor.change("train.py", "\n" * burst + project.faulty)
    [found] = await editor.shows("train.py", SHADOWS)
    assert found.range.start.line == 63
    editor.close("train.py")
    await editor.shows("train.py")
    assert project.read("train.py") == project.repaired
    assert editor.client.messages == []


async def test_other_files_count_whether_open_new_or_changed_on_disk(editor, project):
    editor.open("main.py", MAIN)
    await editor.shows("main.py")
    editor.open("engine.py", IDLE)  # neither the file nor its method is known on disk
    await editor.shows("main.py", NEVER)
    editor.change("engine.py", STEPPING)
    await editor.shows("main.py")
    project.write("engine.py", IDLE)
    editor.close("engine.py")
    await editor.shows("main.py", NEVER)

    project.write("engine.py", STEPPING)
    event = types.FileEvent(editor.uri("engine.py"), types.FileChangeType.Changed)
    editor.client.workspace_did_change_watched_files(types.DidChangeWatchedFilesParams([event]))
    await editor.shows("main.py")
    assert editor.registrations[0].registrations[0].method == types.WORKSPACE_DID_CHANGE_WATCHED_FILES

    project.write("engine.py", IDLE)  # and nobody says so
    editor.change("main.py", MAIN + "\n")
    await editor.shows("main.py", NEVER)


async def test_a_finding_that_starts_from_a_closed_file(editor, project):
    name = "lightning-plateau-without-monitor"
    project.load(GOLDEN / name / "helper-in-another-file" / "before")
    editor.open("tuning.py", project.read("tuning.py"))
    await editor.shows("tuning.py", name)
    editor.change("tuning.py", "\n" + project.read("tuning.py"))
    await editor.shows("tuning.py", name)


async def test_configuration_is_honoured_and_a_bad_one_is_shown_once(editor, project):
    project.write("pyproject.toml", "[tool.codemods]\nignor = []\n")
    editor.open("train.py", project.faulty)
    editor.open("old/train.py", project.faulty)
    await editor.shows("old/train.py", SHADOWS)
    assert await editor.actions("train.py", only="source.fixAll") == []
    [message] = editor.client.messages
    assert "pyproject.toml: [tool.codemods] has no key 'ignor'" in message.message

    project.write("pyproject.toml", "[tool.codemods]\nexclude = ['old/']\n")
    editor.save("train.py")
    await editor.shows("old/train.py")
    await editor.shows("train.py", SHADOWS)
    project.write("pyproject.toml", f"[tool.codemods]\nignore = ['{SHADOWS}', '{NEVER}']\n")
    editor.save("train.py")
    await editor.shows("train.py")
    assert len(editor.client.messages) == 1


async def test_upgrade_shows_what_a_pin_hides(unstarted, project):
    project.write("requirements.txt", "numpy==1.19.5\n")
    await unstarted.start(options=["--upgrade"])
    unstarted.open("train.py", "import numpy as np\n\nbest = np.Inf\n")
    await unstarted.shows("train.py", "removed-numpy-name")
    [action] = await unstarted.actions("train.py", 2, "quickfix")
    assert unstarted.result(action) == {"train.py": "import numpy as np\n\nbest = np.inf\n"}


async def test_odd_names_and_buffers_that_are_no_files(editor, project):
    ignored = ("git:/train.py?HEAD", ".venv/lib/site-packages/train.py", "train.ipynb")
    for name in ignored:
        editor.open(name, project.faulty)
    spelt_otherwise = editor.uri("a+b.py").replace("%2B", "+")
    for name in ("a b/50%20 #1?é😀.py", spelt_otherwise, "untitled:Untitled-1", "file://", "bin/train"):
        editor.open(name, project.faulty)
        await editor.shows(name, SHADOWS)
        [action] = await editor.actions(name, 4, "quickfix")
        assert action.edit.document_changes[0].text_document.uri == editor.uri(name)
    assert {params.uri for params in editor.published}.isdisjoint(map(editor.uri, ignored))
    assert await editor.actions(ignored[0], 4) == []


async def test_a_missing_extra_is_named():
    code = "import sys; sys.modules['pygls'] = None; from codemods.cli import main; main(['lsp'])"
    done = subprocess.run([sys.executable, "-c", code], input="", capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert 'pip install ".[lsp]"' in done.stderr


async def test_a_misspelt_suppression_is_shown(editor, project):
    def commented(name):
        lines = project.faulty.splitlines()
        lines[4] += f"  # codemod: ignore[{name}]"
        return "\n".join(lines)

    project.write("train.py", project.faulty)
    editor.open("train.py", commented(SHADOWS[:-1]))
    _, found = await editor.shows("train.py", SHADOWS, "unknown-suppression")
    assert SHADOWS in found.message
    assert found.range.start == types.Position(4, len(project.faulty.splitlines()[4]) + 2)
    editor.change("train.py", commented(SHADOWS))
    await editor.shows("train.py")
