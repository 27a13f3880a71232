"""`flow_from` follows the result of `make()` to its uses, or leaves a gap."""

import ast

import pytest

from codemods.analysis.values.uses import flow_from
from codemods.source.file import parent


def flow_in(analyse, source):
    sample = analyse(source)
    return flow_from(sample.program, sample.call("make"))


@pytest.mark.parametrize(
    ("source", "uses"),
    [
        ("d = {}\nd['k'] = make()\nd['k'].step\nd['j'].step", {"d['k'].step"}),
        ("d = {}\nd[key] = make()\nd['k'].step", {"d['k'].step"}),
        ("def f(e): e['k'] = make()\nd = {}\nf(d)\nd['k'].step", {"d['k'].step"}),
        ("d = {'k': make()}\nfor v in d.values(): v.step", {"v.step"}),
        ("d = {'k': make()}\nfor k, v in d.items(): k.lower, v.step", {"v.step"}),
        ("d = dict(k=make())\nd['k'].step\nd['j'].step", {"d['k'].step"}),
        ("def f(j, k): j.step, k.step\nd = {'j': 1, 'k': make()}\nf(**d)", {"k.step"}),
        ("xs = [make()]\nxs += more\nxs[0].step", {"xs[0].step"}),
        ("x = make()\nx += 1\nx.step", {"x += 1"}),
    ],
)
def test_a_value_is_followed_through_a_dict(analyse, source, uses):
    assert {ast.unparse(parent(use)) for use in flow_in(analyse, source).all("uses")} == uses


@pytest.mark.parametrize(
    "source",
    [
        "other['k'] = make()",
        "d = {} if c else other\nd['k'] = make()",
        "d = {}\nd['k'] = make()\nunknown(d)",
        "d = {}\nd['k'] = make()\nd.get('k').step()",
        "d = {}\nd.update({'k': make()})",
        "d = {'k': make()}\nother.update(d)",
        "d = {'k': make()}\nunknown(d.values())",
        "d = {'k': make()}\nfor pair in d.items(): unknown(pair)",
        "d = {'k': make()}\nfor k, *rest in d.items(): pass",
        "unknown(dict(k=make()))",
        "unknown(**{'k': make()})",
        "def f(**rest): pass\nf(**{'k': make()})",
        "def f(k): pass\nf(**{key: make()})",
        "def f(k): pass\ng = f if c else unknown\ng(**{'k': make()})",
    ],
)
def test_a_gap_remains(analyse, source):
    assert flow_in(analyse, source).gaps


def test_a_keyword_of_update_is_a_use_by_that_call(analyse):
    (use,) = flow_in(analyse, "d = {}\nd.update(k=make())\nd['k'].step").found
    assert ast.unparse(parent(use)) == "k=make()"
