"""Stores that no reaching definition shows: into a container, by a computed name, or from another module."""

import ast
from collections.abc import Iterator

from codemods.analysis.local.computed_names import is_any_word, may_spell
from codemods.analysis.local.definitions import EACH, Selector, selector_of
from codemods.analysis.local.scopes import class_of_self
from codemods.analysis.local.syntax import attribute_on, call_of, call_taking, dotted, is_load
from codemods.analysis.memory import remembered, remembered_or
from codemods.analysis.program import Program
from codemods.analysis.project.modules import stem_of
from codemods.analysis.project.records import Item
from codemods.analysis.unseen.escapes import computed_calls, may_be_instance
from codemods.analysis.unseen.unknown_code import is_unresolved, may_hold_any_instance
from codemods.analysis.values.uses import flow_from
from codemods.source.file import SourceFile, file_of, parent


def items_put_into(program: Program, container: ast.expr, key: Selector) -> list[Item]:
    """What is put under the key after the container is made, through any alias."""
    anything = Item(container, (key,))
    if program.index.is_remote(file_of(container)) or not program.budget.allows_side_question:
        return [anything]
    with program.budget.side_question():
        flow = flow_from(program, container)
        uses = (use for use in (*flow.found, *flow.escapes) if isinstance(use, ast.expr))
        return [item for use in uses for item in _put_through(program, use, key, anything)]


def _put_through(program: Program, use: ast.expr, key: Selector, anything: Item) -> Iterator[Item]:
    above, method = parent(use), attribute_on(use)
    if isinstance(above, ast.Subscript) and above.value is use and isinstance(above.ctx, ast.Store):
        if isinstance(above.slice, ast.Slice):
            yield Item(above, (EACH,))
        elif _may_be(above.slice, key) and not isinstance(parent(above), ast.AugAssign):
            yield Item(above)
    elif method and (call := call_of(method)):
        match method.attr, call.args:
            case ("append" | "add", [item]) | ("insert", [_, item]):
                yield Item(item)
            case "setdefault", [index, item] if _may_be(index, key):
                yield Item(item)
            case "extend", [items]:
                yield Item(items, (EACH,))
            case "update", others:
                spread = [*others, *(given.value for given in call.keywords if given.arg is None)]
                yield from (Item(other, (key,)) for other in spread if not _surely_lacks(other, key))
                yield from (Item(k.value) for k in call.keywords if k.arg and key in (EACH, k.arg))
    elif (call := call_taking(use)) and is_unresolved(program, call) and isinstance(parent(call), ast.Expr):
        yield anything


def _may_be(index: ast.expr, key: Selector) -> bool:
    own = selector_of(index)
    return EACH in (own, key) or own == key or any(isinstance(k, int) and k < 0 for k in (own, key))


def _surely_lacks(other: ast.expr, key: Selector) -> bool:
    return isinstance(other, ast.Dict) and not any(k is None or _may_be(k, key) for k in other.keys)


def set_by_computed_name(program: Program, cls: ast.ClassDef, name: str) -> list[ast.expr]:
    """The values of the `setattr` calls that may set it."""
    return [call.args[2] for call in _settings_on(program, cls) if may_spell(call.args[1], name)]


@remembered_or(lambda _cls: [])
def _settings_on(program: Program, cls: ast.ClassDef) -> list[ast.Call]:
    with program.budget.side_question():
        calls = (call for call in computed_calls(program, "setattr", cls) if len(call.args) == 3)
        return [
            c
            for c in calls
            if not _copies_options(program, c, cls) and may_be_instance(program, c.args[0], cls)
        ]


def _copies_options(program: Program, call: ast.Call, cls: ast.ClassDef) -> bool:
    """Whether it sets any key, on `self` or on an object that its file does not show to be of the class."""
    holder, key, _ = call.args
    is_blind = class_of_self(holder) or cls.name not in file_of(call).names
    return is_any_word(key) and bool(is_blind or may_hold_any_instance(program, holder))


@remembered
def patches_of(program: Program, home: SourceFile, name: str) -> list[ast.AST]:
    """What other files put in a global's place: `module.name = ...`, `setattr` or `patch("module.name")`.

    Each is a target, a value, or a node that stands for anything.
    """
    word, snapshot = stem_of(home.path).name, program.snapshot
    paths = sorted(set(snapshot.naming(name)).intersection(snapshot.naming(word)) - {home.path})
    files = program.index.read(paths, home.tree)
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
