from pathlib import Path

import pytest

pytestmark = pytest.mark.asyncio
CASE = Path(__file__).parents[2] / "golden/apex-amp/engine-module-clip"
NORMS = """\
import torch
from apex.normalization import FusedLayerNorm
from apex.optimizers import FusedAdam

model = torch.nn.Sequential(FusedLayerNorm(4))
other = FusedLayerNorm(8)
optimizer = FusedAdam(model.parameters(), lr=0.1)
"""


async def test_the_import_of_amp_offers_the_whole_fix(editor, project):
    project.load(CASE / "before")
    after = {name: data.decode() for name, data in project.files(CASE / "after").items()}
    editor.open("engine.py", project.read("engine.py"))
    [found] = await editor.shows("engine.py", "apex-amp")
    assert editor.marked("engine.py", found) == "amp"
    assert found.message.startswith("`apex.amp` was deleted from apex in 2025.")
    [action] = await editor.actions("engine.py", found.range.start.line, "quickfix")
    assert editor.result(action) == {name: text for name, text in after.items() if text != project.read(name)}


async def test_an_import_with_several_uses_offers_their_fixes_and_no_other(editor):
    editor.open("a.py", NORMS)
    await editor.shows("a.py", *["apex-fused"] * 5)
    [action] = await editor.actions("a.py", 1, "quickfix")
    result = editor.result(action)["a.py"]
    assert "FusedLayerNorm" not in result and "import FusedAdam" in result


async def test_an_import_that_has_to_stay_says_why(editor):
    editor.open("a.py", "from apex import amp\namp.wrap_optimizer(x)\n")
    found, _ = await editor.shows("a.py", "apex-amp", "apex-amp")
    assert "No fix: the use at a.py:2 stays: this is apex's old interface" in found.message
    assert await editor.actions("a.py", 0, "quickfix") == []
    editor.change("a.py", "from apex import amp\namp.wrap_optimizer(x)  # codemod: ignore[apex-amp]\n")
    await editor.shows("a.py")


async def test_each_unused_import_that_one_fix_removes_is_marked(editor):
    editor.open("a.py", "from apex.fp16_utils import FP16_Optimizer\nfrom apex import amp\nprint(1)\n")
    await editor.shows("a.py", "apex-amp", "apex-amp")
    [action] = await editor.actions("a.py", 1, "quickfix")
    assert editor.result(action) == {"a.py": "print(1)\n"}
