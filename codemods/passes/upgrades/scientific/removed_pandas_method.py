"""The code calls a method that pandas has removed.

Symptom
    `AttributeError: 'DataFrame' object has no attribute 'append'`, or `iteritems`, or `as_matrix`.

Cause
    pandas 1.0 dropped `as_matrix` for `values`, and 2.0 dropped `append` for `concat` and `iteritems` for
    `items`.

Example
    ```diff
     import pandas as pd
     log = pd.DataFrame()
    -log = log.append({"loss": 0.5}, ignore_index=True)
    +log = pd.concat([log, pd.DataFrame([{"loss": 0.5}])], ignore_index=True)
    ```

Withheld
    Where what is appended is not shown to be a dict or a `DataFrame`, and where `as_matrix` picks columns.

Reference
    https://pandas.pydata.org/docs/whatsnew/v2.0.0.html
"""

import ast
import re
from collections.abc import Iterator
from functools import partial

from codemods.api import Pass
from codemods.findings import CannotFix, Finding, Fix, Grade
from codemods.fixes.names import spell_import
from codemods.operations import Replace
from codemods.passes.upgrades.releases import Change
from codemods.passes.upgrades.scientific.receivers import comes_from, graded_by_receiver, makes_frame
from codemods.queries import (
    Program,
    argument,
    code_of,
    has_unpacking,
    holds_comments,
    is_dict,
    last_name,
    method_calls_named,
    parent,
    receiver_of,
    spliced,
)

NAME = "removed-pandas-method"
_RELEASES = {"append": "2.0", "iteritems": "2.0", "as_matrix": "1.0"}
_MAY_CALL = re.compile(rb"iteritems|as_matrix|ignore_index|(?:=|return)[^=\n]*\.\s*append\b")


def _subjects(program: Program) -> list[ast.Call]:
    snapshot = program.snapshot
    paths = (path for path in snapshot.mentioning("pandas") if snapshot.matches(path, _MAY_CALL))
    files = list(filter(None, map(snapshot.file, paths)))
    calls = (call for name in _RELEASES for call in method_calls_named(files, name))
    # A list's `append` is called for its effect.
    return [call for call in calls if not isinstance(parent(call), ast.Expr)]


def _inspect(program: Program, call: ast.Call) -> Iterator[Finding]:
    name, holder = last_name(call), receiver_of(call)
    change = Change("pandas", _RELEASES[name])
    if name == "append":  # an `Index` still has it, without this keyword
        is_pandas = bool(argument(call, None, "ignore_index")) and not program.snapshot.may_define(name)
        is_pandas = is_pandas or any(
            makes_frame(program, origin) for origin in program.values.objects(holder)
        )
    else:
        is_pandas = comes_from(program, holder, "pandas")
    if is_pandas and change.concerns(program, call, name):
        plan = partial(_concatenate if name == "append" else _rename, program, call)
        yield Finding.planned(NAME, call, f"`{name}` is gone from {change}.", plan)


def _rename(_program: Program, call: ast.Call) -> Fix:
    if call.args or call.keywords:
        raise CannotFix("select the columns, and take their `values`")
    new = "items()" if last_name(call) == "iteritems" else "values"
    return Fix(f"Use `{new}`", [Replace(call, spliced(call.func, {}).removesuffix(last_name(call)) + new)])


def _concatenate(program: Program, call: ast.Call) -> Fix:
    added = program.values.objects(call.args[0]) if len(call.args) == 1 and not has_unpacking(call) else set()
    is_row = all(map(is_dict, added))
    if (
        not added
        or not (is_row or all(makes_frame(program, origin) for origin in added))
        or holds_comments(call)
    ):
        raise CannotFix("join the frames with `pandas.concat`, after making a `DataFrame` of a single row")
    (concat, imports), (frame, _) = (
        spell_import(program, f"pandas.{n}", call) for n in ("concat", "DataFrame")
    )
    other = spliced(call.args[0], {})
    parts = f"[{code_of(receiver_of(call))}, {f'{frame}([{other}])' if is_row else other}]"
    edits = [*imports, Replace(call, f"{concat}({', '.join([parts, *map(code_of, call.keywords)])})")]
    if is_row:
        return Fix("Use `concat`", edits, Grade.REVIEW, ["Integers in the row are no longer made floats."])
    return graded_by_receiver(program, call, "pandas", "a `DataFrame`", Fix("Use `concat`", edits))


PASS = Pass(
    NAME,
    _subjects,
    _inspect,
    errors=(r"'(?:DataFrame|Series)' object has no attribute '(?:append|iteritems|as_matrix)'",),
)
