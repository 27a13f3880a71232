"""A column is changed through a selection, which no longer reaches its `DataFrame` from pandas 3.0.

Symptom
    A table of metrics or labels keeps its old values, with a `ChainedAssignmentError` warning. A write to
    `.values` raises `ValueError: assignment destination is read-only`.

Cause
    With copy-on-write, `frame[column]` behaves as a copy.

Example
    ```diff
     import pandas as pd
     log = pd.DataFrame(0.0, index=["loss"], columns=["total"])
    -log["total"]["loss"] += 0.5
    -log["total"].fillna(0, inplace=True)
    +log.loc["loss", "total"] += 0.5
    +log["total"] = log["total"].fillna(0)
    ```

Withheld
    Where rows are picked by position. Only a frame that is traced to `DataFrame` or `read_csv` is reported.

Reference
    https://pandas.pydata.org/docs/user_guide/copy_on_write.html#chained-assignment
"""

import ast
import re
from collections.abc import Iterator
from functools import partial

from codemods.api import Pass
from codemods.findings import CannotFix, Finding, Fix, Grade
from codemods.fixes.names import quoted
from codemods.operations import EditArguments, Replace, Surround
from codemods.passes.upgrades.releases import Change
from codemods.passes.upgrades.scientific.receivers import makes_frame
from codemods.queries import (
    Part,
    Program,
    argument,
    class_of_self,
    code_of,
    dotted,
    file_of,
    is_true,
    last_name,
    method_calls_named,
    parent,
    receiver_of,
)
from codemods.training.catalogue import names

NAME = "changed-chained-assignment"
_CHANGE = Change("pandas", "3.0")
_BY_LABEL, _BY_POSITION = names("loc at"), names("iloc iat values")
_ACCESSORS = _BY_LABEL | _BY_POSITION
_MEMBERS = _ACCESSORS | names("attrs columns index")
_IN_PLACE = ("fillna", "replace", "clip", "ffill", "bfill", "interpolate", "where", "mask")
_MAY_WRITE = re.compile(rb"(?m)inplace|^[ \t]*[\w.]+(?:\.\w+|\[.*\][\w.]*)\[.*\] *[-+*/]?=[^=]")

_Column = ast.Subscript | ast.Attribute


def _subjects(program: Program) -> list[ast.Subscript | ast.Call]:
    snapshot = program.snapshot
    paths = (
        path for path in program.modules.naming_in_imports("pandas") if snapshot.matches(path, _MAY_WRITE)
    )
    files = list(filter(None, map(snapshot.file, paths)))
    stores = (item for file in files for item in file.nodes(ast.Subscript) if isinstance(item.ctx, ast.Store))
    calls = (call for name in _IN_PLACE for call in method_calls_named(files, name))
    return [*stores, *(call for call in calls if is_true(argument(call, None, "inplace")))]


def _inspect(program: Program, write: ast.Subscript | ast.Call) -> Iterator[Finding]:
    column, accessor = receiver_of(write) if isinstance(write, ast.Call) else write.value, ""
    if isinstance(write, ast.Subscript) and isinstance(column, ast.Attribute) and column.attr in _ACCESSORS:
        accessor, column = column.attr, column.value
    if isinstance(column, _Column) and _is_column(program, column) and _CHANGE.concerns(program, write):
        message = f"From {_CHANGE}, `{code_of(column.value)}` cannot be changed through `{code_of(column)}`."
        if isinstance(write, ast.Call):
            yield Finding.planned(NAME, write, message, partial(_assign_result, write, column))
        else:
            yield Finding.planned(NAME, write, message, partial(_index_once, write, column, accessor))


def _is_column(program: Program, node: _Column) -> bool:
    """Whether the node selects one column of what can only be a `DataFrame`."""
    if not dotted(node.value) or class_of_self(node.value):
        return False
    if isinstance(node, ast.Attribute):
        is_spelt = any(text.value == node.attr for text in file_of(node).nodes(ast.Constant))
        if not is_spelt or node.attr in _MEMBERS:
            return False
    frames = program.values.objects(node.value)
    if not frames or not all(makes_frame(program, origin) for origin in frames):
        return False
    if isinstance(node, ast.Attribute):
        return True
    labels = program.values.objects(node.slice)
    return bool(labels) and all(map(_is_label, labels))


def _is_label(origin: object) -> bool:
    match origin:
        case ast.Constant(str()) | ast.JoinedStr():
            return True
        case Part(Part(_, "columns"), key):
            return not isinstance(key, str)
    return False


def _label(column: _Column) -> str:
    return quoted(column.attr, column) if isinstance(column, ast.Attribute) else code_of(column.slice)


def _assign_result(call: ast.Call, column: _Column) -> Fix:
    if not isinstance(parent(call), ast.Expr):
        raise CannotFix(f"assign the result of `{last_name(call)}` to the column, without `inplace`")
    flags = tuple(keyword for keyword in call.keywords if keyword.arg == "inplace")
    target = f"{code_of(column.value)}[{_label(column)}]"
    return Fix("Assign the result", [EditArguments(call, drop=flags), Surround(call, f"{target} = ")])


def _index_once(write: ast.Subscript, column: _Column, accessor: str) -> Fix:
    rows = code_of(write.slice)
    is_by_position = accessor in _BY_POSITION or (not accessor and isinstance(write.slice, ast.Slice))
    if (is_by_position and rows != ":") or isinstance(write.slice, ast.Tuple):
        raise CannotFix("index the frame itself, with `iloc` or `loc`, by row and column at once")
    code = f"{code_of(column.value)}.{'at' if accessor == 'at' else 'loc'}[{rows}, {_label(column)}]"
    notes = ["pandas 3.0 refuses a value that does not fit the column's dtype."]
    if accessor not in _BY_LABEL and rows != ":":
        notes.append(f"This takes `{rows}` for a label or a mask, not a position.")
    return Fix("Index by row and column at once", [Replace(write, code)], Grade.REVIEW, notes)


PASS = Pass(
    NAME,
    _subjects,
    _inspect,
    errors=(r"ChainedAssignmentError", r"assignment destination is read-only"),
)
