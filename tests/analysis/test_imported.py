"""A very large package counts as imported whole, and is parsed only where a search names it."""

import pytest

from codemods.analysis import budget
from codemods.analysis.values.imported import Imported

MODULES = {
    "helper": "from big import Net",
    "big/__init__": "from .net import Net\nfrom . import far, plain",
    "big/net": "from . import block\nclass Net: pass",
    "big/block": "from . import layer",
    "big/layer": "x = 1",
    "big/far": "def clear(p): p.grad = None",
    "big/plain": "x = 1",
    "other": "def clear(p): p.grad = None",
}


def names(sample, files):
    return {file.path.relative_to(sample.file.path.parent).with_suffix("").as_posix() for file in files}


@pytest.fixture
def large(analyse, monkeypatch):
    monkeypatch.setattr(budget, "_LARGE_PROJECT_BYTES", 60)
    return analyse("import helper", **MODULES)


def test_a_small_package_is_followed_file_by_file(analyse):
    sample = analyse("import helper", **MODULES)
    assert names(sample, Imported(sample.program, [sample.file]).followed) == {"main", *MODULES} - {"other"}


def test_only_the_names_that_are_taken_from_a_large_one_are_followed(large):
    followed = Imported(large.program, [large.file]).followed
    assert names(large, followed) == {"main", "helper", "big/__init__", "big/net"}


def test_a_search_still_finds_the_rest_of_it(large):
    imported, snapshot, root = (
        Imported(large.program, [large.file]),
        large.program.snapshot,
        large.file.path.parent,
    )
    assert names(large, set(imported.with_attribute("grad")) - imported.followed) == {"big/far"}
    assert root / "big/plain.py" not in snapshot.parsed
    assert snapshot.file(root / "big/plain.py") in imported
    assert snapshot.file(root / "other.py") not in imported


def test_from_inside_it_is_followed_to_any_depth(large):
    net = large.program.snapshot.file(large.file.path.parent / "big/net.py")
    followed = names(large, Imported(large.program, [net]).followed)
    assert followed == {"big/__init__", "big/net", "big/block", "big/layer"}


LAYERS = """\
import torch
from torch.utils.checkpoint import checkpoint
class Net(torch.nn.Module):
    def forward(self, x):
        return checkpoint(self.head, x)
def lock(model):
    for weight in model.parameters():
        weight.requires_grad = False
"""
FRONT = """\
from . import layers
def build(name):
    return KINDS[name]()
def prepare(model):
    layers.lock(model)
"""
WRAPPED = "model = torch.nn.Linear(1, 1)\nprepare(model)\napex.parallel.DistributedDataParallel(model)\n"
TRAINED = """\
model = build(name)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
model, optimizer = apex.amp.initialize(model, optimizer)
for x in batches:
    loss = model(x).sum()
    with apex.amp.scale_loss(loss, optimizer) as scaled:
        scaled.backward()
    optimizer.step()
    optimizer.zero_grad()
"""


@pytest.mark.parametrize(
    ("script", "remark"),
    [
        ("apex.parallel.DistributedDataParallel(build(name), delay_allreduce=True)", "reentrant checkpoint"),
        (WRAPPED, "may be frozen"),
        (TRAINED, "too large to read whole"),
    ],
)
def test_no_edit_rests_on_the_files_that_are_not_followed(project, monkeypatch, script, remark):
    monkeypatch.setattr(budget, "_LARGE_PROJECT_BYTES", 2000)
    project.write("big/__init__.py", "from .front import build, prepare\n")
    project.write("big/front.py", FRONT)
    project.write("big/layers.py", LAYERS + "#" * 2000)
    project.write("train.py", f"import apex, torch\nfrom big import build, prepare\n{script}")
    before = project.files()
    assert remark in " ".join(project.run("apply").output.split())
    assert project.files() == before


NOISE = """\
def shake(tensor):
    tensor.{}
def seed(model):
    for weight in model.parameters():
        shake(weight.grad)
"""
BLOCKS = """\
import torch
class Block(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.dense = torch.nn.Linear(1, 1)
    def forward(self, x):
        return {}
"""
NET = """\
import torch
from . import blocks
def block():
    return blocks.Block()
"""


def write_large_package(project, monkeypatch, front, **modules):
    monkeypatch.setattr(budget, "_LARGE_PROJECT_BYTES", 2000)
    project.write("big/__init__.py", "from .front import *\n" + "#" * 2000)
    for name, text in {"front": front, **modules}.items():
        project.write(f"big/{name}.py", text)


@pytest.mark.parametrize(("work", "fills"), [("add_(1)", True), ("zero_()", False), ("norm()", False)])
def test_a_helper_that_is_not_followed_gets_the_gradients(project, monkeypatch, work, fills):
    front = "from . import noise\ndef prepare(model):\n    noise.seed(model)\n"
    write_large_package(project, monkeypatch, front, noise=NOISE.format(work))
    script = TRAINED.replace("build(name)", "torch.nn.Linear(1, 1)").replace("for x", "prepare(model)\nfor x")
    project.write("train.py", f"import apex, torch\nfrom big import prepare\n{script}")
    assert ("written into the gradients" in " ".join(project.run("apply").output.split())) is fills
    assert ("apex" in project.read("train.py")) is fills


@pytest.mark.parametrize(("result", "is_spare"), [("self.dense(x)", False), ("x", True)])
def test_a_layer_is_used_in_a_file_that_is_not_followed(project, monkeypatch, result, is_spare):
    write_large_package(project, monkeypatch, NET, blocks=BLOCKS.format(result))
    model = BLOCKS.format("self.dense(x)").replace("Block", "Net").replace("torch.nn.Linear(1, 1)", "block()")
    wrapping = "apex.parallel.DistributedDataParallel(Net())\n"
    project.write("train.py", f"import apex\nfrom big import block\n{model}{wrapping}")
    project.run("apply", "--review")
    assert "apex" not in project.read("train.py")
    assert ("find_unused_parameters" in project.read("train.py")) is is_spare
