"""A trainable tensor is moved to a device, which makes a copy that nothing trains.

Symptom
    On a GPU only: `ValueError: can't optimize a non-leaf Tensor`, or no error and a tensor that never
    changes.

Cause
    `Module.to` works in place, but `Tensor.to` returns a new tensor. The copy is not a leaf, not a
    `Parameter`, and not what the optimizer holds.

Example
    ```diff
     import torch
    -weights = torch.ones(3, requires_grad=True).to(device)
    +weights = torch.ones(3, requires_grad=True, device=device)
     optimizer = torch.optim.SGD([weights], lr=0.1)
    ```

Withheld
    If the optimizer may already have state on the old device. Registering a module's parameter is graded
    `review`, since it adds a key to the checkpoint. A copy that is made afresh for each use is not reported.
    There is no fix if the original is still used through an alias or a view, or the copy is refilled.

Reference
    https://pytorch.org/docs/stable/generated/torch.Tensor.is_leaf.html
"""

import ast
import re
from collections.abc import Collection, Iterator
from functools import partial

from codemods.api import Pass
from codemods.findings import CannotFix, Finding, Fix, Grade, Promise, place
from codemods.fixes.names import quoted
from codemods.fixes.reordering import depends_on
from codemods.operations import Delete, Operation, Replace
from codemods.queries import (
    GAP,
    Function,
    Program,
    additions,
    argument,
    arguments,
    assigned_value,
    attributes_named,
    call_of,
    class_of_self,
    code_of,
    contains,
    dotted,
    executed,
    flattened,
    has_unpacking,
    is_load,
    is_true,
    items_of,
    last_name,
    nodes_after,
    operand_as_written,
    parent,
    reaching,
    receiver,
    receiver_of,
    scope_of,
    sole_target,
    spliced,
    statement_of,
    statements_after,
    variables_in,
)
from codemods.training import catalogue
from codemods.training.devices.moves import may_be_given, method_code, moved_by, moved_variable
from codemods.training.devices.tensor_aliases import use_of_original
from codemods.training.models.usage import attributes_used
from codemods.training.roles import may_be_adagrad, optimizer_creations, update_calls, uses_of_origins

NAME = "tensor-moved-out-of-optimizer"
_PARAMETER = catalogue.names("torch.nn.Parameter torch.nn.parameter.Parameter")
_FACTORIES = frozenset(
    f"torch.{name}" for name in catalogue.names("tensor zeros ones full empty eye rand randn")
)
_DEVICE_NAME = re.compile("dev|gpu|rank", re.IGNORECASE)
_BRACKETS = rb"\((?:[^()]|\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))*\)"
_MOVED_PARAMETER = re.compile(GAP.join((b"Parameter", _BRACKETS, rb"\.", b"(?:to|cuda)", rb"\(")))


def _subjects(program: Program) -> list[ast.Call]:
    """Optimizers, and the moves in `Parameter(...).to(device)`."""
    snapshot = program.snapshot
    paths = (p for p in snapshot.mentioning("Parameter(") if snapshot.matches(p, _MOVED_PARAMETER))
    methods = attributes_named(filter(None, map(snapshot.file, paths)), "to", "cuda")
    moves = (call_of(method) for method in methods if program.callee_name(method.value) in _PARAMETER)
    return [*optimizer_creations(program), *filter(None, moves)]


def _inspect(program: Program, call: ast.Call) -> Iterator[Finding]:
    if receiver(call, "to", "cuda"):
        if _is_module_attribute(program, call) and (leaf := _leaf_moved_by(program, call)):
            message = "The move turns this Parameter into a plain tensor, so the module never trains it."
            yield Finding.planned(NAME, call, message, partial(_keep_as_parameter, program, leaf, call))
        return
    tensors = dict.fromkeys(_listed_tensors(program, argument(call, 0, "params"), set()))
    for tensor in tensors:
        for move in _defining_calls(program, tensor):
            if (leaf := _leaf_moved_by(program, move)) and not _is_module_attribute(program, move):
                message = "The move makes a copy that is not a leaf, which the optimizer refuses."
                yield Finding.planned(NAME, move, message, partial(_make_on_device, program, leaf, move))
        for move in _later_moves(program, call, tensor):
            message = (
                f"`{dotted(tensor)}` becomes a copy here, while the optimizer goes on with the original."
            )
            yield Finding.planned(NAME, move, message, partial(_keep_original, program, call, tensors, move))


def _listed_tensors(program: Program, node: ast.expr | None, seen: set[ast.expr]) -> Iterator[ast.expr]:
    """The tensors that a list of parameters or of groups names one by one."""
    if node is None or node in seen or isinstance(node, ast.Call):
        return
    seen.add(node)
    for origin in program.values.origins(node):
        if isinstance(origin, ast.BinOp):
            yield from _listed_tensors(program, origin.left, seen)
            yield from _listed_tensors(program, origin.right, seen)
        elif isinstance(origin, ast.List | ast.Tuple):
            added = additions(node, "append") if isinstance(node, ast.Name) else []
            for item in (*origin.elts, *added):
                for group in items_of(item, "params") if isinstance(item, ast.Dict) else ():
                    yield group
                    yield from _listed_tensors(program, group, seen)
                yield item


def _defining_calls(program: Program, node: ast.expr) -> list[ast.Call]:
    """The calls whose results are directly assigned to the node. Unlike `origins`, it stops at moves."""
    if isinstance(node, ast.Call):
        return [node]
    found = list(reaching(node, variable).binders) if (variable := dotted(node)) else []
    if isinstance(node, ast.Attribute) and not found:
        found = [
            m for o in program.values.objects(node.value) for m in program.classes.members(o, node.attr, node)
        ]
    sources = filter(None, map(assigned_value, found))
    return [value for value, path in sources if isinstance(value, ast.Call) and not path]


def _leaf_moved_by(program: Program, move: ast.Call) -> ast.Call | None:
    """The call that makes the moved tensor, if that requires gradients and is on the CPU."""
    made = _defining_calls(program, receiver_of(move)) if moved_by(program, move) else []
    data = _trainable_data(program, made[0]) if len(made) == 1 else None
    return made[0] if data and _is_on_cpu(program, data) else None


def _trainable_data(program: Program, call: ast.Call) -> ast.expr | None:
    """The expression for the tensor's values, if the call makes a tensor that requires gradients."""
    if (data := receiver(call, "requires_grad_")) and not arguments(call):
        return data
    if program.callee_name(call) in _PARAMETER:
        flag = argument(call, 1, "requires_grad")
        return argument(call, 0, "data") if flag is None or is_true(flag) else None
    return call if is_true(argument(call, None, "requires_grad")) else None


def _is_on_cpu(program: Program, data: ast.expr) -> bool:
    """Whether the tensor is surely made on the CPU. A move returns one that is on its device as it is."""
    if isinstance(data, ast.BinOp):
        others = [side for side in (data.left, data.right) if not _is_on_cpu(program, side)]
        return len(others) < 2 and not any(isinstance(side, ast.Call) for side in others)
    made = _defining_calls(program, data)
    makers = _FACTORIES | {"torch.Tensor", "torch.FloatTensor", "torch.from_numpy"}
    return len(made) == 1 and program.callee_name(made[0]) in makers and not may_be_given(made[0], "device")


def _is_module_attribute(program: Program, move: ast.Call) -> bool:
    """Whether the move is the value in `self.name = Parameter(...).to(device)`, in a module."""
    target = sole_target(parent(move))
    owner = class_of_self(target.value) if isinstance(target, ast.Attribute) else None
    is_parameter = program.callee_name(receiver(move, "to", "cuda")) in _PARAMETER
    return is_parameter and owner is not None and "torch.nn.Module" in program.classes.external_bases(owner)


def _later_moves(program: Program, optimizer: ast.Call, tensor: ast.expr) -> list[ast.Call]:
    """Each `tensor = tensor.to(device)` between the optimizer's creation and one of its steps."""
    variable = dotted(tensor)
    stores = (n for n in variables_in(scope_of(tensor)) if dotted(n) == variable and not is_load(n))
    moves = [
        value
        for value in map(_value_assigned_to, stores)
        if isinstance(value, ast.Call) and moved_variable(program, value) == variable
        if _leaf_moved_by(program, value) in _defining_calls(program, tensor)
    ]
    updates = update_calls(program, optimizer) if moves else []
    return [
        move
        for move in moves
        if nodes_after(program, optimizer, wanted=[move].__contains__, until=updates.__contains__)
        and nodes_after(program, move, wanted=updates.__contains__, until=lambda node: node is optimizer)
    ]


def _value_assigned_to(target: ast.AST) -> ast.expr | None:
    """The expression that is assigned to the target, also as its part of `a, b = x, y`."""
    value, path = assigned_value(target) or (None, ())
    if isinstance(value, ast.Tuple) and len(path) == 1 and isinstance(path[0], int):
        return next(iter(items_of(value, path[0])), None)
    return None if path else value


def _code_on_device(program: Program, leaf: ast.Call, move: ast.Call) -> str:
    """The call that makes the tensor, with the move done before the tensor asks for gradients."""
    data = receiver(leaf, "requires_grad_")
    if program.callee_name(leaf) in _PARAMETER:
        data = argument(leaf, 0, "data")
    if data:
        return spliced(leaf, {data: operand_as_written(data) + method_code(move)})
    given = argument(move, 0, "device")
    has_options = move.args[1:] or any(k.arg not in ("device", "non_blocking") for k in move.keywords)
    may_be_tensor = receiver(move, "to") and move.args and not _is_device(program, move.args[0])
    if has_unpacking(move) or has_options or may_be_tensor or program.callee_name(leaf) not in _FACTORIES:
        raise CannotFix("make the tensor on its device, then call `requires_grad_()`")
    device = code_of(given) if given else quoted("cuda", move)
    last = leaf.keywords[-1]
    return spliced(leaf, {last: f"{spliced(last, {})}, device={device}"})


def _is_device(program: Program, node: ast.expr) -> bool:
    """Whether the argument of `to` is a device, and not a tensor whose device and dtype are copied."""
    return _DEVICE_NAME.search(last_name(node)) is not None or all(
        isinstance(origin, ast.Constant | ast.JoinedStr) or program.callee_name(origin) == "torch.device"
        for origin in program.values.origins(node) or [node]
    )


def _move_to_creation(
    program: Program, leaf: ast.Call, move: ast.Call, allowed: ast.AST | None = None
) -> list[Operation]:
    """The operations that make the tensor on its device and drop the move.

    Empty if the tensor is used before its move, other than in `allowed`, or if the device comes later.
    """
    code = _code_on_device(program, leaf, move)
    if contains(move, leaf):
        return [Replace(move, code)]
    first, last = statement_of(leaf), statement_of(move)
    target = sole_target(first)
    if (
        last not in statements_after(first)
        or target is None
        or dotted(target) != dotted(sole_target(last) or last)
    ):
        return []
    for statement in statements_after(first, last)[:-1]:
        if depends_on(program, arguments(move), statement):
            return []
        for node in executed(statement):
            if isinstance(node, Function | ast.alias):
                return []
            if dotted(node) == dotted(target) and not (allowed and contains(allowed, node)):
                return []
            if isinstance(node, ast.Call) and (last_name(node) == "set_device" or program.calls.links(node)):
                return []
    return [Replace(leaf, code), Delete(last)]


def _keep_as_parameter(program: Program, leaf: ast.Call, move: ast.Call) -> Fix:
    note = "It is now trained and saved. Checkpoints from a GPU run lack its key."
    return Fix(
        "Move the data, not the Parameter", _move_to_creation(program, leaf, move), Grade.REVIEW, [note]
    )


def _make_on_device(program: Program, leaf: ast.Call, move: ast.Call) -> Fix:
    if operations := _move_to_creation(program, leaf, move):
        return Fix("Make the tensor on its device", operations)
    raise CannotFix("the tensor is made elsewhere; make it on its device there")


def _keep_original(
    program: Program, optimizer: ast.Call, tensors: Collection[ast.expr], move: ast.Call
) -> Fix:
    subject = receiver_of(move)
    if use := use_of_original(program, move, tensors):
        raise CannotFix(f"{place(use)} may rely on the original and the copy being two tensors")
    assigned = sole_target(statement_of(move))
    if assigned is None or isinstance(parent(move), ast.NamedExpr):
        raise CannotFix("the copy gets a second name; make the tensor on its device")
    leaf = _leaf_moved_by(program, move)
    if leaf and (operations := _move_to_creation(program, leaf, move, optimizer)):
        return Fix("Make the tensor on its device", operations)
    is_loaded = "load_state_dict" in attributes_used(uses_of_origins(program, [optimizer]))
    target = next((n for n in flattened(assigned) if _value_assigned_to(n) is move), None)
    if is_loaded or may_be_adagrad(program, optimizer) or target is None:
        raise CannotFix("the optimizer may have state by then; make the tensor on its device")
    return Fix(
        "Move the tensor's data in place", [Replace(n, f"{code_of(n)}.data") for n in (target, subject)]
    )


PASS = Pass(
    NAME,
    _subjects,
    _inspect,
    errors=(
        r"can't optimize a non-leaf (Tensor|Variable)",
        r"attribute of a Tensor that is not a leaf Tensor",
    ),
    promises=(Promise.TRAINING,),
)
