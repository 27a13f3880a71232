import pytest

from codemods.analysis.local.syntax import last_name, receiver
from codemods.analysis.order import nodes_after, runs_after


def reaches_goal(analyse, source):
    """Whether `goal()` can run after `start()` with no `stop()` in between."""
    sample = analyse(source)
    tests = {"wanted": lambda n: last_name(n) == "goal", "until": lambda n: last_name(n) == "stop"}
    visits = runs_after(sample.program, sample.call("start"), **tests)
    assert set(nodes_after(sample.program, sample.call("start"), **tests)) == {visit.node for visit in visits}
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
def test_a_helper_ends_the_path_only_if_it_always_stops(analyse, helpers, is_reached):
    assert reaches_goal(analyse, f"{helpers}\nstart()\nf()\ngoal()") is is_reached


def test_a_helper_with_very_many_call_paths_is_followed(analyse):
    layers = (f"def f{depth}():\n" + f" f{depth + 1}()\n" * 20 for depth in range(4))
    assert reaches_goal(analyse, "".join(layers) + "def f4():\n if c: stop()\nstart()\nf0()\ngoal()")


def test_the_walk_goes_on_after_a_second_call_of_a_helper(analyse):
    sample = analyse("def f():\n x.goal()\nstart()\nif a:\n f()\n stop()\nelse:\n f()\n y.goal()")
    found = nodes_after(
        sample.program,
        sample.call("start"),
        wanted=lambda n: receiver(n, "goal"),
        until=lambda n: last_name(n) == "stop",
    )
    assert set(found) == {sample.call("x.goal"), sample.call("y.goal")}
