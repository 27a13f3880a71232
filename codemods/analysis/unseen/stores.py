"""Stores that no reaching definition shows: into a container, by a computed name, or from another module."""

import ast
from collections.abc import Iterator

from codemods.analysis.local.computed_names import is_unknown_key, may_spell
from codemods.analysis.local.containers import item_writes_by
from codemods.analysis.local.definitions import EACH, Selector, assigned_value
from codemods.analysis.local.scopes import class_of_self
from codemods.analysis.local.syntax import call_taking, dotted, is_augmented, is_load, last_name
from codemods.analysis.memory import remembered
from codemods.analysis.program import Program
from codemods.analysis.project.modules import stem_of
from codemods.analysis.project.records import Item
from codemods.analysis.unseen.escapes import computed_calls, may_be_instance
from codemods.analysis.unseen.unknown_code import is_unresolved, may_hold_any_instance
from codemods.analysis.values.uses import flow_from
from codemods.source.file import SourceFile, file_of, parent
from codemods.source.members import holders_of


def items_put_into(program: Program, container: ast.expr, key: Selector) -> list[Item]:
    """The values that are stored under the key after the container is made, through any alias."""
    anything = Item(container, (key,))
    if program.index.is_remote(file_of(container).path) or not program.budget.allows_unseen_query:
        return [anything]
    with program.budget.unseen_query():
        flow = flow_from(program, container)
        uses = (use for use in flow.ends if isinstance(use, ast.expr))
        return [item for use in uses for item in _put_through(program, use, key, anything)]


def _put_through(program: Program, use: ast.expr, key: Selector, anything: Item) -> Iterator[Item]:
    for write in (write for write in item_writes_by(use) if write.may_set(key)):
        if write.merged:
            yield Item(write.merged, (key if last_name(write.at) == "update" else EACH,))
        elif (
            isinstance(write.at, ast.Subscript)
            and write.key
            and (assigned_value(write.at) or is_augmented(write.at))
        ):
            yield Item(write.at, (EACH,) if isinstance(write.key, ast.Slice) else ())
        elif write.value:
            yield Item(write.value)
        elif isinstance(parent(write.at), ast.withitem | ast.Starred | ast.AugAssign):
            yield anything
    if may_be_filled_unseen(program, use):
        yield anything


def may_be_filled_unseen(program: Program, use: ast.AST) -> bool:
    """Whether the container is handed to unknown code that is called only for its effects."""
    call = call_taking(use)
    return call is not None and is_unresolved(program, call) and isinstance(parent(call), ast.Expr)


def set_by_computed_name(program: Program, cls: ast.ClassDef, name: str) -> list[ast.expr]:
    """The values that `setattr` with a computed key may store in the attribute of an instance."""
    calls = program.memory.recall_circular(_computed_setattrs, program, (cls, "setattr"))
    return [call.args[2] for call in calls if may_spell(call.args[1], name)]


def _computed_setattrs(program: Program, cls: ast.ClassDef, setter: str) -> tuple[ast.Call, ...]:
    with program.budget.unseen_query():
        calls = (call for call in computed_calls(program, setter, cls) if len(call.args) == 3)
        return tuple(
            c
            for c in calls
            if not _copies_options(program, c, cls) and may_be_instance(program, c.args[0], cls)
        )


def _copies_options(program: Program, call: ast.Call, cls: ast.ClassDef) -> bool:
    """Whether it sets any key, on `self` or on an object that its file does not show to be of the class."""
    holder, key, _ = call.args
    is_unrelated = class_of_self(holder) or cls.name not in file_of(call).names
    return is_unknown_key(key) and bool(is_unrelated or may_hold_any_instance(program, holder))


@remembered
def patches_of(program: Program, home: SourceFile, name: str) -> list[ast.AST]:
    """What other files put in a global's place: `module.name = ...`, `setattr` or `patch("module.name")`.

    Each is a target, a value, or a node that stands for anything.
    """
    word, snapshot = stem_of(home.path).name, program.snapshot
    paths = sorted(set(snapshot.naming(name)).intersection(snapshot.naming(word)) - {home.path})
    files = program.index.read([p for p in paths if snapshot.scan(p, holders_of, name).has_others], home.tree)
    found: list[ast.AST] = [gap.at for gap in files.gaps]
    for other in files.found:
        stores: list[tuple[ast.expr, ast.AST]] = [
            (store.value, store) for store in other.attributes.get(name, ()) if not is_load(store)
        ]
        for text in (c for c in other.nodes(ast.Constant) if isinstance(c.value, str)):
            if call := call_taking(text):
                found += call.args[1:2] or [call] if f".{text.value!s}".endswith(f".{word}.{name}") else []
                is_setter = text.value == name and dotted(call.func) not in ("getattr", "hasattr")
                stores += [(call.args[0], call.args[-1])] if is_setter and call.args else []
        for holder, store in stores:
            if any(program.modules.may_be_source(origin, home) for origin in program.values.origins(holder)):
                found.append(store)
    return found
