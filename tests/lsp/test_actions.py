from pathlib import Path

import pytest
from lsprotocol import types

pytestmark = pytest.mark.asyncio
GOLDEN = Path(__file__).parents[2] / "golden"
SHADOWS = "scheduler-shadows-optimizer"


def texts(case, stage):
    return {path.name: path.read_bytes().decode() for path in (GOLDEN / case / stage).iterdir()}


def behind(words, text):
    """Puts them ahead of the fault, on its line."""
    return text.replace("lr=0.1)\n", f"lr=0.1)\nprint('{words}'); ")


@pytest.mark.parametrize("encoding", [None, "utf-8", "utf-32"])
async def test_positions_and_edits_fit_any_text(unstarted, project, encoding):
    editor = unstarted
    general = types.GeneralClientCapabilities(position_encodings=encoding and [encoding])
    await editor.start(types.ClientCapabilities(general=general))
    assert editor.encoding == (encoding or "utf-16")
    shapes = [
        lambda text: behind("😀é", text),
        lambda text: "# \x0c\x0b\x1c\x85\u2028\n\x0c\n" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("optimizer.step()", "optimizer.step()  # 😀").removesuffix("\n"),
        lambda text: "\ufeff" + text,
        lambda text: "# coding: latin-1\n" + behind("éé", text),
        lambda text: "# coding: gbk\n" + behind("训练", text),
    ]
    editor.open("train.py", "")
    for shape in shapes:
        editor.change("train.py", shape(project.faulty))
        [found] = await editor.shows("train.py", SHADOWS)
        assert editor.marked("train.py", found) == "optimizer"
        [action] = await editor.actions("train.py", found.range.start.line, "quickfix")
        assert editor.result(action) == {"train.py": shape(project.repaired)}
    editor.change("train.py", "\ufeffimport torch; '😀'; torch.ones(1).cuda(async=True)\n")
    [found] = await editor.shows("train.py", "removed-cuda-async")
    assert editor.marked("train.py", found) == "async=True"


async def test_quick_fixes_and_fix_all(editor, project):
    editor.open("train.py", project.faulty)
    assert await editor.actions("train.py", 0, "quickfix") == []
    [quick] = await editor.actions("train.py", 4, trigger=types.CodeActionTriggerKind.Automatic)
    assert (quick.kind, quick.is_preferred, quick.diagnostics[0].code) == ("quickfix", True, SHADOWS)
    edits = quick.edit.document_changes[0].edits
    assert [(edit.range.start.line, edit.range.end.line) for edit in edits] == [(4, 5), (9, 10)]
    for kind in (None, "source", "source.fixAll", "source.fixAll.codemod"):
        [action] = await editor.actions("train.py", only=kind)
        assert editor.result(action) == {"train.py": project.repaired}
    assert await editor.actions("train.py", only="source.fixAll.ruff") == []

    case = "plateau-wrong-mode/review-max-with-a-loss"
    editor.change("train.py", texts(case, "before")["train.py"])
    [found] = await editor.shows("train.py", "plateau-wrong-mode")
    [review] = await editor.actions("train.py", found.range.start.line)
    assert review.title.startswith("codemod (review): ") and not review.is_preferred
    assert editor.result(review) == texts(case, "after")

    editor.change("train.py", "# coding: latin-1\n" + project.faulty.replace(", 2)\nfor", ", 2)  # 😀\nfor"))
    [refused] = await editor.actions("train.py", 5)
    assert (refused.edit, "cannot be saved as iso-8859-1" in refused.disabled.reason) == (None, True)


async def test_a_fix_spans_open_and_closed_files(editor, project):
    case = "apex-amp/engine-module-clip"
    before, after = texts(case, "before"), texts(case, "after")
    project.load(GOLDEN / case / "before")
    editor.open("main.py", before["main.py"])
    _, found = await editor.shows("main.py", "apex-amp", "apex-amp")
    line = found.range.start.line
    project.write("engine.py", "\ufeff# 😀\n" + before["engine.py"])
    quick, everything = await editor.actions("main.py", line)
    expected = {"main.py": after["main.py"], "engine.py": "# 😀\n" + after["engine.py"]}
    assert editor.result(quick) == editor.result(everything) == expected

    head = "# coding: gbk\n# 训练\n"
    project.write("engine.py", (head + before["engine.py"]).encode("gbk"))
    [refused] = await editor.actions("main.py", line)
    assert refused.disabled.reason == "the fix has to change engine.py; open that as gbk first"
    editor.open("engine.py", head + before["engine.py"])
    [quick] = await editor.actions("main.py", line, "quickfix")
    assert editor.result(quick)["engine.py"] == head + after["engine.py"]


async def test_a_closed_module_that_git_ignores_is_not_changed(editor, project):
    project.load(GOLDEN / "apex-amp/engine-module-clip/before")
    project.write(".git/HEAD", "")
    project.write(".gitignore", "engine.py\n")
    editor.open("main.py", project.read("main.py"))
    _, found = await editor.shows("main.py", "apex-amp", "apex-amp")
    assert "No fix" in found.message
    assert "engine.py" in found.message
