import pytest

from codemods.verify.probe.launchers import Command
from codemods.verify.runner import RunOptions, Tracing, Version
from codemods.verify.statements import changed_statements, statements_of

TRAIN = """\
import torch
def unused(x):
    return x
model = torch.nn.Linear(2, 1)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for x in torch.randn(3, 2):
    optimizer.zero_grad()
    model(x).sum().backward()
    if x.dim() > 5:
        print("odd")
        print("very")
    optimizer.step()
"""


@pytest.mark.parametrize(
    ("old", "new", "lines"),
    [
        ("lr=0.1)", "lr=0.1,\n)  # the same", []),
        ("lr=0.1)", "\nlr=0.2)", [[5, 6]]),
        ("unused(x)", "unused(x=1)", [[3]]),
        ("> 5", "> 6", [[9]]),
        ('        print("very")\n', "", [[10]]),
        ('        print("odd")\n', "", [[10]]),
        ("    optimizer.step()", "optimizer.step()", [[12]]),
    ],
)
def test_the_lines_that_show_a_change(old, new, lines):
    versions = (statements_of(text.encode()) for text in (TRAIN, TRAIN.replace(old, new)))
    assert [list(statement.signs) for statement in changed_statements(*versions).values()] == lines


def test_an_import_alone_does_not_reach_the_function_that_needs_it(compare):
    result = compare(TRAIN, "import math\n" + TRAIN.replace("return x", "return math.sqrt(x)"))
    assert result.judgement.verdict == "inconclusive"
    assert result.notes == ["Changed code that the rewrite's run did not reach: train.py:4."]


def test_a_settings_file_is_reached_when_it_is_opened(runner, project):
    script = project.write("train.py", "import pathlib\npathlib.Path('read.json').read_text()\n" + TRAIN)
    read, unread = (project.write(name, "{}") for name in ("read.json", "unread.json"))
    version = Version(project.root, {read: b"[]", unread: b"[]"}, frozenset({read, unread}))
    assert runner.run(Command(str(script), None, ()), version, Tracing(1), RunOptions()).ran == {read}
