"""The dicts that a LightningModule returns or logs: their keys, and where they go."""

import ast
from dataclasses import dataclass

from codemods.analysis.answers import Cause, Gap
from codemods.analysis.local.scopes import scope_of
from codemods.analysis.local.syntax import (
    attribute_on,
    call_of,
    call_taking,
    dotted,
    is_load,
    last_name,
    position,
    sole_target,
)
from codemods.analysis.program import Program
from codemods.analysis.values.uses import Flow, flow_from
from codemods.source.file import file_of, parent

_READING_METHODS = frozenset({"get", "keys", "items", "values"})
_HARMLESS_CALLS = frozenset({"append", "print", "len", "isinstance"})


@dataclass(frozen=True)
class Entry:
    name: str
    key: ast.expr | ast.keyword
    """A string, a keyword of `dict(...)`, or the target of a later `table[name] = value`."""
    value: ast.expr


@dataclass(frozen=True)
class Table:
    """A dict whose every key is in sight."""

    node: ast.Dict | ast.Call
    entries: tuple[Entry, ...]

    def named(self, *names: str) -> list[Entry]:
        return [entry for entry in self.entries if entry.name in names]


def is_dict(origin: object) -> bool:
    return isinstance(origin, ast.Dict) or (isinstance(origin, ast.Call) and dotted(origin.func) == "dict")


def written_entries(node: object) -> list[Entry] | None:
    """The items of `{...}` or `dict(...)`, if all its keys are plain strings."""
    match node:
        case ast.Dict(keys=keys, values=values):
            pairs = zip(keys, values, strict=True)
            found = [
                Entry(str(key.value), key, value) for key, value in pairs if isinstance(key, ast.Constant)
            ]
            return found if len(found) == len(keys) else None
        case ast.Call(func=ast.Name(id="dict"), args=[], keywords=keywords) if all(k.arg for k in keywords):
            return [Entry(keyword.arg or "", keyword, keyword.value) for keyword in keywords]
    return None


def flow_of(program: Program, start: ast.AST) -> Flow:
    """Like `flow_from`, and on through the keywords of `dict(...)`."""
    uses: list[ast.expr] = []
    gaps: list[Gap] = []
    bindings: list[ast.AST] = []
    starts = [start]
    for node in starts:
        flow = flow_from(program, node)
        bindings += flow.bindings
        gaps += flow.gaps
        for use in flow.found:
            keyword, call = parent(use), call_taking(use)
            if not (call and is_dict(call) and isinstance(keyword, ast.keyword) and keyword.arg):
                uses.append(use)
                continue
            onward = flow_from(program, call)
            gaps += onward.gaps
            for holder in onward.found:
                item = parent(holder)
                if not isinstance(item, ast.Subscript):
                    gaps += [] if is_harmless(holder) else [Gap(Cause.ESCAPE, holder)]
                elif is_load(item) and last_name(item) in (keyword.arg, "") and item not in starts:
                    starts.append(item)
    return Flow(tuple(uses), tuple(gaps), tuple(bindings))


def table_of(program: Program, origin: object) -> Table | None:
    """None if the origin is no dict, or may gain or lose keys out of sight."""
    entries = written_entries(origin)
    if entries is None or not isinstance(origin, ast.Dict | ast.Call):
        return None
    flow = flow_of(program, origin)
    for use in flow.found:
        above = parent(use)
        if isinstance(above, ast.Subscript) and not is_load(above):
            statement = parent(above)
            value = getattr(statement, "value", None) if sole_target(statement) is above else None
            if value is None or not isinstance(above.slice, ast.Constant):
                return None
            entries.append(Entry(str(above.slice.value), above, value))
        elif method := attribute_on(use):
            added = _updated_by(method)
            if added is None:
                return None
            entries += added
        elif isinstance(above, ast.BinOp) or (call_taking(use) and not is_harmless(use)):
            return None
    if any(isinstance(parent(node), ast.AugAssign) for node in flow.escapes) or _is_merged_into(
        flow.bindings
    ):
        return None
    return Table(origin, tuple(entries))


def _updated_by(method: ast.Attribute) -> list[Entry] | None:
    call = call_of(method)
    if call is None or method.attr != "update" or not all(keyword.arg for keyword in call.keywords):
        return [] if method.attr in _READING_METHODS else None
    given = written_entries(call.args[0]) if call.args else []
    return None if given is None else [*given, *(Entry(k.arg or "", k, k.value) for k in call.keywords)]


def _is_merged_into(bindings: tuple[ast.AST, ...]) -> bool:
    """`table |= other`."""
    return any(
        dotted(statement.target) == dotted(binder) and scope_of(statement) is scope_of(binder)
        for binder in bindings
        for statement in file_of(binder).nodes(ast.AugAssign)
    )


def is_harmless(use: ast.expr) -> bool:
    return last_name(call_taking(use)) in _HARMLESS_CALLS


def objects_in_order(program: Program, node: ast.AST) -> list[ast.AST]:
    return sorted((o for o in program.values.objects(node) if isinstance(o, ast.AST)), key=position)
