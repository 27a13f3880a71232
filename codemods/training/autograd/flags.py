"""Statements that set `requires_grad`, on tensors and on whole modules."""

import ast
from dataclasses import dataclass

from codemods.analysis.local.conditions import known_at
from codemods.analysis.local.definitions import EACH, Path, assigned_value, reaching
from codemods.analysis.local.syntax import (
    argument,
    cached,
    call_of,
    call_taking,
    enclosing_loops,
    is_load,
    is_main_guard,
    last_name,
    leaves_block,
    receiver,
)
from codemods.analysis.program import Program
from codemods.analysis.values.uses import flow_from
from codemods.source.file import SourceFile, file_of, parent
from codemods.training.models.usage import PARAMETER_METHODS, WEIGHTS, attributes_used


@dataclass(frozen=True)
class Flag:
    """`subject.requires_grad = value` or `subject.requires_grad_(value)`."""

    node: ast.Assign | ast.Call
    subject: ast.expr
    value: bool | None
    """None if it is not written out."""

    @property
    def freezes(self) -> bool:
        """Whether the value is surely false."""
        return self.value is False


@cached
def flags_in(file: SourceFile) -> list[Flag]:
    """The file's statements and calls that set `requires_grad`."""
    found = []
    for target in file.attributes.get("requires_grad", ()):
        if not is_load(target) and isinstance(statement := parent(target), ast.Assign):
            found.append(Flag(statement, target.value, _literal(statement.value)))
    for method in file.attributes.get("requires_grad_", ()):
        if call := call_of(method):
            given = argument(call, 0, "requires_grad")
            found.append(Flag(call, method.value, _literal(given) if given else True))
    return found


def flags_on(subject: ast.AST) -> list[Flag]:
    """The settings of `requires_grad` that are made directly on this expression."""
    return [flag for flag in flags_in(file_of(subject)) if flag.subject is subject]


def makes_trainable(call: ast.Call) -> bool:
    """Whether it is `Parameter(x)`, `x.requires_grad_()` or `f(..., requires_grad=True)`."""
    name = last_name(call)
    given = argument(call, {"requires_grad_": 0, "Parameter": 1, "Variable": 1}.get(name), "requires_grad")
    return _literal(given) is not False if given else name in ("requires_grad_", "Parameter")


def _literal(node: ast.expr) -> bool | None:
    return bool(node.value) if isinstance(node, ast.Constant) else None


def iterable_of(item: ast.expr) -> ast.expr | None:
    """What the loop that binds the item runs over, without any slice, `list` or `reversed` around it."""
    source = _sole_assignment(item)
    if source is None or EACH not in source[1]:
        return None
    items = source[0]
    while True:
        match items:
            case (
                ast.Subscript(value=inner, slice=ast.Slice())
                | ast.Call(func=ast.Name(id="list" | "reversed"), args=[inner])
            ):
                items = inner
            case _:
                return items


def looped_over(item: ast.expr, *methods: str) -> ast.expr | None:
    """`model`, if the item is the variable of a loop over `model.method()`."""
    source = _sole_assignment(item)
    return receiver(source[0], *methods) if source else None


def _sole_assignment(item: ast.expr) -> tuple[ast.expr, Path] | None:
    binders = reaching(item, item.id).binders if isinstance(item, ast.Name) else ()
    return assigned_value(binders[0]) if len(binders) == 1 else None


def module_set_by(flag: Flag) -> ast.expr | None:
    """The module that the flag is meant to set parameters of."""
    owner = looped_over(flag.subject, *PARAMETER_METHODS)
    if owner is None and last_name(flag.subject) == "weight" and isinstance(flag.subject, ast.Attribute):
        return flag.subject.value
    return owner or (flag.subject if isinstance(flag.node, ast.Call) else None)


def module_frozen_by(flag: Flag) -> ast.expr | None:
    """The module, if the flag freezes all of it whenever its function runs."""
    if not flag.freezes or not is_unconditional(flag.node):
        return None
    if owner := looped_over(flag.subject, *PARAMETER_METHODS):
        return (
            None if any(leaves_block(s) for loop in enclosing_loops(flag.node) for s in loop.body) else owner
        )
    return flag.subject if isinstance(flag.node, ast.Call) else None


def is_unconditional(node: ast.AST) -> bool:
    """Whether no test in its function guards the node, other than that of `__name__`."""
    return all(is_main_guard(condition.test) for condition in known_at(node))


def is_gradient_wanted(program: Program, leaf: ast.AST, *, is_loss: bool) -> bool:
    """Whether a tensor that was made a leaf is there to receive a gradient, as in a two-stage backward."""
    flow = flow_from(program, leaf)
    if attributes_used(flow.found) & {"grad", "register_hook", "retain_grad"}:
        return True
    reads = (read.value for read in file_of(leaf).attributes.get("grad", ()))
    others = [r for r in reads if not looped_over(r, *PARAMETER_METHODS) and last_name(r) not in WEIGHTS]
    if is_loss:
        return any(isinstance(other, ast.Subscript) for other in others)
    calls = filter(None, map(call_taking, flow.found))
    return (
        bool(others)
        or any(not isinstance(parent(escape), ast.Return) for escape in flow.escapes)
        or any(
            last_name(call) in ("append", "grad") or (call.keywords and argument(call, None, "inputs"))
            for call in calls
        )
    )


def sets_flag(node: ast.AST) -> bool:
    """Whether the node is the target `x.requires_grad` or a call `x.requires_grad_(...)`."""
    is_stored = isinstance(node, ast.Attribute) and node.attr == "requires_grad" and not is_load(node)
    return is_stored or bool(receiver(node, "requires_grad_"))
