import ast

import pytest


@pytest.fixture
def origins_in(analyse):
    """The code of the printed value's origins, with `?` for a part of something opaque."""

    def origins(source, **modules):
        sample = analyse(source, **modules)
        found = sample.program.values.origins(sample.printed)
        return {ast.unparse(o) if isinstance(o, ast.AST) else getattr(o, "name", "?") for o in found}

    return origins


@pytest.mark.parametrize(
    ("source", "origins"),
    [
        ("x = 1\nx = 2\nprint(x)\nx = 3", {"2"}),
        ("x = 1\nif c: x = 2\nprint(x)", {"1", "2"}),
        ("x = 1\nwhile c:\n print(x)\n x = 2", {"1", "2"}),
        ("x = 1\ntry:\n x = 2\n f()\nexcept E:\n print(x)", {"1", "2"}),
        ("x = 1\ndef f():\n global x\n x = 2\nprint(x)", {"1", "2"}),
        ("x = 1\ny = [x for x in z]\nprint(x)", {"1"}),
        ("def f(): return 1, {'k': 2}\na, b = f()\nprint(b['k'])", {"2"}),
        ("def f(a, b=3): print(b)\nf(0, 1)\nf(0, b=2)\nf(0)", {"1", "2", "3"}),
        ("class A:\n def __init__(s, v): s.v = v\nclass B(A):\n def m(self): print(self.v)\nB(1)", {"1"}),
        ("class A:\n def __init__(s):\n  s.v = 1\n  s.v = 2\nprint(A().v)", {"2"}),
        ("import torch.optim as o\nalias = o.SGD\nprint(alias)", {"torch.optim.SGD"}),
        ("m = Net()\nm = m.to(d).eval()\nprint(m)", {"Net()"}),
    ],
)
def test_origins(origins_in, source, origins):
    assert origins_in(source) == origins


@pytest.mark.parametrize("star", ["from leaf import *", "from leaf import*"])
@pytest.mark.parametrize("use", ["import hub as h\nprint(h.get())", "from hub import *\nprint(get())"])
def test_origins_across_files(origins_in, star, use):
    leaf = "from torch import optim\ndef get(): return optim.Adam"
    assert origins_in(use, hub=star, leaf=leaf) == {"torch.optim.Adam"}


@pytest.mark.parametrize(
    "store", ["a.v = 2", "a.v: int = 2", "a.v, a.w = 2, 3", "a.v,a.w=2,3", "(a.v,\n w) = 2, 3", "w = a.v = 2"]
)
def test_an_attribute_that_another_file_sets(origins_in, store):
    source = "class A:\n def __init__(self): self.v = 1\n def m(self): print(self.v)"
    assert origins_in(source, user=f"from main import A\na = A()\n{store}") == {"1", "2"}


@pytest.mark.parametrize("taking", ["import A as B", "import (A   as B)", "import A \\\n as B"])
def test_a_subclass_of_a_renamed_import(origins_in, taking):
    source = "class A:\n v = 1\n def m(self): print(self.v)"
    assert origins_in(source, user=f"from main {taking}\nclass C(B):\n v = 2") == {"1", "2"}


@pytest.mark.parametrize(
    ("source", "origins"),
    [
        ("d = {'k': 1}\nd['k'] = 2\nd['j'] = 3\nprint(d['k'])", {"1", "2"}),
        ("def f(e): e['k'] = 2\nd = {'k': 1}\nf(d)\nprint(d['k'])", {"1", "2"}),
        ("d = {'k': 1}\nd[key] = 2\nprint(d['k'])", {"1", "2"}),
        ("d = {'k': 1}\nd[f'lr_{n}'] = 2\nprint(d['k'])", {"1"}),
        ("d = {'lr_0': 1}\nd['lr_%d' % n] = 2\nprint(d['lr_0'])", {"1", "2"}),
        ("d = {'k': 1}\nd.update(k=2, j=3)\nd.update({'k': 4})\nprint(d['k'])", {"1", "2", "4"}),
        ("d = {'k': 1}\nd.update({'j': 2})\nprint(d['k'])", {"1"}),
        ("d = {'k': 1, 'j': 2}\nfor v in d.values(): print(v)", {"1", "2"}),
        ("d = {'k': 1}\nd['j'] = 2\nfor k, v in d.items(): print(v)", {"1", "2"}),
        ("d = dict(k=1, j=2)\nd['k'] = 3\nprint(d['k'])", {"1", "3"}),
        ("def f(k, j): print(k)\nd = {'k': 1, 'j': 2}\nf(**d)", {"1"}),
        ("def f(k): print(k)\nd = dict(k=1)\nd['k'] = 2\nf(**d)", {"1", "2"}),
    ],
)
def test_origins_through_a_dict(origins_in, source, origins):
    assert origins_in(source) == origins


@pytest.mark.parametrize(
    "source",
    [
        "d = {'k': 1}\nd.update(other)\nprint(d['k'])",
        "d = {'k': 1, **other}\nprint(d['k'])",
        "from vendor import tune\nd = {'k': 1}\ntune(d)\nprint(d['k'])",
        "d = {'k': 1}\nwith open(p) as d['k']: print(d['k'])",
        "d = {'k': 1} if c else other\nfor v in d.values(): print(v)",
        "d = {'k': 1}\nfor k, v in d.items(): print(k)",
        "d = {'k': 1}\nd['k'] += 1\nfor v in d.values(): print(v)",
        "d = dict(other, j=1)\nprint(d['k'])",
        "def f(k=1): print(k)\nf(**other)",
        "def f(k): print(k)\nd = {'k': 1}\nf(**d, **other)",
        "def f(k): print(k)\nd = {'k': 1}\nd.update(other)\nf(**d)",
        "def f(k): print(k)\nd = {'k': 1}\nd['k'] *= 2\nf(**d)",
        "def f(k): print(k)\ndef g(e): e |= other\nd = {'k': 1}\ng(d)\nf(**d)",
    ],
)
def test_an_origin_stays_unknown(origins_in, source):
    assert not all(origin.isdigit() for origin in origins_in(source))
