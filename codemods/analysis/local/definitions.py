"""Reaching definitions of names and of dotted names such as `self.optimizer`."""

import ast
from collections.abc import Collection, Iterable
from typing import NamedTuple

from codemods.analysis.local.control_flow import graph_of, point_of
from codemods.analysis.local.scopes import (
    Scope,
    binders,
    class_of_self,
    comprehension_binder,
    imported_as,
    owner_of,
    scope_of,
)
from codemods.analysis.local.syntax import (
    Function,
    Sequence,
    cached,
    calls_in,
    dotted,
    enclosing_statements,
    is_load,
    is_main_guard,
    last_name,
    position,
    read_in,
    statement_of,
    variables_in,
)
from codemods.source.file import SourceFile, file_of, parent

EACH = ...
"""The selector for an item that is not known by index or key."""

Selector = object
Path = tuple[Selector, ...]
"""Indexes and keys that lead from a container to a value inside it."""


class Reaching(NamedTuple):
    """The definitions of a variable that reach a point."""

    binders: tuple[ast.AST, ...]
    from_entry: bool
    """Some path from the start of the scope passes none of them."""


_Candidates = dict[ast.AST, list[ast.AST]]
"""Binders by their points in one scope."""
_NONE_REACHES = Reaching((), True)


def _by_point(binders: Iterable[ast.AST]) -> _Candidates:
    found: _Candidates = {}
    for binder in binders:
        found.setdefault(_binding_point(binder), []).append(binder)
    return found


def _search(scope: Scope, at: ast.AST, at_point: _Candidates) -> Reaching:
    """Walks back along control flow from `at` to the nearest candidates on each path."""
    if not at_point:
        return _NONE_REACHES
    if len(at_point) == 1:
        ((only, binders),) = at_point.items()
        if only is scope or (parent(only) is scope and _always_runs_before(only, at)):
            return Reaching(tuple(binders), False)
    graph = graph_of(scope)
    point = graph.point_of(at)
    pending = [point] if point is graph.entry else list(graph.predecessors[point])
    seen = set(pending)
    found = [b for b in at_point.get(point, ()) if isinstance(parent(b), ast.NamedExpr)]
    from_entry = False
    while pending:
        current = pending.pop()
        if current in at_point:
            found += at_point[current]
        elif current is graph.entry:
            from_entry = True
        else:
            for earlier in graph.predecessors[current]:
                if earlier not in seen:
                    seen.add(earlier)
                    pending.append(earlier)
    return Reaching(tuple(found), from_entry)


def _binding_point(binder: ast.AST) -> ast.AST:
    """The binder's point, found without a flow graph where possible, so most scopes never get one."""
    if isinstance(binder, ast.arg):
        return scope_of(binder)
    above = parent(binder)
    if isinstance(above, ast.Assign | ast.Import | ast.ImportFrom):
        return above
    return binder if isinstance(binder, Function | ast.ClassDef) else point_of(binder)


def _always_runs_before(outermost: ast.AST, at: ast.AST) -> bool:
    """Whether a statement directly in the scope ends above `at`, which spares the walk back."""
    return (getattr(outermost, "end_lineno", None) or 0) < getattr(at, "lineno", 0)


def bound_on_every_path(at: ast.AST, candidates: Collection[ast.AST]) -> bool:
    """Whether one of these nodes of the same scope always runs before `at`."""
    return not _search(scope_of(at), at, _by_point(candidates)).from_entry


def bound_at_exit(scope: Scope, candidates: Collection[ast.AST]) -> bool:
    """Whether one of these nodes always runs before the scope ends. `if __name__ == ...` counts as taken."""
    if any(isinstance(node, ast.arg) or _is_under_main_guard_only(node) for node in candidates):
        return True
    return not _search(scope, graph_of(scope).exit, _by_point(candidates)).from_entry


def _is_under_main_guard_only(node: ast.AST) -> bool:
    _, *outer = enclosing_statements(node)
    return len(outer) == 1 and isinstance(outer[0], ast.If) and is_main_guard(outer[0].test)


@cached
def reaching(at: ast.AST, variable: str) -> Reaching:
    """The reaching definitions: the binders whose value the variable may have when `at` is about to run.

    For a dotted name this covers the scope of `at` alone.
    """
    scope = scope_of(at)
    if "." in variable:
        return _search(scope, at, _attribute_stores(scope, variable))
    if binder := comprehension_binder(variable, at):
        return Reaching((binder,), False)
    owner = owner_of(variable, at)
    if owner is None:
        return _NONE_REACHES
    own, elsewhere = _binders_seen_from(scope, variable, owner)
    here = _search(scope, at, own)
    if not elsewhere or (scope is not owner and not here.from_entry):
        return here
    return Reaching((*here.binders, *elsewhere), False)


@cached
def _binders_seen_from(scope: Scope, name: str, owner: Scope) -> tuple[_Candidates, list[ast.AST]]:
    """The scope's own binders of the owner's variable, and those of other scopes."""
    everywhere = binders(name, owner)
    own = _by_point(binder for binder in everywhere if scope_of(binder) is scope)
    return own, [binder for binder in everywhere if scope_of(binder) is not scope and outlives(binder)]


@cached
def _attribute_stores(scope: Scope, variable: str) -> _Candidates:
    named = stores_by_scope(file_of(scope), variable.rpartition(".")[2]).get(scope, ())
    return _by_point(store for store in named if dotted(store) == variable)


@cached
def stores_by_scope(file: SourceFile, attribute: str) -> dict[Scope, list[ast.Attribute]]:
    """The file's targets `anything.attribute`, by the scope that they are in."""
    found: dict[Scope, list[ast.Attribute]] = {}
    for node in file.attributes.get(attribute, ()):
        if not is_load(node):
            found.setdefault(scope_of(node), []).append(node)
    return found


@cached
def outlives(binder: ast.AST) -> bool:
    """Whether other scopes can see this binding: it is still in force when they may run."""
    scope = scope_of(binder)
    variable = imported_as(binder) if isinstance(binder, ast.alias) else dotted(binder)
    if variable is None or variable == "*" or isinstance(scope, ast.Lambda):
        return True
    owner = owner_of(variable, binder)
    lasting = _lasting_binders(scope, variable, owner)
    return lasting is None or binder in lasting


@cached
def _lasting_binders(scope: Scope, variable: str, owner: Scope | None) -> set[ast.AST] | None:
    """The binders in force when the scope ends or calls its own code. None if it has at most one."""
    own = (binder for binder in binders(variable, owner) if scope_of(binder) is scope) if owner else ()
    candidates = _by_point(own) if owner else _attribute_stores(scope, variable)
    if sum(map(len, candidates.values())) <= 1:
        return None
    points = [graph_of(scope).exit, *_points_calling_own_code(scope)]
    return {binder for point in points for binder in _search(scope, point, candidates).binders}


@cached
def _points_calling_own_code(scope: Scope) -> set[ast.AST]:
    """Where the scope may run other code of its own file or class."""

    def is_own_code(call: ast.Call) -> bool:
        if isinstance(call.func, ast.Attribute):
            return class_of_self(call.func.value) is not None
        if isinstance(call.func, ast.Name) and (owner := owner_of(call.func.id, call)):
            return any(isinstance(b, Function | ast.ClassDef) for b in binders(call.func.id, owner))
        return False

    return {point_of(call) for call in calls_in(scope) if scope_of(call) is scope and is_own_code(call)}


def selector_of(index: ast.expr | None) -> Selector:
    """The value of a literal index or key, or EACH for any other."""
    if (
        isinstance(index, ast.UnaryOp)
        and isinstance(index.op, ast.USub)
        and isinstance(index.operand, ast.Constant)
    ):
        return -index.operand.value if isinstance(index.operand.value, int) else EACH
    return index.value if isinstance(index, ast.Constant) else EACH


def assigned_value(binder: ast.AST) -> tuple[ast.expr, Path] | None:
    """The expression that a target takes its value from, and the path to that value inside it."""
    path: Path = ()
    above = parent(binder)
    while isinstance(above, Sequence):
        index = above.elts.index(binder)  # type: ignore[arg-type]
        after_star = any(isinstance(item, ast.Starred) for item in above.elts[:index])
        path = (index - len(above.elts) if after_star else index, *path)
        binder, above = above, parent(above)
    if isinstance(above, ast.Assign | ast.AnnAssign | ast.NamedExpr) and above.value:
        return above.value, path
    if isinstance(above, ast.For | ast.AsyncFor | ast.comprehension):
        return above.iter, (EACH, *path)
    return None


def additions(variable: ast.Name | ast.Attribute, *methods: str) -> list[ast.expr]:
    """The first arguments of `variable.method(...)` calls in the variable's scope."""
    calls = _method_calls(scope_of(variable)).get(dotted(variable), ())
    return [call.args[0] for call in calls if last_name(call) in methods]


@cached
def _method_calls(scope: Scope) -> dict[str | None, list[ast.Call]]:
    found: dict[str | None, list[ast.Call]] = {}
    for call in calls_in(scope):
        if isinstance(call.func, ast.Attribute) and call.args and (variable := dotted(call.func.value)):
            found.setdefault(variable, []).append(call)
    return found


def assigned_between(first: ast.AST, last: ast.AST) -> set[str]:
    """The variables that the statements written between two nodes of one scope assign."""
    start, end = position(statement_of(first)), position(statement_of(last))
    stores = (node for node in variables_in(scope_of(last)) if not is_load(node))
    return {dotted(node) or "" for node in stores if start < position(statement_of(node)) < end}


def may_be_module(node: ast.expr) -> bool:
    """Whether the dotted name starts at an import, or at an alias of one."""
    root = (dotted(node) or "").partition(".")[0]
    if not root:
        return False
    for binder in reaching(node, root).binders or [None]:
        source = assigned_value(binder) if binder else None
        if binder is None or isinstance(binder, ast.alias):
            return True
        if source and isinstance(source[0], ast.Attribute) and root not in read_in(source[0]):
            owners = reaching(source[0], (dotted(source[0]) or "_").partition(".")[0]).binders
            if any(isinstance(owner, ast.alias) for owner in owners):
                return True
    return False


def value_assigned_to(target: ast.AST) -> ast.expr | None:
    """The whole right-hand side of the assignment, even if the target takes only an item of it."""
    return (assigned_value(target) or (None,))[0]
