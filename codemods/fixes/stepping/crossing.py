"""The code that sees how far a schedule has got, and so must stay on its side of a step."""

import ast
import re
from collections.abc import Iterable, Sequence

from codemods.findings import CannotFix, place
from codemods.queries import (
    Function,
    Origin,
    Part,
    Program,
    ancestors,
    argument,
    arguments,
    assigned_value,
    attribute_on,
    call_of,
    call_taking,
    flow_from,
    ingredients,
    is_only_looked_at,
    last_name,
    parent,
    scope_of,
    statement_of,
)
from codemods.training.roles import Treatment, holds_only, optimizers_of, scheduler_kind, treatment, uses_of
from codemods.training.schedules.formulas import COUNTS
from codemods.training.schedules.lengths import is_len
from codemods.training.schedules.rates import rate_writes

SAVES = re.compile(r"save|dump|checkpoint|^state_dict$|^deepcopy$")
# The rate that these give is the one in use, on either side of the move.
_SAME_ON_BOTH_SIDES = frozenset(
    {"get_last_lr", "get_lr", "_last_lr", "optimizer", "step", "base_lrs", "__class__"}
)


def check_crossing(program: Program, schedulers: Sequence[ast.Call], crossed: Sequence[ast.stmt]) -> None:
    """Raises unless a step can move from one side of these statements to the other."""
    if read := state_read_in(program, schedulers, crossed):
        raise CannotFix(f"the step would move past {place(read)}, which saves or reads the schedule's state")
    for write in rate_writes(program, schedulers, crossed):
        if any(program.calls.reaches(statement, write) for statement in crossed):
            raise CannotFix(f"the step would move past {place(write)}, which sets the rate by hand")


def state_read_in(
    program: Program, schedulers: Sequence[ast.Call], code: Sequence[ast.stmt]
) -> ast.AST | None:
    flows = [flow_from(program, scheduler) for scheduler in schedulers]
    uses = [use for flow in flows for use in flow.found]
    reads: list[ast.AST] = [use for use in uses if _sees_state(program, use)]
    # An optimizer's state holds the rate.
    optimizers = optimizers_of(program, schedulers)
    reads += [use for use in uses_of(program, optimizers) if _is_saved(use)]
    escapes = [gap.at for flow in flows for gap in flow.gaps]
    run = dict.fromkeys(node for statement in code for node in program.calls.all_run_by(statement))
    if read := next((node for node in (*reads, *escapes) if node in run and not _is_binder(node)), None):
        return read
    calls = [node for node in run if isinstance(node, ast.Call) and not program.calls.is_seen_into(node)]
    hooked = [read for read in reads if _is_in_hook(program, read)]
    if hooked and any(_may_run_hooks(program, call) for call in calls):
        return hooked[0]
    if reads and (pause := next((n for n in run if isinstance(n, ast.Yield) and _is_in(code, n)), None)):
        return pause
    keepers = _keepers(program, [binder for flow in flows for binder in flow.bindings], [*uses, *escapes])
    return next((call for call in calls if _may_save(program, call, keepers, bool(escapes))), None)


def _is_in(code: Sequence[ast.stmt], node: ast.AST) -> bool:
    return any(above in code for above in ancestors(node))


def _is_binder(node: ast.AST) -> bool:
    return isinstance(node, ast.arg) or isinstance(getattr(node, "ctx", None), ast.Store)


def _sees_state(program: Program, use: ast.expr) -> bool:
    if attribute := attribute_on(use):
        return attribute.attr not in _SAME_ON_BOTH_SIDES and not _is_only_printed(attribute)
    return treatment(program, use) is Treatment.UNKNOWN


def _is_only_printed(node: ast.AST) -> bool:
    statement = statement_of(node)
    is_output = isinstance(statement, ast.Expr) and last_name(statement.value) in ("print", "info", "debug")
    return is_output and call_of(node) is None


def _is_saved(optimizer: ast.expr) -> bool:
    return bool(SAVES.search(last_name(attribute_on(optimizer) or call_taking(optimizer))))


def _is_in_hook(program: Program, node: ast.AST) -> bool:
    """Whether it is in a function that is not only, or not at all, called by its name."""
    if any(isinstance(above, ast.Lambda) for above in ancestors(node)):
        return True
    pending = [scope_of(node)]
    for function in pending:
        if isinstance(function, Function):
            callers = program.calls.callers(function)
            is_hook_method = not callers.found and isinstance(parent(function), ast.ClassDef)
            if callers.gaps or (is_hook_method and function is pending[0]):
                return True
            pending += {scope_of(link.call) for link in callers.found} - set(pending)
    return False


def _may_run_hooks(program: Program, call: ast.Call) -> bool:
    if isinstance(call.func, ast.Call | ast.Subscript):
        return True
    if isinstance(call.func, ast.Attribute):
        return call.func.attr.startswith(("on_", "after_", "before_")) or bool(SAVES.search(call.func.attr))
    made = program.values.callees(call)
    return any(isinstance(o, ast.Lambda | ast.arg | Part) or _is_fetched(o) for o in made)


def _is_fetched(origin: Origin) -> bool:
    return isinstance(origin, ast.Call) and last_name(origin) in ("getattr", "get", "partial")


def _keepers(program: Program, bindings: Iterable[ast.AST], uses: Iterable[ast.AST]) -> set[Origin]:
    """The objects that hold the scheduler: as an attribute, or because it was given to them."""
    found = {o for b in bindings if isinstance(b, ast.Attribute) for o in program.values.objects(b.value)}
    takers: list[ast.expr | None] = [call_taking(use) for use in uses if not is_only_looked_at(use)]
    takers += [
        value[0] for b in bindings if (value := assigned_value(b)) and last_name(value[0]) == "prepare"
    ]
    for call in takers:
        if isinstance(call, ast.Call):
            found.add(call)
            if isinstance(call.func, ast.Attribute) and not program.callee_name(call):
                found |= program.values.objects(call.func.value)
    return found


def _may_save(program: Program, call: ast.Call, keepers: set[Origin], has_escaped: bool) -> bool:
    """Whether a call out of sight can get at the scheduler through what it is given."""
    is_saving = bool(SAVES.search(last_name(call))) and last_name(call) != "state_dict"
    given = [part for node in arguments(call) for part in _wholes(node)]
    owner = call.func.value if isinstance(call.func, ast.Attribute) else call.func
    # A trainer or an accelerator has many other methods. An object that was built on the scheduler has not.
    makers = [origin for origin in program.values.objects(owner) if isinstance(origin, ast.Call)]
    if is_saving or any(holds_only(program, a, scheduler_kind) for made in makers for a in arguments(made)):
        given.append(owner)
    if not is_saving and program.callee_name(call).startswith("builtins.") and last_name(call) != "vars":
        return False
    # An escaped scheduler may be in any container or object, though not in a state dict.
    is_opaque = not all(last_name(node) == "state_dict" for node in call.args[:1])
    held = {origin for node in given for origin in program.values.objects(node)}
    is_keeper = bool(keepers & held or (is_saving and _classes(program, keepers) & _classes(program, held)))
    return is_keeper or (has_escaped and is_saving and is_opaque)


def _classes(program: Program, objects: Iterable[Origin]) -> set[ast.ClassDef]:
    """Each method has a `self` of its own, so instances are told by their classes."""
    own = (cls for origin in objects for cls in program.classes.of_instance(origin))
    return {known for cls in own for known in program.classes.lineage(cls)}


def _wholes(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.Attribute) and node.attr == "__dict__":
        return [node.value]
    items = node.values if isinstance(node, ast.Dict) else getattr(node, "elts", None)
    return [node] if items is None else [whole for item in items for whole in _wholes(item)]


def is_resumed(program: Program, schedulers: Sequence[ast.Call]) -> bool:
    uses = uses_of(program, schedulers)
    return any(last_name(attribute_on(use)) == "load_state_dict" for use in uses) or any(
        argument(scheduler, None, "last_epoch") for scheduler in schedulers
    )


def check_count_is_private(program: Program, schedulers: Sequence[ast.Call]) -> None:
    """For a step that changes its cadence: the count is then in other units."""
    attributes = (attribute_on(use) for use in uses_of(program, schedulers))
    counts: list[ast.expr] = [a for a in attributes if a and a.attr in COUNTS and not _is_only_printed(a)]
    for scheduler in schedulers:
        start = argument(scheduler, None, "last_epoch")
        if start and not all(isinstance(o, ast.UnaryOp) for o in program.values.origins(start)):
            counts += [] if any(map(is_len, ingredients(program, start))) else [start]
    if counts:
        raise CannotFix(f"{place(counts[0])} relies on the schedule's count, which would be in other units")
