"""Any arguments can be dropped and added, however the call is laid out."""

import ast
from random import Random

import pytest

from codemods.operations import EditArguments
from tests.rewrite.test_apply import edited

VALUES = ["1", "(0.9, 0.98)", "g(x)", "(x + y)", "')'", "g(\n        x,\n    )"]
GAPS = ["", " ", "\n    ", "\n    ", "  # why (1)\n    "]


def laid_out(chance, items):
    usual = chance.choice(GAPS)
    gaps = [usual if chance.random() < 0.8 else chance.choice(GAPS) for _ in items]
    ending = chance.choice(["", ","]) + chance.choice(["", "\n", "  # last\n"])
    return f"f({','.join(gap + item for gap, item in zip(gaps, items, strict=True))}{ending})\n"


@pytest.mark.parametrize("keeps_comments", [False, True])
def test_dropping_and_adding(keeps_comments):
    chance = Random(0)
    for _ in range(1000):
        items = [f"k{index}={chance.choice(VALUES)}" for index in range(chance.randint(1, 4))]
        dropped = [index for index in range(len(items)) if chance.random() < 0.5]
        added = ("new=1", "newer=2")[: chance.randrange(3)]

        def make(find, dropped=dropped, added=added):
            call = find("f", ast.Call)
            return [EditArguments(call, added, tuple(call.keywords[i] for i in dropped), keeps_comments)]

        before = laid_out(chance, items)
        expected = [*(item for index, item in enumerate(items) if index not in dropped), *added]
        assert ast.dump(ast.parse(edited(before, make))) == ast.dump(ast.parse(f"f({','.join(expected)})")), (
            before
        )
