"""Dicts and lists as the code spells them: their literal items, and the statements that change them."""

import ast
from dataclasses import dataclass
from typing import TypeGuard

from codemods.analysis.local.computed_names import may_spell
from codemods.analysis.local.definitions import EACH, Selector, selector_of
from codemods.analysis.local.syntax import (
    Sequence,
    attribute_on,
    call_of,
    call_taking,
    dotted,
    is_load,
    last_name,
    sole_target,
)
from codemods.source.file import parent


@dataclass(frozen=True)
class Entry:
    """One `name=value`, `"name": value`, `options["name"] = value` or `options.name = value`."""

    name: str
    key: ast.keyword | ast.expr
    """The keyword, the string or the attribute that spells the name."""
    value: ast.expr


@dataclass(frozen=True)
class Write:
    """One change to the items of a container, or to the attributes of an object."""

    at: ast.expr
    """The target or the call."""
    key: ast.keyword | ast.expr | None = None
    """None stands for any key."""
    value: ast.expr | None = None
    """None if the item is removed, changed in place or not shown."""
    merged: ast.expr | None = None
    """The container whose items are all copied in, as by `update` and `extend`."""

    @property
    def selector(self) -> Selector:
        """The key's value, or EACH if it is not written out."""
        if isinstance(self.key, ast.keyword) or self.key is self.at:
            return getattr(self.key, "arg", None) or last_name(self.key)
        return selector_of(self.key)

    @property
    def entry(self) -> Entry | None:
        """The entry that it sets, if it surely sets one whose name and value are written out."""
        is_sure = isinstance(self.key, ast.keyword) or not isinstance(self.at, ast.Call)
        name = self.selector
        return (
            Entry(name, self.key, self.value)
            if is_sure and isinstance(name, str) and self.key and self.value
            else None
        )

    def may_set(self, wanted: Selector) -> bool:
        """Whether it may change the item or attribute with this key."""
        if isinstance(self.merged, ast.Dict):
            return any(Write(self.at, key).may_set(wanted) for key in self.merged.keys)
        if isinstance(self.key, ast.expr) and self.selector is EACH and str(wanted).isidentifier():
            return wanted is EACH or may_spell(self.key, str(wanted))
        keys = (self.selector, wanted)
        return EACH in keys or keys[0] == wanted or any(isinstance(key, int) and key < 0 for key in keys)


def is_dict(origin: object) -> TypeGuard[ast.Dict | ast.Call]:
    """Whether the origin is `{...}` or `dict(...)`."""
    return isinstance(origin, ast.Dict) or (isinstance(origin, ast.Call) and dotted(origin.func) == "dict")


def initial_writes(made: ast.Dict | ast.Call) -> list[Write]:
    """The writes that `{...}`, `dict(...)` or `update(...)` makes, or a call's keywords as writes."""
    if isinstance(made, ast.Dict):
        pairs: list[tuple[ast.keyword | ast.expr | None, ast.expr]] = [
            *zip(made.keys, made.values, strict=True)
        ]
    else:
        pairs = [(None, given) for given in made.args if last_name(made) in ("dict", "update")]
        pairs += ((keyword if keyword.arg else None, keyword.value) for keyword in made.keywords)
    return [Write(made, key, value) if key else Write(made, merged=value) for key, value in pairs]


def written_entries(node: object) -> list[Entry] | None:
    """The entries of `{...}` or `dict(...)`, if all its keys are plain strings."""
    entries = [write.entry for write in initial_writes(node)] if is_dict(node) else [None]
    return list(filter(None, entries)) if all(entries) else None


def assignment_to(target: ast.expr, key: ast.expr) -> Write:
    """The write that an item or attribute makes as the target of a statement."""
    statement = parent(target)
    return Write(target, key, getattr(statement, "value", None) if sole_target(statement) is target else None)


def item_writes_by(use: ast.AST) -> list[Write]:
    """The changes that this read of a container makes to its items."""
    above, call = parent(use), call_of(attribute_on(use))
    if isinstance(above, ast.Subscript) and above.value is use and not is_load(above):
        return [assignment_to(above, above.slice)]
    if isinstance(above, ast.AugAssign) and above.target is use:
        return [Write(above.target)]
    if call is None:
        return []
    match last_name(call), call.args:
        case "update", _:
            return initial_writes(call)
        case "extend", [items]:
            return [Write(call, merged=items)]
        case ("append" | "add", [item]) | ("insert", [_, item]):
            return [Write(call, value=item)]
        case "setdefault" | "__setitem__", [key, item]:
            return [Write(call, key, item)]
        case "pop" | "setdefault", [key, *_]:
            return [Write(call, key)]
        case "pop" | "popitem" | "clear", _:
            return [Write(call)]
    return []


def unpacked_in(node: ast.AST | None) -> list[ast.expr]:
    """The mappings that `{**other}` or `f(**other)` unpacks."""
    if isinstance(node, ast.Dict):
        return [value for key, value in zip(node.keys, node.values, strict=True) if key is None]
    return [k.value for k in node.keywords if k.arg is None] if isinstance(node, ast.Call) else []


def is_unpacked(use: ast.AST) -> bool:
    """Whether this read of a dict only copies it with `**`."""
    return use in unpacked_in(call_taking(use) or parent(use))


def attribute_table(use: ast.AST) -> ast.expr | None:
    """The `use.__dict__` or `vars(use)` that the node stands in, if any."""
    member, call = attribute_on(use), call_taking(use)
    return member if last_name(member) == "__dict__" else call if last_name(call) == "vars" else None


def items_of(container: ast.AST, key: Selector) -> list[ast.expr]:
    """The items of a literal container that the key may select."""
    if isinstance(container, Sequence) and not any(isinstance(i, ast.Starred) for i in container.elts):
        items = container.elts
        if isinstance(key, int):
            return [items[key]] if -len(items) <= key < len(items) else []
        return list(items)
    if isinstance(container, ast.Dict):
        pairs = zip(container.keys, container.values, strict=True)
        return [
            v for k, v in pairs if k and (key is EACH or not isinstance(k, ast.Constant) or k.value == key)
        ]
    return [container.elt] if isinstance(container, ast.ListComp | ast.GeneratorExp) else []
