"""Models: whose parameters an optimizer holds, what runs them, and what moves them."""

import ast
import re
from collections.abc import Collection

from codemods.analysis.local.containers import items_of
from codemods.analysis.local.definitions import additions
from codemods.analysis.local.scopes import class_of_self
from codemods.analysis.local.syntax import argument, arguments, dotted, last_name, receiver, same_code
from codemods.analysis.program import Program
from codemods.analysis.project.records import Origin
from codemods.analysis.values.slices import ingredients
from codemods.training.roles import is_loss_call

PARAMETER_METHODS = ("parameters", "named_parameters")
_DTYPES = frozenset(
    f"torch.{name}" for name in ("half", "float", "double", "float16", "float32", "float64", "bfloat16")
)
_NOT_FORWARD = frozenset(
    {"zero_grad", "train", "eval", "to", "cuda", "cpu", "state_dict", "load_state_dict", "requires_grad_"}
    | {*PARAMETER_METHODS, "modules", "children", "no_sync", "init_hidden", "print", "isinstance", "hasattr"}
)


def wholes_of(node: ast.expr) -> list[ast.expr]:
    """`model.body[0]`, `model.body` and `model`; a plain `self` only if it stands alone."""
    found = [node]
    while isinstance(node, ast.Attribute | ast.Subscript) and not class_of_self(node.value):
        node = node.value
        found.append(node)
    return found


def owners_of(program: Program, optimizer: ast.Call) -> list[ast.expr]:
    """The expressions for the models that the optimizer takes parameters from."""
    if program.callee_name(optimizer) in program.settings.optimizer_factories:
        models = [
            n for n in arguments(optimizer) if any(is_layer(program, o) for o in program.values.objects(n))
        ]
        if models:
            return models
    return [whole for owner in parameter_owners(program, optimizer) for whole in wholes_of(owner)]


def parameter_sources(program: Program, call: ast.Call) -> list[ast.AST]:
    """What an optimizer's or a clip's parameters are computed from, as far back as `model.parameters()`."""
    given = argument(call, 0, "params") or argument(call, 0, "parameters")
    return ingredients(program, given, opaque=lambda n: receiver(n, *PARAMETER_METHODS)) if given else []


def parameter_owners(program: Program, call: ast.Call) -> list[ast.expr]:
    """`model`, for each `model.parameters()` among those."""
    return [owner for n in parameter_sources(program, call) if (owner := receiver(n, *PARAMETER_METHODS))]


def models_of(program: Program, optimizer: ast.Call) -> set[Origin]:
    return {origin for owner in owners_of(program, optimizer) for origin in program.values.objects(owner)}


def whole_model_of(program: Program, optimizer: Origin) -> set[Origin]:
    """The model, if the optimizer was built on all of its trainable parameters and on nothing else."""
    given = argument(optimizer, 0, "params") if isinstance(optimizer, ast.Call) else None
    owner = _owner_of_all(program, given) if given else None
    return program.values.objects(owner) if owner else set()


def _sole_origin(program: Program, node: ast.expr) -> Origin | None:
    if isinstance(node, ast.Name) and additions(node, "append", "extend", "pop", "remove"):
        return None
    origins = program.values.origins(node)
    return origins[0] if len(origins) == 1 else None


def _owner_of_all(program: Program, node: ast.expr) -> ast.expr | None:
    match _sole_origin(program, node):
        case ast.Call(func=ast.Attribute(attr="parameters" | "named_parameters", value=owner), args=[]):
            return owner
        case ast.Call(func=ast.Name(id="list"), args=[inner]):
            return _owner_of_all(program, inner)
        case ast.Call(func=ast.Name(id="filter"), args=[ast.Lambda(body=test), inner]):
            return _owner_of_all(program, inner) if last_name(test) == "requires_grad" else None
        case (
            ast.ListComp(elt=ast.Name(), generators=[source])
            | ast.GeneratorExp(elt=ast.Name(), generators=[source])
        ):
            keeps_all = all(last_name(test) == "requires_grad" for test in source.ifs)
            return _owner_of_all(program, source.iter) if keeps_all else None
        case ast.List(elts=[only]):
            return next((_owner_of_all(program, given) for given in items_of(only, "params")), None)
        case ast.List(elts=[one, other]):
            return _owner_of_halves(program, [*items_of(one, "params"), *items_of(other, "params")])
    return None


def _owner_of_halves(program: Program, groups: list[ast.expr]) -> ast.expr | None:
    """Two groups that filter one list by a test and by its negation."""
    halves = [_sole_origin(program, group) for group in groups]
    sources = [h.generators[0] for h in halves if isinstance(h, ast.ListComp) and len(h.generators) == 1]
    if (
        len(sources) != 2
        or any(len(s.ifs) != 1 for s in sources)
        or not same_code(*(s.iter for s in sources))
    ):
        return None
    for one, other in (sources, sources[::-1]):
        test = one.ifs[0]
        if (
            isinstance(test, ast.UnaryOp)
            and isinstance(test.op, ast.Not)
            and same_code(test.operand, other.ifs[0])
        ):
            return _owner_of_all(program, one.iter)
    return None


def is_layer(program: Program, origin: Origin) -> bool:
    """Whether the origin makes a `torch.nn.Module` other than a loss."""
    name = program.callee_name(origin)
    if name.startswith(("torch.nn.", "torchvision.models.")):
        return not name.endswith("Loss") and not name.startswith(("torch.nn.functional", "torch.nn.utils"))
    classes = program.classes.of_instance(origin) if isinstance(origin, ast.Call) else []
    return any("torch.nn.Module" in program.classes.external_bases(cls) for cls in classes)


def is_forward(program: Program, node: ast.AST, models: Collection[Origin]) -> bool:
    """Whether the node is a call of a model, of one of its methods, or of something that is given one."""
    if not isinstance(node, ast.Call) or last_name(node) in _NOT_FORWARD or is_loss_call(program, node):
        return False
    if program.forwarded(node) is not None:
        return False
    if any(is_layer(program, origin) for origin in program.values.callees(node)):
        return True
    involved = (*wholes_of(node.func), *(given for given in arguments(node) if dotted(given)))
    return any(origin in models for part in involved for origin in program.values.objects(part))


def moved_by(program: Program, node: ast.AST) -> ast.expr | None:
    """`x`, if the node is `x.cuda()` or `x.to(device)` for a device that need not be the CPU."""
    subject = receiver(node, "to", "cuda")
    if subject is None or not isinstance(node, ast.Call) or program.callee_name(node):
        return None
    if last_name(node) == "cuda":
        return subject
    device = argument(node, 0, "device")
    if (
        device is None
        or re.search("dtype|precision", last_name(device))
        or program.values.external_name(device) in _DTYPES
    ):
        return None
    return None if all(_is_cpu(origin) for origin in program.values.origins(device)) else subject


def _is_cpu(origin: Origin) -> bool:
    if isinstance(origin, ast.Call) and last_name(origin) == "device" and origin.args:
        origin = origin.args[0]
    return isinstance(origin, ast.Constant) and origin.value in ("cpu", "meta")
