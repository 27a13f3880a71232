"""Imports of apex that only ask whether it is installed. Without them the answer is always yes."""

import ast
import re

from codemods.passes.apex.availability import flags_set_by, guard_of
from codemods.queries import (
    Program,
    calls_in,
    contains,
    file_of,
    imported_as,
    is_none,
    last_name,
    loads,
    scope_of,
    statement_in,
    statement_of,
)

EXTENSIONS = re.compile(rb"""((import|from) +|["'])(amp_C|apex_C|syncbn(?!["'])|fused_\w+_cuda)\b""")
REMARKS = frozenset({"print", "debug", "info", "warn", "warning"})
_COMPLAINTS = REMARKS | {"error", "exception", "critical", "exit", "print_exc"}
_LOADERS = frozenset({"import_module", "__import__", "load_library", "exec_module"})


def shields_other_imports(program: Program, guard: ast.Try) -> bool:
    """Whether the guard also keeps code from running that may need more of apex, and carries on without."""
    if all(isinstance(handler.body[-1], ast.Raise) for handler in guard.handlers):
        return False
    work = [statement for statement in (*guard.body, *guard.orelse) if calls_in(statement)]
    loads_more = any(program.calls.runs(statement, _loads_a_module) for statement in work)
    files = program.modules.with_imports([file_of(guard)]) if work else ()
    return (loads_more and _has_fallback(guard)) or any(EXTENSIONS.search(file.data) for file in files)


def _loads_a_module(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and last_name(node) in _LOADERS


def choice_made_by(alias: ast.alias) -> ast.AST | None:
    """For an import that nothing uses: code that runs, or does not, according to whether it works."""
    guard = guard_of(alias)
    if guard is None or statement_in(guard.body, alias) is None:
        return alias if EXTENSIONS.search(file_of(alias).data) else None
    if _has_fallback(guard):
        return guard.handlers[0]
    flags = flags_set_by(guard)
    if not all(isinstance(handler.body[-1], ast.Raise) for handler in guard.handlers):
        for statement in (*guard.body, *guard.orelse):
            if not _is_bookkeeping(statement) and not isinstance(statement, ast.Import | ast.ImportFrom):
                return statement
    names = [(imported_as(alias), scope_of(alias)), *((flag.id, scope_of(flag)) for flag in flags)]
    reads = (read for name, scope in names for read in loads(name, scope))
    return next((read for read in reads if not _only_decides_a_complaint(read)), None)


def _has_fallback(guard: ast.Try) -> bool:
    return not all(_is_bookkeeping(statement) for handler in guard.handlers for statement in handler.body)


def _is_bookkeeping(statement: ast.stmt) -> bool:
    """It complains, records the answer, or says where to look."""
    match statement:
        case ast.Assign(value=value) | ast.AnnAssign(value=value):
            return is_none(value) or isinstance(getattr(value, "value", None), bool)
        case ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Attribute(attr="path")))):
            return True
    return _is_complaint(statement)


def _is_complaint(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Expr):
        return last_name(statement.value) in _COMPLAINTS
    return isinstance(statement, ast.Raise | ast.Pass | ast.Assert)


def _only_decides_a_complaint(read: ast.expr) -> bool:
    statement = statement_of(read)
    if not isinstance(statement, ast.If) or not contains(statement.test, read):
        return _is_complaint(statement)
    return any(
        all(map(_is_complaint, one)) and (all(map(_is_complaint, other)) or isinstance(one[-1], ast.Raise))
        for one, other in ((statement.body, statement.orelse), (statement.orelse, statement.body))
        if one
    )
