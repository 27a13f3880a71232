import ast
import re
from pathlib import Path

import pytest

from codemods import api, testing
from codemods.engine.session import Session
from codemods.settings import Settings
from codemods.source.discovery import discover

MANUAL = Path(__file__).parents[2] / "docs/extending.md"


def program_of(project):
    root = project.root.resolve()
    return Session(discover([root], root), Settings(frozenset()), []).original


def test_the_public_names_are_pinned_and_documented():
    assert " ".join(api.__all__) == (
        "CannotFix Delete EditArguments Finding Fix Grade Insert Operation Pass Program RenameKeyword "
        "Replace Wrap argument calls_of code_of keywords_named method_calls name_of origins_of parent "
        "quoted receiver spell_import statement_of uses_of"
    )
    assert testing.__all__ == ["case_id", "check_case", "find_cases"]
    documented = set(re.findall(r"`(\w+)", MANUAL.read_text(encoding="utf-8")))
    for module in (api, testing):
        assert set(module.__all__) <= documented & vars(module).keys()


def test_calls_are_matched_by_meaning(project):
    project.write("mylib/__init__.py", "from .io import load\n")
    project.write("mylib/io.py", "def load(n): ...\n")
    project.write(
        "train.py",
        "import json, mylib, torch as t\nfrom torch import load as read\n"
        "t.load(1), read(2), json.load(3), mylib.load(4), t.load\n",
    )
    program = program_of(project)
    assert [api.code_of(call) for call in api.calls_of(program, "torch.load")] == ["t.load(1)", "read(2)"]
    assert [api.code_of(call) for call in api.calls_of(program, "mylib.io.load")] == ["mylib.load(4)"]


def test_values_are_traced_or_unknown(project):
    project.write(
        "train.py",
        "import sys, torch\n"
        "def save(path): torch.save(0, path)\n"
        "def never_called(path): torch.save(0, path)\n"
        "save('a.pt' if sys.argv else 'b.pt')\n"
        "torch.save(0, sys.argv[1])\n"
        "def used():\n    x = torch.ones(1)\n    y = x\n    print(y)\n"
        "def lost():\n    x = torch.ones(2)\n    return locals()\n",
    )
    program = program_of(project)
    paths = [api.argument(call, 1, "f") for call in api.calls_of(program, "torch.save")]
    known, *unknown = (api.origins_of(program, path) for path in paths)
    assert list(map(ast.literal_eval, known)) == ["a.pt", "b.pt"]
    assert unknown == [None, None]
    used, lost = (api.uses_of(program, call) for call in api.calls_of(program, "torch.ones"))
    assert [api.code_of(api.statement_of(use)) for use in used] == ["print(y)"]
    assert lost is None


def test_the_harness_rejects_what_is_not_expected(project):
    for name in ("plain", "keep-wrongly"):
        project.write(f"golden/scheduler-shadows-optimizer/{name}/before/train.py")
    misnamed, plain = testing.find_cases(Path("golden"))
    with pytest.raises(AssertionError, match=r"\+    scheduler.step\(\)"):
        testing.check_case(plain)
    testing.check_case(plain, refresh=True)
    assert (plain / "after/train.py").read_text() == project.repaired
    (plain / "findings.txt").write_text("")
    with pytest.raises(AssertionError, match="the findings differ"):
        testing.check_case(plain)
    with pytest.raises(AssertionError, match="must have no finding"):
        testing.check_case(misnamed, refresh=True)
    with pytest.raises(AssertionError, match="has no <pass>"):
        testing.find_cases(Path("elsewhere"))


def test_methods_and_keywords_are_found_in_any_layout(project):
    project.write(
        "train.py", "a.cuda (async = True)\n(b\n  .cuda(async\n=False, asynchronous=1))\ncuda(), c.cuda\n"
    )
    program = program_of(project)
    assert [api.code_of(api.receiver(call, "cuda")) for call in api.method_calls(program, "cuda")] == [
        "a",
        "b",
    ]
    assert [keyword.value.value for keyword in api.keywords_named(program, "async")] == [True, False]
