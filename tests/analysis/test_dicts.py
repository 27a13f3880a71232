import ast

import pytest

from codemods.analysis.values.dicts import entries_of, initial_entries, keywords_of, table_of

START = "from vendor import tune\nd = {'k': 1}\n"


def entries_in(sample):
    return entries_of(sample.program, sample.printed)


def table_in(sample):
    return table_of(sample.program, sample.file.nodes(ast.Dict)[0])


def listed(options):
    return {f"{entry.name}={ast.unparse(entry.value)}" for entry in options.entries}


@pytest.mark.parametrize(
    ("code", "added"),
    [
        ("d.get('k'), d.items(), d['k'], tune(**d)", set()),
        ("d['j'] = 2", {"j=2"}),
        ("d.update({'j': 2}, i=3)", {"j=2", "i=3"}),
        ("def f(e): e['j'] = 2\nf(d)", {"j=2"}),
        ("d = dict(d, j=2)", {"j=2"}),
        ("d = d | {'j': 2}", {"j=2"}),
    ],
)
def test_all_entries_are_known(analyse, code, added):
    options = entries_in(analyse(f"{START}{code}\nprint(d)"))
    assert listed(options) == {"k=1", *added}
    assert options.lacks("absent")
    assert options.value("k").value == 1


@pytest.mark.parametrize(
    "code",
    [
        "d[key] = 2",
        "d.update(other)",
        "d.setdefault('j', 2)",
        "d.pop('k')",
        "del d['k']",
        "tune(d)",
        "d = {**other, **d}",
        "e = d\ne |= other",
        "outer = {'d': d}\nouter.get('d')['absent'] = 2",
        "outer = []\nouter.append(d)\nouter[0]['absent'] = 2",
        "setattr(other, 'options', d)",
    ],
)
def test_absence_is_not_shown(analyse, code):
    assert not entries_in(analyse(f"{START}{code}\nprint(d)")).lacks("absent")


@pytest.mark.parametrize(
    ("code", "is_known"),
    [
        ("d['k'] = 2", False),
        ("d['k'] += 2", False),
        ("d[key] = 2", False),
        ("d.update(other)", False),
        ("d = {**d, **other}", False),
        ("d = d | other", False),
        ("d = {'k': 1, key: 2}", False),
        ("d = {**other, **d}", True),
        ("d = other | d", True),
        ("d = dict(k=1, **other)", True),
        ("d[f'lr_{n}'] = 2", True),
        ("d.pop('j')", True),
    ],
)
def test_a_value_that_may_be_overwritten_is_unknown(analyse, code, is_known):
    assert (entries_in(analyse(f"{START}{code}\nprint(d)")).value("k") is not None) is is_known


def test_keywords(analyse):
    sample = analyse(f"{START}known(j=2, **d)\nopen_ended(j=2, **other)")
    known, open_ended = (keywords_of(sample.program, sample.call(name)) for name in ("known", "open_ended"))
    assert (listed(known), known.is_complete) == ({"j=2", "k=1"}, True)
    assert (open_ended.value("j").value, open_ended.is_complete) == (2, False)


def test_keywords_that_a_wrapper_passes_on_are_found_but_incomplete(analyse):
    sample = analyse("def wrap(i, **rest): build(**rest)\nwrap(i=1, j=2)")
    options = keywords_of(sample.program, sample.call("build"))
    assert (listed(options), options.is_complete) == ({"j=2"}, False)


def test_a_table_may_be_returned_from_a_hook(analyse):
    assert listed(table_in(analyse("def hook():\n d = {'k': 1}\n d['j'] = 2\n return d"))) == {"k=1", "j=2"}


@pytest.mark.parametrize("code", ["d[key] = 2", "d |= other", "e = d | other", "tune(d)", "other.append(d)"])
def test_a_dict_that_may_get_other_keys_is_no_table(analyse, code):
    assert table_in(analyse(START + code)) is None


@pytest.mark.parametrize(
    ("code", "names"),
    [("d['j'] = 2", ["k"]), ("if c: d = {'j': 2}", None), ("d = {**d}", None), ("d = {key: 1}", None)],
)
def test_initial_entries(analyse, code, names):
    sample = analyse(f"{START}{code}\nprint(d)")
    entries = initial_entries(sample.program, sample.printed)
    assert (entries and list(entries)) == names
