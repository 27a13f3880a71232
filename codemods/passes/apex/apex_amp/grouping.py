"""Sorts a project's uses of amp into groups. apex kept one state for the whole process."""

import ast

from codemods.passes.apex.apex_amp.groups import (
    DISABLE_CASTS,
    FLOAT_FUNCTION,
    INITIALIZE,
    LOAD_STATE_DICT,
    LOSS_SCALERS,
    MASTER_PARAMS,
    MODULE,
    OLD_INIT,
    REGISTER_FLOAT,
    REGISTER_HALF,
    SCALE_LOSS,
    STATE_DICT,
    Group,
    is_patched_on,
    optimizers_given,
    scale_read_by,
    scale_set_by,
    with_members,
)
from codemods.passes.apex.apex_amp.handed_on import uses_through_aliases
from codemods.passes.apex.uses import Use, apex_files, is_only_apex, uses_in
from codemods.queries import (
    Imported,
    Loop,
    Origin,
    Program,
    SourceFile,
    argument,
    block_of,
    call_of,
    call_taking,
    calls_in,
    class_of_method,
    enclosing_loops,
    file_of,
    flow_from,
    parent,
    position,
    remembered,
    scope_of,
    sole_target,
    statement_of,
)
from codemods.training.catalogue import names
from codemods.training.models.usage import attributes_used
from codemods.training.roles import is_backward, is_optimizer, scheduler_kind

_START_A_GROUP = (INITIALIZE, OLD_INIT, SCALE_LOSS, MASTER_PARAMS)
"""These say which optimizers they are about. Any other use joins the groups that it runs with."""
_CAST_BY_AUTOCAST = {
    REGISTER_HALF: names("einsum matmul bmm baddbmm mm addmm linear conv1d conv2d conv3d"),
    REGISTER_FLOAT: names("softmax log_softmax exp log pow sum cumsum norm layer_norm group_norm softplus"),
}
_CASTS = (DISABLE_CASTS, FLOAT_FUNCTION, *_CAST_BY_AUTOCAST)


@remembered
def groups(program: Program) -> list[Group]:
    """The project's convertible uses of amp, joined where they share an optimizer or a backward pass."""
    every = [use for file in apex_files(program) for use in uses_in(program, file) if use.is_amp]
    every = list(dict.fromkeys([*every, *uses_through_aliases(program, every)]))
    uses = [use for use in every if _is_convertible(program, use)]
    found = _by_optimizer(program, [use for use in uses if use.name in _START_A_GROUP])
    _join_untraced(program, found)
    _join_idle(program, found)
    _join_neighbours(found)
    unowned = [use for group in found if not _is_initialized(group) for use in group.uses]
    unowned += [use for use in every if use not in uses]
    for use in uses:
        if use.name in _START_A_GROUP:
            continue
        if owners := _owners(program, found, use):
            _join(found, owners).uses.append(use)
        elif use.name in _CASTS and not any(
            _may_run_together(program, g, use) for g in found if g.optimizers
        ):
            found.append(Group([use], set()))  # with no `initialize`, it did nothing
        else:
            unowned.append(use)
    for group in filter(_is_initialized, found):
        group.uses.sort(key=lambda use: position(use.node))
        group.obstacles = [use for use in unowned if _may_run_together(program, group, use)]
    return found


def _by_optimizer(program: Program, uses: list[Use]) -> list[Group]:
    found: list[Group] = []
    for use in uses:
        found.append(group := Group([use], _optimizers_of(program, use)))
        _join(found, [other for other in found if other is group or other.optimizers & group.optimizers])
    helpers = {group: _backwards_in_helpers(program, group) for group in found} if len(found) > 1 else {}
    for backward in sorted(set().union(*helpers.values()), key=position):
        sharing = [group for group in found if backward in helpers[group]]
        helpers[sharing[0]] = set().union(*(helpers[group] for group in sharing))
        _join(found, sharing)
    return found


def _join_untraced(program: Program, found: list[Group]) -> None:
    """Joins the sites whose optimizer's trail is lost to the `initialize` calls of their program."""

    def is_traced(group: Group) -> bool:
        return bool(group.optimizers) and all(is_optimizer(program, made) for made in group.optimizers)

    for orphan in [group for group in found if not _is_initialized(group)]:
        owners = [
            group
            for group in found
            if group.initializers
            and not (is_traced(group) and is_traced(orphan))
            and any(_may_run_together(program, group, use) for use in orphan.uses)
        ]
        if owners:
            _join(found, [*owners, orphan])


def _join_idle(program: Program, found: list[Group]) -> None:
    """Marks the `initialize` calls that train nothing, and joins them to one that does in their scope."""
    for group in [group for group in found if group.initializers and not group.calls(SCALE_LOSS)]:
        if not any(_may_step(program, optimizer) for optimizer in group.optimizers):
            group.idle, group.optimizers = set(group.initializers), set()
            scopes = set(map(scope_of, group.idle))
            beside = [other for other in found if scopes & set(map(scope_of, other.initializers))]
            _join(found, [*beside[:1], group])


def _join_neighbours(found: list[Group]) -> None:
    """Joins the groups that are set up side by side, so that they get one scaler."""
    for call in [call for group in found for call in group.initializers]:
        block = block_of(statement_of(call))
        near = [g for g in found if any(statement_of(other) in block for other in g.initializers)]
        near = [g for g in near if _switches_of(call) in map(_switches_of, g.initializers)]
        loops = (statement for statement in block if isinstance(statement, Loop))
        starts = [position(other) for g in near for other in g.initializers if statement_of(other) in block]
        if all(g.calls(SCALE_LOSS) for g in near) and not any(
            min(starts) < position(s) < max(starts) for s in loops
        ):
            _join(found, near)


def _switches_of(initialize: ast.Call) -> set[str]:
    """The code of those of its options that may turn amp off."""
    given = argument(initialize, 2, "enabled"), argument(initialize, 3, "opt_level")
    return {ast.unparse(node) for node in given if node} - {"True", "'O1'", "'O2'", "'O3'"}


def _may_step(program: Program, optimizer: Origin) -> bool:
    if not isinstance(optimizer, ast.Call) or not is_optimizer(program, optimizer):
        return True
    flow = flow_from(program, optimizer)
    takers = filter(None, map(call_taking, flow.found))
    return (
        bool(flow.gaps)
        or "step" in attributes_used(flow.found)
        or not all(
            program.callee_name(call) == INITIALIZE or scheduler_kind(program, call) for call in takers
        )
    )


def _owners(program: Program, found: list[Group], use: Use) -> list[Group]:
    """The groups that have to change along with a use that names no optimizer."""
    owners = [g for g in found if _is_initialized(g) and _may_run_together(program, g, use)]
    if cls := not owners and class_of_method(scope_of(use.node)):
        return [g for g in found if cls in (class_of_method(scope_of(call)) for call in g.calls(SCALE_LOSS))]
    if use.name in (DISABLE_CASTS, FLOAT_FUNCTION):
        return owners  # a model's own casts serve every script that uses it
    owners = [group for group in owners if group.initializers] or owners
    owners = [group for group in owners if file_of(use.node) in group.files] or owners
    return owners[:1] if use.name in _CAST_BY_AUTOCAST else owners


def _is_convertible(program: Program, use: Use) -> bool:
    name, call = use.name, call_of(use.node)
    if not is_only_apex(program, use.node):
        return False
    if name == MODULE:
        return True
    if name == FLOAT_FUNCTION:
        is_decorator = use.node in getattr(parent(use.node), "decorator_list", ())
        return is_decorator or (call is not None and isinstance(sole_target(parent(call)), ast.Name))
    if name == OLD_INIT and call:
        return isinstance(parent(call), ast.Expr | ast.Assign) and not flow_from(program, call).ends
    if name == LOSS_SCALERS:
        return bool(scale_read_by(use.node) or scale_set_by(use.node))
    if name in _CAST_BY_AUTOCAST and call:
        function = getattr(argument(call, 1, "name"), "value", None)
        is_known = function in _CAST_BY_AUTOCAST[name] or is_patched_on(program, call)
        return is_known and isinstance(parent(call), ast.Expr)
    return call is not None and name in (*_START_A_GROUP, STATE_DICT, LOAD_STATE_DICT, DISABLE_CASTS)


def _optimizers_of(program: Program, use: Use) -> set[Origin]:
    call = call_of(use.node)
    given = optimizers_given(call, use.name) if call and use.name != OLD_INIT else []
    # amp refuses an FP16_Optimizer, so where a variable may hold one, that is on another path.
    return {
        o for o in with_members(program, *given) if not program.callee_name(o).endswith(".FP16_Optimizer")
    }


def _is_initialized(group: Group) -> bool:
    return bool(group.initializers or group.inference_only)


def _join(found: list[Group], members: list[Group]) -> Group:
    """Merges the members into the first of them, which it returns."""
    first, *others = members
    for other in others:
        found.remove(other)
        first.uses += other.uses
        first.optimizers |= other.optimizers
        first.idle |= other.idle
    return first


def _backwards_in_helpers(program: Program, group: Group) -> set[ast.AST]:
    """The backward passes that the group's loops run, which other scripts' loops may run too."""
    loops = {loop for call in group.calls(SCALE_LOSS) for loop in enclosing_loops(call)[-1:]}
    functions = {function for loop in loops for function in program.calls.functions_run_by(loop)}
    return {call for function in functions for call in calls_in(function) if is_backward(call)}


def _may_run_together(program: Program, group: Group, use: Use) -> bool:
    file = file_of(use.node)
    # Within a package, modules meet in their users' programs.
    packages = {_package_root(program, member) for member in group.files} - {None}
    awaits_a_loop = use.name == SCALE_LOSS and group.initializers and not group.calls(SCALE_LOSS)
    if awaits_a_loop and _package_root(program, file) in packages:
        return True
    return file in Imported(program, group.files) or Imported(program, [file]).has_any(group.files)


def _package_root(program: Program, file: SourceFile) -> object:
    return next(
        (folder for folder in reversed(file.path.parents) if program.modules.is_package(folder)), None
    )
