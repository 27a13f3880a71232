from fractions import Fraction

import pytest

from codemods.analysis.values.numbers import Amount, Arithmetic

EPOCHS, BATCHES, ONE = Amount.unknown("epochs"), Amount.unknown("batches"), Amount.of(1)


def test_algebra():
    assert (EPOCHS + ONE) * BATCHES - BATCHES == BATCHES * EPOCHS
    assert EPOCHS * BATCHES / BATCHES == EPOCHS
    assert (EPOCHS * BATCHES + EPOCHS + ONE).bulk == EPOCHS * BATCHES
    assert (EPOCHS / BATCHES).powers == {"epochs": 1, "batches": -1}


def test_only_an_amount_without_unknowns_is_a_number():
    assert (EPOCHS - EPOCHS).number == 0
    assert (ONE / Amount.of(4)).number == Fraction(1, 4)
    assert EPOCHS.number is None
    assert (ONE / Amount.of(0)).number is None
    assert (EPOCHS / (EPOCHS + ONE)).number is None


def test_an_amount_covers_another_only_for_all_values_of_the_unknowns():
    assert EPOCHS.covers(EPOCHS)
    assert (EPOCHS + ONE).covers(EPOCHS)
    assert not EPOCHS.covers(EPOCHS + ONE)
    assert not (EPOCHS * BATCHES).covers(EPOCHS)


@pytest.mark.parametrize(
    ("source", "number"),
    [
        ("a = 6\nprint(-a * 2 + 1)", -11),
        ("def half(a): return a / 2\nprint(int(half(6)))", 3),
        ("print(7 // 2)", Fraction(7, 2)),
        ("a = read()\nb = a\nprint((a + 2) - b)", 2),
        ("d = {'k': 2}\nprint(d['k'] * 3)", 6),
        ("print(read() - read())", None),
        ("a = 1 if c else 2\nprint(a)", None),
        ("a = 1\na += 1\nprint(a)", None),
        ("a = 1\nwhile c: a = a + 1\nprint(a)", None),
        ("def f(a): print(a)\nf(1)\nregister(f)", None),
        ("print(2 ** 3)", None),
        ("print(1e999)", None),
    ],
)
def test_arithmetic(analyse, source, number):
    sample = analyse(source)
    assert Arithmetic(sample.program).of(sample.printed).number == number
