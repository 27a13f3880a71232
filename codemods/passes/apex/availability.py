"""Tests of whether apex is installed. Code that no longer needs apex can take them as passed."""

import ast
import re

from codemods.fixes.orphans import may_be_read_unseen
from codemods.passes.apex.uses import apex_imports, apex_name
from codemods.queries import (
    Program,
    ancestors,
    assigned_value,
    executed,
    file_of,
    is_load,
    is_none,
    is_only_tested,
    last_name,
    parent,
    patches_of,
    position,
    sole_target,
)

_SAYS_AVAILABLE = re.compile(r"apex|avail|install|found|import|support|ha(s|ve)_?amp", re.IGNORECASE)
_SAYS_WANTED = re.compile(r"use|enable|want", re.IGNORECASE)


def availability(program: Program, test: ast.AST) -> bool | None:
    """The value that the expression has when apex is installed, if that alone decides it."""
    if (found := probed(program, test)) is not None:
        return found
    match test:
        case ast.Compare(left=left, ops=[op], comparators=[right]) if is_none(right) and apex_name(
            program, left
        ):
            return isinstance(op, ast.IsNot | ast.NotEq)
        case ast.Call(args=[], keywords=[]) if re.search(
            r"apex_?avail|has_apex", last_name(test), re.IGNORECASE
        ):
            return True
        case ast.Name() | ast.Attribute() if apex_name(program, test):
            return True
        case ast.Name():
            origins = program.values.origins(test)
            constants = [origin for origin in origins if isinstance(origin, ast.Constant)]
            on_success = [c for c in constants if _is_on_success_path(program, c)]
            if len(constants) == len(origins) and len(on_success) == 1 and _is_flag(test.id, on_success[0]):
                guards = [above for above in ancestors(on_success[0]) if isinstance(above, ast.Try)]
                later = (c for c in constants if position(c) > position(on_success[0]))
                is_set_later = any(guard_of(constant) not in guards for constant in later)
                is_set_later |= bool(patches_of(program, file_of(on_success[0]), test.id))
                return None if is_set_later else bool(on_success[0].value)
    return None


def probed(program: Program, test: ast.AST) -> bool | None:
    """As `availability`, for a question to the import system."""
    match test:
        case ast.Compare(
            left=ast.Call(args=[ast.Constant(value="apex")]) as call, ops=[op], comparators=[right]
        ):
            if is_none(right) and last_name(call) == "find_spec":
                return isinstance(op, ast.IsNot | ast.NotEq)
        case ast.Compare(left=ast.Constant(value="apex"), ops=[op], comparators=[right]):
            if program.values.external_name(right) == "sys.modules":
                return isinstance(op, ast.In)
        case ast.Call(args=[ast.Constant(value="apex")]) if last_name(test) == "find_spec":
            return True if is_only_tested(test) else None
    return None


def guard_of(node: ast.AST) -> ast.Try | None:
    return next((above for above in ancestors(node) if isinstance(above, ast.Try)), None)


def _is_on_success_path(program: Program, value: ast.Constant) -> bool:
    guard = guard_of(value)
    if guard is None or any(handler in ancestors(value) for handler in guard.handlers):
        return False
    return any(guard_of(alias) is guard for alias in apex_imports(program, file_of(value)))


def _is_flag(name: str, value: ast.Constant) -> bool:
    """A switch that the user is meant to edit, such as `use_amp = True`, is more than a flag."""
    return (
        bool(_SAYS_AVAILABLE.search(name)) and not _SAYS_WANTED.search(name) and isinstance(value.value, bool)
    )


def flags_set_by(guard: ast.Try) -> list[ast.Name]:
    """The variables that record whether the guarded import worked."""
    targets = (node for node in executed(guard) if isinstance(node, ast.Name) and not is_load(node))
    return [t for t in targets if isinstance(getattr((assigned_value(t) or (None,))[0], "value", None), bool)]


def is_pure_flag(program: Program, flag: ast.Name) -> bool:
    """Whether every read of the variable is a test for apex, and is in this file."""
    file = file_of(flag)
    reads = [node for node in file.names[flag.id] if is_load(node)]
    is_private = not may_be_read_unseen(program, flag, flag.id)
    is_alone = all(sole_target(parent(store)) is store for store in file.names[flag.id] if not is_load(store))
    return is_private and is_alone and all(availability(program, read) is not None for read in reads)
