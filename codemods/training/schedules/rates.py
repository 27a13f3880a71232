"""The code, other than a given scheduler, that sets an optimizer's learning rate."""

import ast
from collections.abc import Collection, Iterable, Iterator, Sequence

from codemods.analysis.local.scopes import scope_of
from codemods.analysis.local.syntax import (
    Function,
    attribute_on,
    call_of,
    call_taking,
    contains,
    is_load,
    is_only_looked_at,
    last_name,
    position,
    receiver,
)
from codemods.analysis.program import Program
from codemods.analysis.project.records import Origin, Part
from codemods.analysis.values.slices import backward_slice
from codemods.analysis.values.uses import flow_from
from codemods.source.file import SourceFile, file_of, parent
from codemods.training import catalogue
from codemods.training.roles import (
    UseKind,
    is_optimizer,
    objects_of,
    optimizers_of,
    use_kind,
    uses_of_origins,
)

_IN_PLACE = ("fill_", "copy_", "mul_", "div_")
_NEVER_SET_RATES = catalogue.names(
    "builtins torch apex accelerate deepspeed numpy copy pickle logging gc wandb mlflow functools torch_xla"
)


def rate_writes(program: Program, schedulers: Sequence[ast.Call], code: Collection[ast.AST]) -> list[ast.AST]:
    """The stores to the rate in a parameter group of the schedulers' optimizers.

    `code` is the training, where an optimizer that cannot be traced may be one of those.
    """
    optimizers = optimizers_of(program, schedulers)
    uses = uses_of_origins(program, [*optimizers, *schedulers])
    groups = [scope_of(use) for use in uses if last_name(attribute_on(use)) in ("param_groups", "optimizer")]
    helpers = [function for node in (*code, *groups) for function in program.calls.functions_run_by(node)]
    files = {file_of(node) for node in (*uses, *code, *helpers)}
    flows = [flow_from(program, origin) for origin in optimizers if isinstance(origin, ast.AST)]
    has_escaped = any(flow.gaps for flow in flows)
    # A hook that is given the trainer reads the optimizer from it, however the hook is called.
    attributes = {b.attr for flow in flows for b in flow.bindings if isinstance(b, ast.Attribute)}
    if has_escaped or attributes:
        files.update(program.snapshot.files_mentioning("param_groups"))
    own = [cls for call in schedulers for cls in program.classes.instance_lineage(call)]
    found = []
    for write, group in (pair for file in files for pair in _stores_of_rates(program, file)):
        owners = _owners(program, group)
        is_untraced = any(not is_optimizer(program, owner) for owner in owners)
        is_ours = owners & optimizers or any(isinstance(o, Part) and o.whole in schedulers for o in owners)
        is_ours = is_ours or any(_is_read_from_unknown(program, owner, attributes) for owner in owners)
        may_be_ours = is_untraced and (
            (has_escaped and _has_indirect_callers(program, write))
            or any(program.calls.reaches(c, write) for c in code)
        )
        if (is_ours or may_be_ours) and not any(contains(cls, write) for cls in own):
            found.append(write)
    return sorted(found, key=position)


def _is_read_from_unknown(program: Program, owner: Origin, attributes: set[str]) -> bool:
    """Whether it is like `trainer.optimizer`, where nothing in sight says what `trainer` is."""
    if not isinstance(owner, Part) or owner.key not in attributes:
        return False
    whole = owner.whole.whole if isinstance(owner.whole, Part) else owner.whole
    return isinstance(whole, ast.arg) and (whole is not owner.whole or not program.classes.of_instance(whole))


def _has_indirect_callers(program: Program, write: ast.AST) -> bool:
    """Whether its function may be called other than by its name. A helper that nothing mentions is dead."""
    function = scope_of(write)
    if not isinstance(function, Function):
        return False
    callers = program.calls.callers(function)
    return bool(callers.gaps) or len(callers.found) > len(program.calls.calls_by_name(function))


def _stores_of_rates(program: Program, file: SourceFile) -> Iterator[tuple[ast.AST, ast.expr]]:
    """Each write in the file that may set the key "lr", with the dict that it changes."""
    for item in file.nodes(ast.Subscript):
        is_changed = not is_load(item) or receiver(call_of(attribute_on(item)) or item, *_IN_PLACE)
        if is_changed and _may_include_rate(program.values.origins(item.slice)):
            yield item, item.value
    for method in (*file.attributes.get("update", ()), *file.attributes.get("__setitem__", ())):
        if (call := call_of(method)) and _may_hold_rate(program, call):
            yield call, method.value
    for groups in file.attributes.get("param_groups", ()):
        if not is_load(groups):
            yield groups, groups
    for statement in file.nodes(ast.AugAssign):
        if isinstance(statement.op, ast.BitOr):
            yield statement, statement.target


def _may_include_rate(keys: Iterable[object]) -> bool:
    return any(not isinstance(key, ast.Constant) or key.value == "lr" for key in keys)


def _may_hold_rate(program: Program, call: ast.Call) -> bool:
    if any(given.arg in ("lr", None) for given in call.keywords):
        return True
    origins = program.values.origins(call.args[0]) if call.args else ()
    return any(
        _may_include_rate(origin.keys if isinstance(origin, ast.Dict) else [origin]) for origin in origins
    )


def _owners(program: Program, group: ast.expr) -> set[Origin]:
    """The optimizers that the dict is a parameter group of."""
    found: set[Origin] = set()
    for node in backward_slice(program, group, opaque=_ends_trace):
        if isinstance(node, ast.Attribute) and node.attr == "param_groups":
            found |= program.values.objects(node.value)
        elif isinstance(node, ast.Subscript) and last_name(node) == "param_groups":  # to be loaded again
            states = program.values.nodes(node.value)
            found |= objects_of(program.values, (receiver(state, "state_dict") for state in states))
    return found


def _ends_trace(node: ast.AST) -> bool:
    """Whether to trace no further. A rate that is put into a log does not make the log a group."""
    if isinstance(node, ast.Subscript):
        return isinstance(getattr(node.slice, "value", None), str)
    is_groups = isinstance(node, ast.Attribute) and node.attr == "param_groups"
    return is_groups or isinstance(node, ast.Dict | ast.DictComp | ast.BinOp | ast.JoinedStr)


def foreign_calls_given(program: Program, optimizers: Collection[Origin]) -> list[ast.Call]:
    """The calls that give the optimizer, or its groups, to code that may set the rate out of sight."""
    given: list[ast.AST] = [
        g.at for o in optimizers if isinstance(o, ast.AST) for g in flow_from(program, o).gaps
    ]
    for use in uses_of_origins(program, optimizers):
        groups = attribute_on(use)
        if groups and groups.attr == "param_groups":
            above = parent(groups)
            group = above if isinstance(above, ast.Subscript) else getattr(above, "target", groups)
            given += [groups, *flow_from(program, group).found]
        elif use_kind(program, use) is UseKind.UNKNOWN:
            given.append(use)
    calls = (call_taking(node) for node in given if not is_only_looked_at(node))
    # A wrapper that the schedule is built on, such as Lookahead, is the optimizer itself.
    return [call for call in calls if call and call not in optimizers and _is_foreign(program, call)]


def _is_foreign(program: Program, call: ast.Call) -> bool:
    receivers = program.values.objects(call.func.value) if isinstance(call.func, ast.Attribute) else set()
    names = [program.callee_name(call), *map(program.callee_name, receivers)]
    is_known = any(name.partition(".")[0] in _NEVER_SET_RATES for name in names)
    return not is_known and not program.calls.is_seen_into(call)
