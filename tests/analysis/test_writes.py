import ast

import pytest

from codemods.analysis.values.writes import field_writes, item_writes

CONFIG = (
    "class Config:\n def __init__(self): self.v = 1\n def change(self, other): {}\n"
    "c = Config()\nc.change(Config())\n{}\nprint(c.v)"
)


def values_of(writes):
    """`?` stands for a value that the code does not show."""
    return [ast.unparse(write.value) if write.value else "?" for write in writes]


@pytest.mark.parametrize(
    ("method", "code", "values"),
    [
        ("pass", "c.w = 2", []),
        ("other.v = 2", "", []),
        ("self.v = 2", "", ["2"]),
        ("pass", "def f(alias): alias.v = 2\nf(c)", ["2"]),
        ("pass", "c.v += 2", ["?"]),
        ("pass", "setattr(c, key, 2)", ["2"]),
        ("pass", "setattr(c, 'w', 2)\nsetattr(c, f'lr_{n}', 2)\nsetattr(other, 'v', c)", []),
        ("pass", "c.__setattr__('v', 2)", ["2"]),
        ("pass", "vars(c)['v'] = 2", ["2"]),
        ("pass", "c.__dict__.update(other)", ["?"]),
        ("pass", "c.__dict__ = other", ["?"]),
    ],
)
def test_field_writes(analyse, method, code, values):
    sample = analyse(CONFIG.format(method, code))
    assert values_of(field_writes(sample.program, sample.printed)) == values


@pytest.mark.parametrize(
    ("code", "values"),
    [
        ("d['j'] = 2\nd.update({'j': 2}, i=3)\nd.get('k')", []),
        ("def f(alias): alias['k'] = 2\nf(d)", ["2"]),
        ("d[key] = 2", ["2"]),
        ("d.update(k=2)", ["2"]),
        ("d.setdefault('k', 2)", ["2"]),
        ("d['k'] += 2", ["?"]),
        ("d['k'], e = other", ["?"]),
        ("d.update(other)", ["?"]),
        ("d.clear()", ["?"]),
    ],
)
def test_item_writes(analyse, code, values):
    sample = analyse(f"d = {{'k': 1}}\n{code}\nprint(d)")
    assert values_of(item_writes(sample.program, sample.printed, "k")) == values
