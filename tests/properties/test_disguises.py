"""Padding a golden case, renaming in it or hiding one of its calls may lose a fix, and never adds an edit."""

import ast
import re
from pathlib import Path
from random import Random

import pytest

from codemods.analysis import budget
from codemods.engine import division
from codemods.testing import case_id, find_cases
from tests.properties.test_variations import is_ordinary

CASES = [case for case in find_cases(Path(__file__).parents[2] / "golden") if is_ordinary(case)]
SAMPLE = 15
KEPT_BY_ITS_NAMES = "optimizer-scheduler-swapped/keep-three-arguments-rotated"
"""This program crashes as it is. Only its names tell which of two faults it has."""
SOUND_PROGRAM = """\
import torch

model = torch.nn.Linear(2, 2)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for batch in torch.ones(3, 2):
    optimizer.zero_grad()
    model(batch).sum().backward()
    optimizer.step()
"""
PROTOCOL = ("step", "update", "unscale_", "load_state_dict")


def sources(case):
    return {path: path.read_text() for path in sorted((case / "before").rglob("*.py"))}


def hidden_calls(text):
    """The one-line statements such as `scheduler.step(loss)`, whose operands are plain."""
    return [
        node
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.Expr) and node.lineno == node.end_lineno
        if isinstance(call := node.value, ast.Call) and getattr(call.func, "attr", "") in PROTOCOL
        if not call.keywords and re.fullmatch(r"[\w.]+\([\w., ]*\)", ast.unparse(call))
    ]


def pytest_generate_tests(metafunc):
    name = metafunc.function.__name__
    cases = CASES if "padding" in name else [case for case in CASES if case.name.startswith("keep-")]
    cases = [case for case in cases if case_id(case) != KEPT_BY_ITS_NAMES]
    if "call" in name:
        cases = [case for case in cases if any(map(hidden_calls, sources(case).values()))]
    if not metafunc.config.getoption("--every-variation"):
        cases = Random(name).sample(cases, SAMPLE)
    metafunc.parametrize("case", cases, ids=case_id)


def apply(project, case, *more):
    options = (case / "options.txt").read_text().split() if (case / "options.txt").exists() else []
    result = project.run("apply", *options, *more, *["--review"] * case.name.startswith("review-"))
    assert result.exit_code < 2, result.output
    return result


def assert_is_left_alone(project, case):
    before = project.files()
    result = apply(project, case)
    assert project.files() == before, result.output


def test_padding_with_other_programs_gives_the_same_repair(project, case, monkeypatch):
    monkeypatch.setattr(division, "_SMALLEST_PART_BYTES", 1)
    project.load(case / "before")
    for name in ("first", "second"):
        project.write(f"other_programs/{name}_one.py", f"{SOUND_PROGRAM}#{'.' * 10_000}\n")
    apply(project, case, "--jobs=1")
    own = {name: data for name, data in project.files().items() if not name.startswith("other_programs/")}
    assert own == project.files(case / ("after" if (case / "after").exists() else "before"))


@pytest.mark.parametrize("is_screened", [False, True], ids=["whole", "screened"])
def test_padding_gives_the_same_repair_or_none(project, case, monkeypatch, is_screened):
    if is_screened:
        monkeypatch.setattr(budget, "_LARGE_PROJECT_BYTES", 0)
    project.load(case / "before")
    names = sorted({name for text in sources(case).values() for name in re.findall(r"def ([a-z]\w*)", text)})
    methods = "".join(f"    def {name}(self, row):\n        return len(row)\n" for name in names)
    calls = "".join(f"Table().{name}('row')\n" for name in names)
    for number in range(12):
        project.write(
            f"reports/t{number}.py", f"class Table:\n    rows = 0\n{methods}{calls}#{'.' * 100_000}\n"
        )
    apply(project, case)
    own = {name: data for name, data in project.files().items() if not name.startswith("reports/t")}
    after = project.files(case / ("after" if (case / "after").exists() else "before"))
    assert own == after or (is_screened and own == project.files(case / "before"))


def buried(parameters, call, random):
    depth = random.randint(1, 12)
    bodies = [*(f"level_{n + 1}({parameters})" for n in range(depth)), call]
    return "level_0", "".join(f"def level_{n}({parameters}):\n    {body}\n" for n, body in enumerate(bodies))


def registered(parameters, call, random):
    function = f"def entry({parameters}):\n    {call}\n"
    method = f"class Entry:\n    def run(self, {parameters}):\n        {call}\n"
    register = "TABLE = {}\ndef enrol(item):\n    TABLE[item.__name__] = item\n    return item\n@enrol\n"
    return random.choice(
        [
            ("TABLE['entry']", register + function),
            ("TABLE['Entry']().run", register + method),
            ("TABLE.get('entry')", function + "TABLE = dict(entry=entry)\n"),
            ("globals()['ENTRY'.lower()]", function),
            ("getattr(Entry(), 'RUN'.lower())", method),
        ]
    )


@pytest.mark.parametrize("route", [buried, registered])
def test_hiding_a_call_adds_no_edit(project, case, route):
    project.load(case / "before")
    random = Random(case_id(case))
    path, text = random.choice([(path, text) for path, text in sources(case).items() if hidden_calls(text)])
    statement = random.choice(hidden_calls(text))
    operands = [ast.unparse(node) for node in (statement.value.func.value, *statement.value.args)]
    names = [f"given_{n}" for n in range(len(operands))]
    call = f"{names[0]}.{statement.value.func.attr}({', '.join(names[1:])})"
    callee, helpers = route(", ".join(names), call, random)
    lines = text.split("\n")
    line = lines[statement.lineno - 1]
    hidden = f"{callee}({', '.join(operands)})"
    lines[statement.lineno - 1] = line[: statement.col_offset] + hidden + line[statement.end_col_offset :]
    project.write(path.relative_to(case / "before"), helpers + "\n".join(lines))
    assert_is_left_alone(project, case)


def test_renaming_adds_no_edit(project, case):
    texts = sources(case)
    nodes = [node for text in texts.values() for node in ast.walk(ast.parse(text))]
    parameters = {node.arg for node in nodes if isinstance(node, ast.arg)}
    members = [node for node in nodes if isinstance(node, ast.Attribute)]
    stored = {node.attr for node in members if isinstance(node.ctx, ast.Store)}
    # A name that a library or a string may mean has to stay.
    whole = "\n".join(texts.values())
    is_framework = re.search(
        r"lightning|transformers|deepspeed|class \w+\((?!nn.Module|torch.nn.Module)", whole
    )
    fixed = {node.attr for node in members if getattr(node.value, "id", "") != "self"}
    fixed |= {node.arg for node in nodes if isinstance(node, ast.keyword)} | {"self", "cls"}
    fixed |= set(
        re.findall(r"\w+", " ".join(re.findall(r"""(?m)^\s*(?:from|import|def) [^(\n]*|".*"|'.*'""", whole)))
    )
    free = sorted(set() if is_framework else (parameters | stored) - fixed)
    misleading = [name for name in ("params", "opts", "config", "settings", "limit_fn") if name not in whole]
    new = dict(zip(Random(case_id(case)).sample(free, len(free)), misleading, strict=False))
    new |= {name: f"n{index}" for index, name in enumerate(free) if name not in new}
    project.load(case / "before")
    for path, text in texts.items():
        project.write(path.relative_to(case / "before"), re.sub(r"\w+", lambda m: new.get(m[0], m[0]), text))
    assert_is_left_alone(project, case)
