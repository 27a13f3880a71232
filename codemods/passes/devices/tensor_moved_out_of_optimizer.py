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
from collections.abc import Iterator
from functools import partial

from codemods.api import Pass
from codemods.findings import CannotFix, Finding, Fix, Grade, place
from codemods.fixes.names import quoted
from codemods.operations import Delete, Operation, Replace
from codemods.queries import (
    GAP,
    Function,
    Program,
    additions,
    argument,
    arguments,
    assigned_value,
    attribute_on,
    block_of,
    call_of,
    class_of_self,
    code_of,
    contains,
    dotted,
    executed,
    file_of,
    has_unpacking,
    is_load,
    items_of,
    last_name,
    operand_as_written,
    parent,
    reaching,
    read_in,
    receiver,
    runs_after,
    scope_of,
    sole_target,
    spliced,
    statement_of,
    variables_in,
)
from codemods.training import catalogue
from codemods.training.devices.host_copies import use_of_original
from codemods.training.models.usage import moved_by
from codemods.training.roles import may_be_adagrad, optimizer_creations, updates_of, uses_of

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
    paths = (p for p in snapshot.mentioning("Parameter(") if _MOVED_PARAMETER.search(snapshot.contents[p]))
    methods = (
        method
        for file in filter(None, map(snapshot.file, paths))
        for name in ("to", "cuda")
        for method in file.attributes.get(name, ())
    )
    moves = (call_of(method) for method in methods if program.callee_name(method.value) in _PARAMETER)
    return [*optimizer_creations(program), *filter(None, moves)]


def _inspect(program: Program, call: ast.Call) -> Iterator[Finding]:
    if receiver(call, "to", "cuda"):
        if _is_module_attribute(program, call) and (leaf := _leaf_moved_by(program, call)):
            message = "The move turns this Parameter into a plain tensor, so the module never trains it."
            yield Finding.planned(NAME, call, message, partial(_register, program, leaf, call))
        return
    given = argument(call, 0, "params")
    for tensor in dict.fromkeys(_listed(program, given, set())) if given else ():
        for move in _values_of(program, tensor):
            if (leaf := _leaf_moved_by(program, move)) and not _is_module_attribute(program, move):
                message = "The move makes a copy that is not a leaf, which the optimizer refuses."
                yield Finding.planned(NAME, move, message, partial(_make_on_device, program, leaf, move))
        for move in _later_moves(program, call, tensor):
            message = (
                f"`{dotted(tensor)}` becomes a copy here, while the optimizer goes on with the original."
            )
            yield Finding.planned(NAME, move, message, partial(_keep_identity, program, call, move))


def _listed(program: Program, node: ast.expr, seen: set[ast.expr]) -> Iterator[ast.expr]:
    """The tensors that a list of parameters or of groups names one by one."""
    if node in seen or isinstance(node, ast.Call):
        return
    seen.add(node)
    for origin in program.values.origins(node):
        if isinstance(origin, ast.BinOp):
            yield from (t for side in (origin.left, origin.right) for t in _listed(program, side, seen))
        elif isinstance(origin, ast.List | ast.Tuple):
            added = additions(node, "append") if isinstance(node, ast.Name) else []
            for item in (*origin.elts, *added):
                groups = items_of(item, "params") if isinstance(item, ast.Dict) else []
                yield from (t for group in groups for t in (group, *_listed(program, group, seen)))
                yield item


def _values_of(program: Program, node: ast.expr) -> list[ast.Call]:
    """The calls whose results the node holds, with moves not looked through."""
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
    """The call that makes the moved tensor, if that wants gradients and is on the CPU."""
    subject = moved_by(program, move)
    made = _values_of(program, subject) if subject else []
    if len(made) != 1:
        return None
    is_parameter = program.callee_name(made[0]) in _PARAMETER
    wanted = argument(made[0], 1 if is_parameter else None, "requires_grad")
    is_trainable = getattr(wanted, "value", None) is True or (is_parameter and wanted is None)
    data = argument(made[0], 0, "data") if is_parameter else made[0]
    if receiver(made[0], "requires_grad_") and not arguments(made[0]):
        is_trainable, data = True, receiver(made[0], "requires_grad_")
    return made[0] if is_trainable and data and _is_on_cpu(program, data) else None


def _is_on_cpu(program: Program, data: ast.expr) -> bool:
    """Where the tensor is on its device already, the move hands it back as it is."""
    if isinstance(data, ast.BinOp):
        sides = [side for side in (data.left, data.right) if not isinstance(side, ast.Constant)]
        return all(_is_on_cpu(program, side) or not isinstance(side, ast.Call) for side in sides) and any(
            _is_on_cpu(program, side) for side in sides
        )
    made = _values_of(program, data)
    makers = _FACTORIES | {"torch.Tensor", "torch.FloatTensor", "torch.from_numpy"}
    return (
        len(made) == 1
        and program.callee_name(made[0]) in makers
        and not (argument(made[0], None, "device") or any(given.arg is None for given in made[0].keywords))
        and not {"set_default_device", "set_default_tensor_type"} & set(file_of(data).attributes)
    )


def _is_module_attribute(program: Program, move: ast.Call) -> bool:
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
        for value in map(_stored_in, stores)
        if isinstance(value, ast.Call)
        and (subject := moved_by(program, value))
        and dotted(subject) == variable
        if _leaf_moved_by(program, value) in _values_of(program, tensor)
    ]
    updates = [update.call for update in updates_of(program, [optimizer])] if moves else []
    return [
        move
        for move in moves
        if runs_after(program, optimizer, wanted=[move].__contains__, until=updates.__contains__)
        and runs_after(program, move, wanted=updates.__contains__, until=lambda node: node is optimizer)
    ]


def _stored_in(target: ast.AST) -> ast.expr | None:
    """Also the target's own part of `a, b = x, y`."""
    value, path = assigned_value(target) or (None, ())
    if isinstance(value, ast.Tuple) and len(path) == 1 and isinstance(path[0], int):
        return next(iter(items_of(value, path[0])), None)
    return None if path else value


def _code_on_device(program: Program, leaf: ast.Call, move: ast.Call) -> str:
    """The call that makes the tensor, with the move done before the tensor asks for gradients."""
    suffix = f".{last_name(move)}({', '.join(map(code_of, (*move.args, *move.keywords)))})"
    data = receiver(leaf, "requires_grad_")
    if program.callee_name(leaf) in _PARAMETER:
        data = argument(leaf, 0, "data")
    if data:
        return spliced(leaf, {data: operand_as_written(data) + suffix})
    given = argument(move, 0, "device")
    others = [
        node
        for node in (*move.args[1:], *move.keywords)
        if getattr(node, "arg", "") not in ("device", "non_blocking")
    ]
    may_be_tensor = receiver(move, "to") and move.args and not _is_device(program, move.args[0])
    if has_unpacking(move) or others or may_be_tensor or program.callee_name(leaf) not in _FACTORIES:
        raise CannotFix("make the tensor on its device, then call `requires_grad_()`")
    device = code_of(given) if given else quoted("cuda", move)
    last = leaf.keywords[-1]
    return spliced(leaf, {last: f"{spliced(last, {})}, device={device}"})


def _is_device(program: Program, node: ast.expr) -> bool:
    """`to` also takes a tensor, whose device and type it copies."""
    return _DEVICE_NAME.search(last_name(node)) is not None or all(
        isinstance(origin, ast.Constant | ast.JoinedStr) or program.callee_name(origin) == "torch.device"
        for origin in program.values.origins(node) or [node]
    )


def _relocate(program: Program, leaf: ast.Call, move: ast.Call, allowed: ast.AST | None) -> list[Operation]:
    """Empty if the tensor is used before its move, other than in `allowed`, or the device comes later."""
    code = _code_on_device(program, leaf, move)
    if contains(move, leaf):
        return [Replace(move, code)]
    first, last = statement_of(leaf), statement_of(move)
    block, target = block_of(first), sole_target(first)
    if last not in block or target is None or dotted(target) != dotted(sole_target(last) or last):
        return []
    between = block[block.index(first) + 1 : block.index(last)]
    inputs = {name for given in arguments(move) for name in read_in(given)}
    for node in (node for statement in between for node in executed(statement)):
        if dotted(node) == dotted(target) and not (allowed and contains(allowed, node)):
            return []
        if (dotted(node) in inputs and not is_load(node)) or isinstance(node, Function | ast.alias):
            return []
        if isinstance(node, ast.Call) and (last_name(node) == "set_device" or program.calls.links(node)):
            return []
    return [Replace(leaf, code), Delete(last)]


def _register(program: Program, leaf: ast.Call, move: ast.Call) -> Fix:
    note = "It is now trained and saved. Checkpoints from a GPU run lack its key."
    return Fix("Move the data, not the Parameter", _relocate(program, leaf, move, None), Grade.REVIEW, [note])


def _make_on_device(program: Program, leaf: ast.Call, move: ast.Call) -> Fix:
    if operations := _relocate(program, leaf, move, None):
        return Fix("Make the tensor on its device", operations)
    raise CannotFix("the tensor is made elsewhere; make it on its device there")


def _keep_identity(program: Program, optimizer: ast.Call, move: ast.Call) -> Fix:
    given, subject = argument(optimizer, 0, "params"), moved_by(program, move)
    optimized = set(_listed(program, given, set())) if given else set()
    if subject and (use := use_of_original(program, dotted(subject) or "", move, optimized)):
        raise CannotFix(f"{place(use)} may rely on the original and the copy being two tensors")
    leaf = _leaf_moved_by(program, move)
    if leaf and (operations := _relocate(program, leaf, move, optimizer)):
        return Fix("Make the tensor on its device", operations)
    is_loaded = any(
        last_name(attribute_on(use)) == "load_state_dict" for use in uses_of(program, [optimizer])
    )
    stores = (node for node in variables_in(statement_of(move)) if not is_load(node))
    target = next((n for n in stores if _stored_in(n) is move), None)
    if is_loaded or may_be_adagrad(program, optimizer) or target is None or subject is None:
        raise CannotFix("the optimizer may have state by then; make the tensor on its device")
    return Fix(
        "Move the tensor's data in place", [Replace(n, f"{code_of(n)}.data") for n in (target, subject)]
    )


PASS = Pass(NAME, _subjects, _inspect, errors=(r"can't optimize a non-leaf Tensor",))
