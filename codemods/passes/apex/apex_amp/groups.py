"""Finds the uses of amp that have to change together."""

import ast
from dataclasses import dataclass, field

from codemods.passes.apex.uses import Use, apex_files, uses_in
from codemods.queries import (
    EACH,
    Origin,
    Program,
    SourceFile,
    argument,
    call_of,
    calls_in,
    enclosing_loops,
    file_of,
    flattened,
    flow_from,
    is_none,
    last_name,
    parent,
    position,
    remembered,
    sole_target,
    statement_of,
    variables_in,
)
from codemods.training.roles import is_backward, objects_of

INITIALIZE = "apex.amp.initialize"
OLD_INIT = "apex.amp.init"
SCALE_LOSS = "apex.amp.scale_loss"
MASTER_PARAMS = "apex.amp.master_params"
STATE_DICT = "apex.amp.state_dict"
LOAD_STATE_DICT = "apex.amp.load_state_dict"
REGISTER_HALF = "apex.amp.register_half_function"
DISABLE_CASTS = "apex.amp.disable_casts"
FLOAT_FUNCTION = "apex.amp.float_function"
LOSS_SCALERS = "apex.amp._amp_state.loss_scalers"
_START_A_GROUP = (INITIALIZE, OLD_INIT, SCALE_LOSS, MASTER_PARAMS)
"""These say which optimizers they are about. Any other use joins the group that it runs with."""
_LOWERED_BY_AUTOCAST = ("einsum", "matmul", "bmm", "baddbmm", "mm", "addmm", "linear")


@dataclass(eq=False)
class Group:
    """`initialize` calls and all the sites that share their optimizers."""

    uses: list[Use]
    optimizers: set[Origin]
    obstacles: list[Use] = field(default_factory=list)
    """Other uses of amp that may run in the same process, whose state is shared."""

    def nodes(self, name: str) -> list[ast.expr]:
        return [use.node for use in self.uses if use.name == name]

    def calls(self, name: str) -> list[ast.Call]:
        return list(filter(None, map(call_of, self.nodes(name))))

    @property
    def initializers(self) -> list[ast.Call]:
        """The `initialize` calls that are given an optimizer."""
        return list(filter(optimizers_given, self.calls(INITIALIZE)))

    @property
    def inference_only(self) -> list[ast.Call]:
        """The calls that turn casts on and nothing else."""
        return [call for call in self.calls(INITIALIZE) if not optimizers_given(call)] + self.calls(OLD_INIT)

    @property
    def first_scales(self) -> list[ast.expr]:
        """The uses of `loss_scalers` that set the scale by hand."""
        return [node for node in self.nodes(LOSS_SCALERS) if not scale_read_by(node)]

    @property
    def files(self) -> set[SourceFile]:
        return {file_of(use.node) for use in self.uses}

    def models(self, program: Program) -> set[Origin]:
        """The models that `initialize` is given along with an optimizer."""
        given = (leaf for call in self.initializers for leaf in _leaves(argument(call, 0, "models")))
        return objects_of(program.values, given)

    def managed(self, program: Program) -> set[Origin]:
        """The optimizers that `initialize` is given."""
        return with_members(program, *(node for call in self.initializers for node in optimizers_given(call)))


def _is_convertible(program: Program, use: Use) -> bool:
    name, call = program.values.external_name(use.node), call_of(use.node)
    if name == FLOAT_FUNCTION:
        is_decorator = use.node in getattr(parent(use.node), "decorator_list", ())
        return is_decorator or (call is not None and isinstance(sole_target(parent(call)), ast.Name))
    if name == OLD_INIT and call:
        return isinstance(parent(call), ast.Expr | ast.Assign) and not flow_from(program, call).ends
    if name == LOSS_SCALERS:
        return bool(scale_read_by(use.node) or scale_set_by(use.node))
    if name == REGISTER_HALF and call:
        function = argument(call, 1, "name")
        return getattr(function, "value", None) in _LOWERED_BY_AUTOCAST and isinstance(parent(call), ast.Expr)
    return call is not None and name in (*_START_A_GROUP, STATE_DICT, LOAD_STATE_DICT, DISABLE_CASTS)


def scale_set_by(scalers: ast.expr) -> ast.expr | None:
    """The number in `amp._amp_state.loss_scalers[0]._loss_scale = 2**20`."""
    match statement_of(scalers):
        case ast.Assign(targets=[target], value=value) if last_name(target) == "_loss_scale":
            return None if variables_in(value) else value
    return None


def scale_read_by(state: ast.expr) -> ast.expr | None:
    """The whole expression, if this use of amp's state only reads the scale.

    That is `loss_scalers[0].loss_scale()` or `amp.state_dict()["loss_scaler0"]["loss_scale"]`.
    """
    entry = parent(state)
    if not isinstance(entry, ast.Subscript) or entry.value is not state:
        return None
    match read := parent(entry):
        case ast.Attribute(attr="loss_scale"):
            return call_of(read)
        case (
            ast.Attribute(attr="_loss_scale", ctx=ast.Load())
            | ast.Subscript(slice=ast.Constant(value="loss_scale"), ctx=ast.Load())
        ):
            return read
    return None


def optimizers_given(call: ast.Call, name: str = INITIALIZE) -> list[ast.expr]:
    """The optimizers in a call of the amp function `name`. A list that is written out gives its items."""
    return _leaves(
        argument(call, 0, "optimizer") if name == MASTER_PARAMS else argument(call, 1, "optimizers")
    )


def _leaves(given: ast.expr | None) -> list[ast.expr]:
    return [] if given is None or is_none(given) else flattened(given)


def with_members(program: Program, *nodes: ast.AST) -> set[Origin]:
    """What the nodes may hold and, where that is a list of optimizers, each of them too."""
    lists = (node for node in nodes if any(map(makes_a_list, program.values.objects(node))))
    return objects_of(program.values, nodes).union(*(program.values.objects(node, (EACH,)) for node in lists))


def makes_a_list(origin: Origin) -> bool:
    return isinstance(origin, ast.List | ast.Tuple | ast.ListComp)


def _optimizers_of(program: Program, use: Use) -> set[Origin]:
    call = call_of(use.node)
    given = optimizers_given(call, use.name) if call and use.name != OLD_INIT else []
    # amp refuses an FP16_Optimizer, so where a variable may hold one, that is on another path.
    return {
        o for o in with_members(program, *given) if not program.callee_name(o).endswith(".FP16_Optimizer")
    }


@remembered
def groups(program: Program) -> list[Group]:
    """The project's convertible uses of amp, joined where they share an optimizer or a backward pass."""
    every = [use for file in apex_files(program) for use in uses_in(program, file) if use.is_amp]
    uses = [use for use in every if _is_convertible(program, use)]
    found: list[Group] = []
    for use in uses:
        if use.name in _START_A_GROUP:
            found.append(group := Group([use], _optimizers_of(program, use)))
            _join(found, [other for other in found if other is group or other.optimizers & group.optimizers])
    helpers = {group: _backwards_in_helpers(program, group) for group in found} if len(found) > 1 else {}
    for backward in sorted(set().union(*helpers.values()), key=position):
        sharing = [group for group in found if backward in helpers[group]]
        helpers[sharing[0]] = set().union(*(helpers[group] for group in sharing))
        _join(found, sharing)
    unowned = [use for group in found if not _is_initialized(group) for use in group.uses]
    unowned += [use for use in every if use not in uses]
    for use in uses:
        if use.name not in _START_A_GROUP:
            owner = _owner(program, found, use)
            (owner.uses if owner else unowned).append(use)
    for group in filter(_is_initialized, found):
        group.uses.sort(key=lambda use: position(use.node))
        group.obstacles = [use for use in unowned if _may_run_together(program, group, use)]
    return found


def _is_initialized(group: Group) -> bool:
    return bool(group.initializers or group.inference_only)


def _join(found: list[Group], members: list[Group]) -> Group:
    """Merges the members into the first of them, which it returns."""
    first, *others = members
    for other in others:
        found.remove(other)
        first.uses += other.uses
        first.optimizers |= other.optimizers
    return first


def _backwards_in_helpers(program: Program, group: Group) -> set[ast.AST]:
    """The backward passes that the group's loops run, which other scripts' loops may run too."""
    loops = {loop for call in group.calls(SCALE_LOSS) for loop in enclosing_loops(call)[-1:]}
    functions = {function for loop in loops for function in program.calls.functions_run_by(loop)}
    return {call for function in functions for call in calls_in(function) if is_backward(call)}


def _owner(program: Program, found: list[Group], use: Use) -> Group | None:
    """The group of a use that names no optimizer."""
    owners = [g for g in found if _is_initialized(g) and _may_run_together(program, g, use)]
    if use.name in (DISABLE_CASTS, FLOAT_FUNCTION):
        # A model's own casts serve every script that uses it, so those scripts change together.
        return _join(found, owners) if owners else None
    owners = [group for group in owners if group.initializers]
    owners = [group for group in owners if file_of(use.node) in group.files] or owners
    return owners[0] if len(owners) == 1 or (owners and use.name == REGISTER_HALF) else None


def _may_run_together(program: Program, group: Group, use: Use) -> bool:
    file = file_of(use.node)
    # Within a package, modules meet in their users' programs.
    packages = {_package_root(program, member) for member in group.files} - {None}
    if _package_root(program, file) in packages and use.name == SCALE_LOSS and not group.calls(SCALE_LOSS):
        return True
    return file in program.modules.with_imports(group.files) or bool(
        group.files & program.modules.with_imports([file])
    )


def _package_root(program: Program, file: SourceFile) -> object:
    return next(
        (folder for folder in reversed(file.path.parents) if program.modules.is_package(folder)), None
    )
