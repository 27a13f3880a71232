"""Models: where they come from, whose parameters an optimizer holds, and which calls run them."""

import ast
from collections.abc import Collection, Iterable

from codemods.analysis.call_sites import all_call_sites, call_sites
from codemods.analysis.local.containers import items_of
from codemods.analysis.local.definitions import additions
from codemods.analysis.local.graphs import reachable
from codemods.analysis.local.scopes import class_of_self, scope_of
from codemods.analysis.local.syntax import (
    Function,
    argument,
    arguments,
    attribute_on,
    call_of,
    dotted,
    is_load,
    last_name,
    receiver,
    receiver_of,
    same_code,
    statement_of,
)
from codemods.analysis.memory import remembered
from codemods.analysis.program import Program
from codemods.analysis.project.records import Origin
from codemods.analysis.values.slices import backward_slice
from codemods.analysis.values.trails import Lead, Trails
from codemods.training import catalogue
from codemods.training.roles import is_loss_call, objects_of

PARAMETER_METHODS = ("parameters", "named_parameters")
SUBMODULE_METHODS = ("modules", "named_modules", "children", "named_children")
PART_METHODS = (*PARAMETER_METHODS, *SUBMODULE_METHODS)
"""The methods that list a model's layers or parameters."""
WEIGHTS = ("weight", "bias")
REGROUPS = catalogue.names("list tuple set dict filter chain enumerate zip sorted reversed map")
"""The functions that put the items of their arguments into another collection."""
_NOT_FORWARD = catalogue.names(
    "zero_grad train eval to cuda cpu state_dict load_state_dict requires_grad_ parameters named_parameters"
    " modules children no_sync init_hidden print isinstance hasattr"
)


def prefixes_of(node: ast.expr) -> list[ast.expr]:
    """The expression and its prefixes: `model.body[0]`, `model.body` and `model`. `self` is no prefix."""
    found = [node]
    while isinstance(node, ast.Attribute | ast.Subscript) and not class_of_self(node.value):
        node = node.value
        found.append(node)
    return found


def methods_called(uses: Iterable[ast.AST]) -> list[ast.Call]:
    """The calls `use.method(...)` among the uses of a value."""
    return [call for use in uses if (call := call_of(attribute_on(use)))]


def attributes_used(uses: Iterable[ast.AST]) -> set[str]:
    """`name`, for each `use.name` among the uses of a value."""
    return {last_name(attribute_on(use)) for use in uses}


def model_expressions(program: Program, optimizer: ast.Call) -> list[ast.expr]:
    """The expressions for the models that the optimizer takes parameters from."""
    if program.callee_name(optimizer) in program.settings.optimizer_factories:
        if models := [given for given in arguments(optimizer) if may_be_layer(program, given)]:
            return models
    sources = parameter_sources(program, optimizer)
    owners = filter(None, (receiver(source, *PARAMETER_METHODS) for source in sources))
    return list(reachable(owners, lambda part: prefixes_of(part) + _receivers(program, part, sources)))


def _receivers(program: Program, part: ast.expr, sources: list[ast.AST]) -> list[ast.expr]:
    """For `self` or `self.body` in a model's method: the models that the method is called on."""
    own = class_of_self(part.value if isinstance(part, ast.Attribute) else part)
    if own is None or not _is_model_class(program, own):
        return []
    calls = [
        call for call in call_sites(program, part) if last_name(call) == getattr(scope_of(part), "name", "")
    ]
    models = map(receiver_of, [call for call in calls if call in sources] or calls)
    return [model for model in models if last_name(model) != "super"]


def _is_model_class(program: Program, cls: ast.ClassDef) -> bool:
    bases = program.classes.external_bases(cls)
    return any(base.startswith("torch.nn.") or base.endswith("PreTrainedModel") for base in bases)


@remembered
def parameter_sources(program: Program, call: ast.Call) -> list[ast.AST]:
    """What an optimizer's or a clip's parameters are computed from, as far back as `model.parameters()`."""
    given = argument(call, 0, "params") or argument(call, 0, "parameters")
    return backward_slice(program, given, opaque=lambda n: receiver(n, *PARAMETER_METHODS)) if given else []


def parameter_owners(program: Program, call: ast.Call) -> list[ast.expr]:
    """`model`, for each `model.parameters()` that an optimizer's or a clip's parameters come from."""
    return [owner for n in parameter_sources(program, call) if (owner := receiver(n, *PARAMETER_METHODS))]


def models_of(program: Program, optimizer: ast.Call) -> set[Origin]:
    """The origins of the models that the optimizer takes parameters from."""
    return objects_of(program.values, model_expressions(program, optimizer))


def whole_model_of(program: Program, optimizer: Origin) -> set[Origin]:
    """The model, if the optimizer was built on all of its trainable parameters and on nothing else."""
    given = argument(optimizer, 0, "params") if isinstance(optimizer, ast.Call) else None
    return objects_of(program.values, [given and _owner_of_all(program, given)])


def _sole_origin(program: Program, node: ast.expr) -> Origin | None:
    """The one origin of the node, unless it is a list that is changed later."""
    if isinstance(node, ast.Name) and additions(node, "append", "extend", "pop", "remove"):
        return None
    origins = program.values.origins(node)
    return origins[0] if len(origins) == 1 else None


def _owner_of_all(program: Program, node: ast.expr) -> ast.expr | None:
    """`model`, if the node holds exactly its trainable parameters."""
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
            return _owner_of_partition(program, [*items_of(one, "params"), *items_of(other, "params")])
    return None


def _owner_of_partition(program: Program, groups: list[ast.expr]) -> ast.expr | None:
    """As `_owner_of_all`, for two groups that filter one list by a test and by its negation."""
    lists = (_sole_origin(program, group) for group in groups)
    loops = [
        each.generators[0] for each in lists if isinstance(each, ast.ListComp) and len(each.generators) == 1
    ]
    for one, other in (loops, loops[::-1]) if len(loops) == 2 else ():
        match one.ifs, other.ifs:
            case [ast.UnaryOp(op=ast.Not(), operand=negated)], [test]:
                if same_code(negated, test) and same_code(one.iter, other.iter):
                    return _owner_of_all(program, one.iter)
    return None


def is_layer(program: Program, origin: Origin) -> bool:
    """Whether the origin makes a `torch.nn.Module` other than a loss."""
    name = program.callee_name(origin)
    if name.startswith(("torch.nn.", "torchvision.models.")):
        return not name.endswith("Loss") and not name.startswith(("torch.nn.functional", "torch.nn.utils"))
    classes = program.classes.made_by(origin) if isinstance(origin, ast.Call) else []
    return any("torch.nn.Module" in program.classes.external_bases(cls) for cls in classes)


def may_be_layer(program: Program, node: ast.AST) -> bool:
    return any(is_layer(program, origin) for origin in program.values.objects(node))


def layers_given_to(program: Program, model: Origin) -> set[Origin]:
    """The layers that are passed to the model's constructor, and so move with it."""
    given = objects_of(program.instances, arguments(model) if isinstance(model, ast.Call) else ())
    return {origin for origin in given if is_layer(program, origin)}


def is_forward(program: Program, node: ast.AST, models: Collection[Origin]) -> bool:
    """Whether the node is a call of a model, of one of its methods, or of something that is given one."""
    if not isinstance(node, ast.Call) or last_name(node) in _NOT_FORWARD or is_loss_call(program, node):
        return False
    if program.forwarded(node) is not None:
        return False
    if any(is_layer(program, origin) for origin in program.values.callees(node)):
        return True
    involved = (*prefixes_of(node.func), *(given for given in arguments(node) if dotted(given)))
    return any(origin in models for part in involved for origin in program.values.objects(part))


def changes_groups(node: ast.AST) -> bool:
    """Whether the node may give an optimizer other parameters."""
    if isinstance(node, ast.Call):
        return last_name(node) == "add_param_group"
    if isinstance(node, ast.Attribute | ast.Subscript) and not is_load(node):
        return last_name(node) in ("params", "param_groups")
    return last_name(node) == "param_groups" and "'params'" in ast.unparse(statement_of(node))


def may_come_from_outside(program: Program, node: ast.expr) -> bool:
    """Whether plain copies lead back to a parameter, of no known class, whose callers are out of sight.

    That parameter is then among the node's origins. Finding all of those means entering every call on
    the way, which can parse much of a library; this enters only methods of `self`.
    """
    leads = Trails(program, is_end=_leaves_own_class).leads(Lead(node))
    return any(
        isinstance(lead.node, ast.arg)
        and not lead.path
        and not lead.caller
        and _is_given_from_outside(program, lead.node)
        for lead in leads
    )


def _is_given_from_outside(program: Program, parameter: ast.arg) -> bool:
    if class_of_self(parameter) or not isinstance(scope_of(parameter), Function):
        return False
    return not all_call_sites(program, parameter) and not program.classes.of_instance(parameter)


def _leaves_own_class(node: ast.AST) -> bool:
    """Whether it is a call or an attribute of anything but `self`."""
    member = node.func if isinstance(node, ast.Call) else node
    return isinstance(node, ast.Call | ast.Attribute) and not class_of_self(getattr(member, "value", None))
