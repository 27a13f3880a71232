"""Finds a step that is commented out. Its author chose that, so no fix adds it back."""

import ast
import re
from collections.abc import Collection, Iterator

from codemods.findings import CannotFix, Location
from codemods.fixes.stepping.evaluated import require_no_evaluated_step
from codemods.queries import (
    Function,
    Program,
    SourceFile,
    call_of,
    cell_at,
    file_of,
    flow_from,
    is_notebook,
    last_name,
    parent,
    position,
)

_STEP = re.compile(r"""(\w+)["'\]]*\s*\.\s*step\w*\s*\(|\.step\(\s*(?:[\w.]*\.)?(\w+)\s*\)""")

_PROSE = re.compile(r"\.step\(\)`? +(is|has|must|should|needs|will|can) ")
"""A sentence about the step, as in "`scheduler.step()` must follow the optimizer's"."""


def check_not_disabled(
    program: Program, made: Collection[ast.AST], code: Collection[ast.AST], word: str
) -> None:
    """Raises if a step of the object is commented out, or stands in a string that may be run.

    `made` creates the object, `code` is the training, and `word` is in the usual names for the object.
    """
    require_no_evaluated_step(program, code)
    bindings = [binder for node in made for binder in flow_from(program, node).bindings]
    names = set(map(last_name, bindings))
    helpers = [function for node in code for function in program.calls.functions_run_by(node)]
    for file in dict.fromkeys(map(file_of, sorted((*bindings, *code, *helpers), key=position))):
        stepped = {last_name(method.value) for method in file.attributes.get("step", ()) if call_of(method)}
        for line, text in _disabled_lines(file):
            for match in () if _PROSE.search(text) else _STEP.finditer(text):
                name = match[1] or match[2]
                # The parameter that brought it there may have gone too, so its name is a guess.
                if name in names or (word in name.lower() and name not in stepped):
                    raise CannotFix(
                        f"its step is commented out at {_place(file, line)}; restore that, or remove `{name}`"
                    )


def _disabled_lines(file: SourceFile) -> Iterator[tuple[int, str]]:
    """Comments, and strings that stand as statements without being docstrings."""
    yield from sorted(file.comments.items())
    for statement in file.nodes(ast.Expr):
        owner = parent(statement)
        is_docstring = isinstance(owner, Function | ast.ClassDef | ast.Module) and owner.body[0] is statement
        if isinstance(statement.value, ast.Constant) and not is_docstring:
            yield from enumerate(str(statement.value.value).splitlines(), statement.lineno)


def _place(file: SourceFile, line: int) -> str:
    cell, start = cell_at(file.lines, line) if is_notebook(file.path) else (None, 0)
    return Location(file.path, line, 1, line, 1, "", cell, start).label
