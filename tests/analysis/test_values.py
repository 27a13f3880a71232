import ast

import pytest

from codemods.analysis.program import Program
from codemods.settings import Settings
from codemods.source.snapshot import Snapshot
from codemods.training.libraries import TORCH_MODELS


def probed(tmp_path, source, **modules):
    """What the argument of `probe(...)` may be."""
    contents = {tmp_path / f"{name}.py": text.encode() for name, text in {"main": source, **modules}.items()}
    program = Program(Snapshot(tmp_path, contents), Settings(frozenset()), TORCH_MODELS)
    node = program.snapshot.file(tmp_path / "main.py").names["probe"][0]._parent.args[0]
    return {ast.unparse(o) if isinstance(o, ast.AST) else o.name for o in program.values.origins(node)}


@pytest.mark.parametrize(
    ("source", "origins"),
    [
        ("x = 1\nx = 2\nprobe(x)\nx = 3", {"2"}),
        ("x = 1\nif c: x = 2\nprobe(x)", {"1", "2"}),
        ("x = 1\nwhile c:\n probe(x)\n x = 2", {"1", "2"}),
        ("x = 1\ntry:\n x = 2\n f()\nexcept E:\n probe(x)", {"1", "2"}),
        ("x = 1\ndef f():\n global x\n x = 2\nprobe(x)", {"1", "2"}),
        ("x = 1\ny = [x for x in z]\nprobe(x)", {"1"}),
        ("def f(): return 1, {'k': 2}\na, b = f()\nprobe(b['k'])", {"2"}),
        ("def f(a, b=3): probe(b)\nf(0, 1)\nf(0, b=2)\nf(0)", {"1", "2", "3"}),
        ("class A:\n def __init__(s, v): s.v = v\nclass B(A):\n def m(self): probe(self.v)\nB(1)", {"1"}),
        ("class A:\n def __init__(s):\n  s.v = 1\n  s.v = 2\nprobe(A().v)", {"2"}),
        ("import torch.optim as o\nalias = o.SGD\nprobe(alias)", {"torch.optim.SGD"}),
        ("m = Net()\nm = m.to(d).eval()\nprobe(m)", {"Net()"}),
    ],
)
def test_origins(tmp_path, source, origins):
    assert probed(tmp_path, source) == origins


@pytest.mark.parametrize("star", ["from leaf import *", "from leaf import*"])
@pytest.mark.parametrize("use", ["import hub as h\nprobe(h.get())", "from hub import *\nprobe(get())"])
def test_origins_across_files(tmp_path, star, use):
    leaf = "from torch import optim\ndef get(): return optim.Adam"
    assert probed(tmp_path, use, hub=star, leaf=leaf) == {"torch.optim.Adam"}


@pytest.mark.parametrize(
    "store", ["a.v = 2", "a.v: int = 2", "a.v, a.w = 2, 3", "a.v,a.w=2,3", "(a.v,\n w) = 2, 3", "w = a.v = 2"]
)
def test_an_attribute_that_another_file_sets(tmp_path, store):
    source = "class A:\n def __init__(self): self.v = 1\n def m(self): probe(self.v)"
    assert probed(tmp_path, source, user=f"from main import A\na = A()\n{store}") == {"1", "2"}


@pytest.mark.parametrize("taking", ["import A as B", "import (A   as B)", "import A \\\n as B"])
def test_a_subclass_of_a_renamed_import(tmp_path, taking):
    source = "class A:\n v = 1\n def m(self): probe(self.v)"
    assert probed(tmp_path, source, user=f"from main {taking}\nclass C(B):\n v = 2") == {"1", "2"}
