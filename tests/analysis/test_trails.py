import ast

import pytest

from codemods.analysis.values.trails import Evaluator, Lead, Trails, sole_source

BOX = "class Box:\n def __init__(self): self.v = 1\n"


def code_of_ends(sample, *operands, **options):
    ends = Trails(sample.program, **options).ends(Lead(sample.printed), *operands)
    return {ast.unparse(end.node) for end in ends}


@pytest.mark.parametrize(
    ("source", "ends"),
    [
        ("x = 1\nif c: x = 2\nprint(x)", {"1", "2"}),
        ("def same(a): return a\nsame(1)\nprint(same(2))", {"2"}),
        ("def f(a=3): print(a)\nf(1)\nf()", {"1", "3"}),
        ("def f(a): return f(a) if c else a\nprint(f(1))", {"1"}),
        ("def f(): yield 1, 2\nfor a, b in f(): print(b)", {"2"}),
        ("for i, (a, b) in enumerate(zip([1], [2])): print(b)", {"2"}),
        ("print(next(iter([1])))", {"1"}),
        ("print(next(iter([1]), 2))", {"1", "2"}),
        ("d = {'k': 1}\nd['k'] = 2\nprint(d['k'])", {"1", "2"}),
        ("class A:\n def __getitem__(self, i): return 1, 2\nprint(A()[0][1])", {"2"}),
        (BOX + "print(Box().v)", {"1"}),
        ("x = 1\nx += 2\nprint(x)", {"1"}),
        ("def first(x): return x[0]\nprint(first(first([[1, 2], [3, 4]])))", {"1"}),
    ],
)
def test_ends(analyse, source, ends):
    assert code_of_ends(analyse(source)) == ends


@pytest.mark.parametrize(
    ("source", "unknown"),
    [
        ("def f(a): print(a)\nf(1)\nregister(f)", "a"),
        ("def f(a=1): print(a)\nf(1)\nf(**other)", "a"),
        ("def f(): return 1\ng = f if c else other\nprint(g())", "g()"),
        (BOX + "def f(): return 1\ng = f if c else Box\nprint(g())", "g()"),
        (BOX + "box = Box() if c else other\nprint(box.v)", "box.v"),
    ],
)
def test_an_unknown_end_remains(analyse, source, unknown):
    assert {"1", unknown} <= code_of_ends(analyse(source))


def test_a_trail_goes_through_the_given_operands_and_stops_at_a_given_end(analyse):
    def operands(lead):
        return map(lead.operand, (lead.node.left, lead.node.right)) if type(lead.node) is ast.BinOp else ()

    sample = analyse("def f(): return 1\nx = f() + 2\nprint(x)")
    assert code_of_ends(sample) == {"f() + 2"}
    assert code_of_ends(sample, operands) == {"1", "2"}
    assert code_of_ends(sample, operands, is_end=lambda node: type(node) is ast.Call) == {"f()", "2"}


def test_unpacking_in_a_loop_ends(analyse):
    assert code_of_ends(analyse("x = other\nwhile c: x = x[0]\nprint(x)")) == {"other"}


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("x = 1\nx = 2\nprint(x)", "2"),
        ("x = 1\nif c: x = 2\nprint(x)", None),
        ("if c: x = 2\nprint(x)", None),
        ("x, y = pair\nprint(x)", None),
        ("x = 1\nx += 1\nprint(x)", None),
        ("def f(x): print(x)\nf(1)", None),
    ],
)
def test_sole_source(analyse, source, expected):
    found = sole_source(Lead(analyse(source).printed))
    assert (found and ast.unparse(found.node)) == expected


class Constants(Evaluator):
    """The constants that a value may be, with `?` for anything else."""

    def __init__(self, program):
        super().__init__(program)
        self.evaluated = []

    def _evaluate(self, lead):
        self.evaluated.append(lead)
        if isinstance(lead.node, ast.Constant):
            return {lead.node.value}
        return set().union(*map(self.of, self.trails.sources(lead))) or self._unknown(lead)

    def _unknown(self, lead):
        return {"?"}


@pytest.mark.parametrize(
    ("source", "values"),
    [
        ("def same(a): return a\nsame(1)\nx = same(2)\nprint(x if c else x)", {2}),
        ("x = 1\nwhile c:\n y = x\n x = y\nprint(x)", {1, "?"}),
        ("def f(a): print(a)\nf(1)\nregister(f)", {1, "?"}),
    ],
)
def test_an_evaluator_computes_each_lead_once(analyse, source, values):
    sample = analyse(source)
    constants = Constants(sample.program)
    assert constants.of(sample.printed) == values
    assert len(constants.evaluated) == len(set(constants.evaluated))


def test_an_evaluator_that_goes_too_deep_records_the_overrun(analyse):
    helpers = "".join(f"def f{n}(): return f{n + 1}()\n" for n in range(45))
    sample = analyse(f"{helpers}def f45(): return 1\nprint(f0())")
    values, used = sample.program.memory.facts.used_by(lambda: Constants(sample.program).of(sample.printed))
    assert values == {"?"}
    assert sample.program.budget.overruns(used)
