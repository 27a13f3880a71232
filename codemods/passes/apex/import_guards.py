"""The `try` statements around imports of apex: the flags that they set, and what else depends on them."""

import ast
import re
from collections.abc import Iterable
from pathlib import Path

from codemods.fixes.orphans import may_be_read_unseen
from codemods.passes.apex.availability import availability, enclosing_try
from codemods.queries import (
    Imported,
    Program,
    SourceFile,
    calls_in,
    contains,
    executed,
    file_of,
    imported_as,
    is_load,
    is_none,
    last_name,
    loads,
    owner_of,
    parent,
    scope_of,
    sole_target,
    statement_in,
    statement_of,
    value_assigned_to,
)
from codemods.training.catalogue import names

EXTENSIONS = re.compile(rb"""((import|from) +|["'])(amp_C|apex_C|syncbn(?!["'])|fused_\w+_cuda)\b""")
"""Matches a file that uses one of apex's compiled modules."""
LOG_CALLS = names("print debug info warn warning")
_ERROR_REPORTS = LOG_CALLS | names("error exception critical exit print_exc")
_LOADERS = names("import_module __import__ load_library exec_module")


def guard_catching(alias: ast.alias) -> ast.Try | None:
    """The innermost `try` around the import, if the import is in its body."""
    guard = enclosing_try(alias)
    return guard if guard and statement_in(guard.body, alias) else None


def reads_of_import(alias: ast.alias) -> list[ast.Name]:
    """The reads of the imported name, in the whole file if it is declared `global`."""
    name = imported_as(alias)
    return list(loads(name, owner_of(name, alias) or scope_of(alias)))


def flags_set_by(guard: ast.Try) -> list[ast.Name]:
    """The variables that record whether the guarded import worked."""
    targets = (node for node in executed(guard) if isinstance(node, ast.Name) and not is_load(node))
    return [target for target in targets if _is_bool(value_assigned_to(target))]


def is_pure_flag(program: Program, flag: ast.Name) -> bool:
    """Whether every read of the variable is a test for apex, and is in this file."""
    return not may_be_read_unseen(program, flag, flag.id) and all(
        availability(program, node) is not None if is_load(node) else sole_target(parent(node)) is node
        for node in file_of(flag).names[flag.id]
    )


def protects_other_imports(program: Program, guard: ast.Try) -> bool:
    """Whether the guard also keeps code from running that may need more of apex, and carries on without."""
    if _always_raises(guard):
        return False
    work = [statement for statement in (*guard.body, *guard.orelse) if calls_in(statement)]
    loads_more = any(program.calls.runs(statement, _loads_a_module) for statement in work)
    return (loads_more and _has_fallback(guard)) or (bool(work) and uses_extensions(program, file_of(guard)))


def uses_extensions(program: Program, file: SourceFile, others: Iterable[Path] = ()) -> bool:
    """Whether the file, one that it imports, or one of the others names apex's compiled extensions."""
    paths = Imported(program, [file]).paths("amp_C", "apex_C", "syncbn", "fused_").union(others)
    return any(program.snapshot.matches(path, EXTENSIONS) for path in paths)


def _loads_a_module(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and last_name(node) in _LOADERS


def code_depending_on(alias: ast.alias) -> ast.AST | None:
    """For an import that nothing uses: code that runs, or does not, according to whether it works."""
    guard = guard_catching(alias)
    if guard is None:
        return alias if EXTENSIONS.search(file_of(alias).data) else None
    if _has_fallback(guard):
        return guard.handlers[0]
    for statement in () if _always_raises(guard) else (*guard.body, *guard.orelse):
        if not _is_bookkeeping(statement) and not isinstance(statement, ast.Import | ast.ImportFrom):
            return statement
    reads = reads_of_import(alias) + [
        read for flag in flags_set_by(guard) for read in loads(flag.id, scope_of(flag))
    ]
    return next((read for read in reads if not _only_decides_an_error_report(read)), None)


def _is_bool(node: ast.expr | None) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, bool)


def _always_raises(guard: ast.Try) -> bool:
    return all(isinstance(handler.body[-1], ast.Raise) for handler in guard.handlers)


def _has_fallback(guard: ast.Try) -> bool:
    return not all(_is_bookkeeping(statement) for handler in guard.handlers for statement in handler.body)


def _is_bookkeeping(statement: ast.stmt) -> bool:
    """Whether it only reports an error, sets a flag or a placeholder, or changes `sys.path`."""
    match statement:
        case ast.Assign(value=value) | ast.AnnAssign(value=value):
            return is_none(value) or _is_bool(value)
        case ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Attribute(attr="path")))):
            return True
    return _is_error_report(statement)


def _is_error_report(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Expr):
        return last_name(statement.value) in _ERROR_REPORTS
    is_exit = isinstance(statement, ast.Return) and statement.value is None
    return is_exit or isinstance(statement, ast.Raise | ast.Pass | ast.Assert)


def _only_decides_an_error_report(read: ast.expr) -> bool:
    statement = statement_of(read)
    if not isinstance(statement, ast.If) or not contains(statement.test, read):
        return _is_error_report(statement)
    return any(
        all(map(_is_error_report, one))
        and (all(map(_is_error_report, other)) or isinstance(one[-1], ast.Raise))
        for one, other in ((statement.body, statement.orelse), (statement.orelse, statement.body))
        if one
    )
