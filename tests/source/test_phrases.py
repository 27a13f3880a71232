import pytest

from codemods.source.phrases import has_attribute, phrase


@pytest.mark.parametrize(
    ("text", "code", "expected"),
    [
        (".args.ratio", b"(self.args\n  .ratio)", True),
        (".args.ratio", b"self.\\\r\n  args.ratio", True),
        (".args.ratio", b"(self.args.  # why\n  # and how\n  ratio)", True),
        (".args.ratio", b"(f('#').args.\n  ratio)", True),
        (".args.ratio", b"# see self.args.\nratio = 1", False),
        (".args.ratio", b"self.args, ratio", False),
        ("assign=True", b"f(assign  =\tTrue)", True),
        ("Trainer)", b"class A(\n  Trainer  # noqa: x\n):", True),
        ("Trainer as ", b"from a import Trainer   as\tB", True),
        ("Trainer as ", b"Trainer\nassert a", False),
        ("import *", b"from a import*", True),
        ("import *", b">>> from a import *", False),
        ("loss#2", b"log('loss#2')", True),
        ("a.(b|c)", b"import a as d\nd . c", True),
        ("a.(b|c)", b"from a import*", True),
        ("a.(b|c)", b"'As `x.a.b` does.'", False),
        ("a.(b|c)", b"f('`', a.b)", True),
        ("a.(b|c)", b"from a import (\n" + b"    d,  # b\n" * 60 + b")", False),
    ],
)
def test_phrases(text, code, expected):
    assert phrase(text).is_in(code) is expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (b"a.step", True),
        (b"(a.\n step)", True),
        (b"# a.step", False),
        (b"step.", False),
        (b"a.steps", False),
    ],
)
def test_attributes(text, expected):
    assert has_attribute(b"step", text) is expected
