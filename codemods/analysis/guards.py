"""Whether code protects itself against an API that may be missing, by a `try` or a test of the version."""

import ast
import re
from functools import partial

from codemods.analysis.local.conditions import known_at
from codemods.analysis.local.graphs import reachable
from codemods.analysis.local.scopes import scope_of
from codemods.analysis.local.syntax import (
    Function,
    attribute_on,
    call_of,
    dotted,
    enclosing_statements,
    executed,
    flattened,
    is_load,
    is_none,
    last_name,
    statement_in,
    variables_in,
)
from codemods.analysis.memory import remembered
from codemods.analysis.program import Program
from codemods.analysis.values.slices import backward_slice
from codemods.analysis.versions import ASKS_FOR_VERSION, PIECES, checks_deciding, tests_around
from codemods.source.file import ancestors

_ANY_ERROR = ("Exception", "BaseException")
_MEASURES = ("len", "isinstance", "range", "enumerate", "size", "dim", "item", "exists", "isfile", "isdir")


def tries_around(node: ast.AST) -> list[ast.Try]:
    """The `try` statements that have the node in any of their blocks, innermost first."""
    return [above for above in ancestors(node) if isinstance(above, ast.Try)]


def errors_caught_by(handler: ast.ExceptHandler) -> set[str]:
    """The names of the classes that the handler lists. A bare `except` gives `Exception`."""
    return set(map(last_name, flattened(handler.type))) if handler.type else {"Exception"}


def expects_error(node: ast.AST, *errors: str) -> bool:
    """Whether a `try` around the node names one of the errors, or catches all from one statement."""
    return any(
        not caught.isdisjoint(errors) or (not caught.isdisjoint(_ANY_ERROR) and len(attempt.body) == 1)
        for attempt in tries_around(node)
        if scope_of(attempt) is scope_of(node)
        for caught in map(errors_caught_by, attempt.handlers)
    )


def is_version_guarded(
    program: Program, node: ast.AST, *errors: str, members: str = "", about: str = ""
) -> bool:
    """Whether the node runs only where the installed version suits it, or expects one of the errors.

    A `hasattr` or `getattr` counts as a test of the version if its code matches the pattern `members`. The
    tests must also rest on some name or string that matches `about`.
    """
    if (errors and expects_error(node, *errors)) or _looks_guarded(program, node, members, about):
        return True
    if program.budget.is_screening:  # what it finds is looked at again
        return False
    checks = (check for check in checks_deciding(program, node) if re.search(about, check))
    return any("attr(" not in check or re.search(members, check) for check in checks)


def _looks_guarded(program: Program, node: ast.AST, members: str, about: str) -> bool:
    """Whether a test around the node is computed from anything that is named like a version, or probed."""
    tests = [*(condition.test for condition in known_at(node)), *tests_around(node)]
    parts = [part for test in tests for part in _parts_of(program, test)]
    names = (str(part.value) if isinstance(part, ast.Constant) else last_name(part) for part in parts)
    return any(re.search(about, name) for name in names) and any(
        ASKS_FOR_VERSION.search(last_name(part))
        or (_is_probe(program, part) and re.search(members, ast.unparse(part)))
        for part in parts
    )


def _is_probe(program: Program, node: ast.AST) -> bool:
    """Whether it is a `hasattr`, or a `getattr` with a default on a library."""
    match node:
        case ast.Call(func=ast.Name(id="getattr"), args=[owner, ast.Constant(), _]):
            return program.values.external_name(owner) is not None
    return isinstance(node, ast.Call) and last_name(node) == "hasattr"


@remembered
def _parts_of(program: Program, test: ast.expr) -> list[ast.AST]:
    """What the test is computed from, as far as a version can take part in that.

    What mostly holds data is not followed to callers or through objects. Else `if args.resume` would rest on
    all of the program, and so on any version that it mentions.
    """
    reads = (read for read in variables_in(test) if not any(map(_measures_data, ancestors(read))))
    roots = [test, *(origin for read in reads for origin in _flags_behind(program, read))]
    is_data = partial(_mostly_holds_data, program)
    far = backward_slice(program, *roots, opaque=lambda node: _measures_data(node) or is_data(node))
    parts = [*far, *backward_slice(program, *filter(is_data, far), opaque=partial(_ends_nearby, program))]
    # A global may also be set in each branch of a test.
    stores = (
        p for p in parts if isinstance(p, ast.Name) and not is_load(p) and isinstance(scope_of(p), ast.Module)
    )
    return [*parts, *(node for store in stores for known in known_at(store) for node in executed(known.test))]


def _flags_behind(program: Program, read: ast.expr) -> list[ast.AST]:
    """The origins of a variable that is read whole, which may lie in another module or in a record."""
    return (
        []
        if attribute_on(read) or call_of(read)
        else [o for o in program.values.nodes(read) if isinstance(o, ast.expr)]
    )


def _measures_data(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and last_name(node) in _MEASURES


def _ends_nearby(program: Program, node: ast.AST) -> bool:
    is_member = isinstance(node, ast.Attribute) and bool(program.classes.of_value(node.value))
    return isinstance(node, ast.arg) or is_member or _measures_data(node)


def _mostly_holds_data(program: Program, node: ast.AST) -> bool:
    """Whether it is a new object or tensor, a test for `None`, or the `args` of `args.flag`."""
    if isinstance(node, ast.Call):
        return bool(program.classes.made_by(node)) or program.callee_name(node).startswith(
            ("torch.", "numpy.")
        )
    if isinstance(node, ast.Compare):
        return is_none(node.comparators[0])
    member = attribute_on(node)
    return member is not None and not call_of(member) and member.attr not in PIECES and bool(dotted(node))


def may_be_caught(program: Program, node: ast.AST) -> bool:
    """Whether a handler, here or in a known caller, may let the program go on if the node raises."""

    def callers(site: ast.AST) -> list[ast.AST]:
        scope = scope_of(site)
        return (
            [link.call for link in program.calls.callers(scope).found] if isinstance(scope, Function) else []
        )

    sites = reachable([node], callers)
    return any(_catches(statement, site) for site in sites for statement in enclosing_statements(site))


def _catches(statement: ast.stmt, node: ast.AST) -> bool:
    if isinstance(statement, ast.With):
        return any(last_name(item.context_expr) == "suppress" for item in statement.items)
    guards = isinstance(statement, ast.Try) and statement_in(statement.body, node)
    return any(
        last_name(handler.type) != "KeyboardInterrupt"
        and not (len(handler.body) == 1 and isinstance(handler.body[0], ast.Raise))
        for handler in (getattr(statement, "handlers", ()) if guards else ())
    )
