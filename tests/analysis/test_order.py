import ast

import pytest

from codemods.analysis.local.syntax import last_name
from codemods.analysis.order import runs_after
from codemods.analysis.program import Program
from codemods.settings import Settings
from codemods.source.snapshot import Snapshot
from codemods.training.libraries import TORCH_MODELS


def reaches_goal(tmp_path, source):
    """Whether `goal()` can run after `start()` with no `stop()` in between."""
    path = tmp_path / "main.py"
    program = Program(Snapshot(tmp_path, {path: source.encode()}), Settings(frozenset()), TORCH_MODELS)
    start = next(call for call in program.snapshot.file(path).nodes(ast.Call) if last_name(call) == "start")
    visits = runs_after(
        program, start, wanted=lambda n: last_name(n) == "goal", until=lambda n: last_name(n) == "stop"
    )
    return bool(visits)


@pytest.mark.parametrize(
    ("helpers", "is_reached"),
    [
        ("def f(): pass", True),
        ("def f(): stop()", False),
        ("def f():\n if c: stop()", True),
        ("def f(): g()\ndef g(): stop()", False),
        ("def f():\n if c: f()\n stop()", False),
        ("def f():\n goal()\n stop()", True),
    ],
)
def test_a_helper_ends_the_path_only_if_it_always_stops(tmp_path, helpers, is_reached):
    assert reaches_goal(tmp_path, f"{helpers}\nstart()\nf()\ngoal()") is is_reached


def test_a_helper_with_very_many_call_paths_is_followed(tmp_path):
    layers = (f"def f{depth}():\n" + f" f{depth + 1}()\n" * 20 for depth in range(4))
    assert reaches_goal(tmp_path, "".join(layers) + "def f4():\n if c: stop()\nstart()\nf0()\ngoal()")
