"""Finds the code that sees how far a schedule has got, and that a step therefore must not move past."""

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
    arguments,
    attribute_on,
    backward_slice,
    call_of,
    call_sites,
    call_taking,
    callers_around,
    calls_leading_to,
    flow_from,
    is_only_looked_at,
    last_name,
    leaves_block,
    parent,
    scope_of,
    statement_in,
    statement_of,
    statements_after,
)
from codemods.training.loops.quantities import is_len
from codemods.training.roles import (
    UseKind,
    holds_only,
    objects_of,
    optimizers_of,
    scheduler_kind,
    use_kind,
    uses_of_origins,
)
from codemods.training.schedules.formulas import COUNTS
from codemods.training.schedules.positions import given_positions
from codemods.training.schedules.rates import rate_writes
from codemods.training.schedules.schedulers import members_used, prepare_calls

SAVES = re.compile(r"save|dump|checkpoint|^state_dict$|^deepcopy$")
# The rate that these give is the one in use, on either side of the move.
_SAME_ON_BOTH_SIDES = frozenset(
    {"get_last_lr", "get_lr", "_last_lr", "optimizer", "step", "base_lrs", "__class__"}
)


def check_move_below(program: Program, schedulers: Sequence[ast.Call], own: ast.stmt, last: ast.stmt) -> None:
    """Raises unless the statement that holds a step can move below a later one of its block."""
    crossed = statements_after(own, last)
    for statement in filter(leaves_block, (own, *crossed)):
        raise CannotFix(f"the round may end at {place(statement)}, and a step below that would be skipped")
    check_crossing(program, schedulers, crossed)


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
    """The first place in the code that may read or save the state of the schedule."""
    flows = [flow_from(program, scheduler) for scheduler in schedulers]
    uses = [use for flow in flows for use in flow.found]
    reads: list[ast.AST] = [use for use in uses if _sees_state(program, use)]
    # An optimizer's state holds the rate.
    reads += [use for use in uses_of_origins(program, optimizers_of(program, schedulers)) if _is_saved(use)]
    escapes = [escape for flow in flows for escape in flow.escapes]
    run = dict.fromkeys(node for statement in code for node in program.calls.all_run_by(statement))
    for node in (*reads, *escapes):
        if node in run and not _is_binder(node):
            return node
    calls = [node for node in run if isinstance(node, ast.Call) and not program.calls.is_seen_into(node)]
    hooked = [read for read in reads if _is_in_hook(program, read)]
    if hooked and any(_may_run_hooks(program, call) for call in calls):
        return hooked[0]
    # At a `yield`, the caller may run any of the reads.
    for node in run if reads else ():
        if isinstance(node, ast.Yield) and statement_in(list(code), node):
            return node
    holders = _holders(program, [binder for flow in flows for binder in flow.bindings], [*uses, *escapes])
    return next((call for call in calls if _may_save(program, call, holders, bool(escapes))), None)


def _is_binder(node: ast.AST) -> bool:
    return isinstance(node, ast.arg) or isinstance(getattr(node, "ctx", None), ast.Store)


def _sees_state(program: Program, use: ast.expr) -> bool:
    if attribute := attribute_on(use):
        return attribute.attr not in _SAME_ON_BOTH_SIDES and not _is_only_printed(attribute)
    return use_kind(program, use) is UseKind.UNKNOWN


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
    scope = scope_of(node)
    is_method = isinstance(scope, Function) and isinstance(parent(scope), ast.ClassDef)
    return (is_method and not call_sites(program, node)) or any(
        callers_around(program, site).gaps for site in calls_leading_to(program, node)
    )


def _may_run_hooks(program: Program, call: ast.Call) -> bool:
    if isinstance(call.func, ast.Call | ast.Subscript):
        return True
    if isinstance(call.func, ast.Attribute):
        return call.func.attr.startswith(("on_", "after_", "before_")) or bool(SAVES.search(call.func.attr))
    made = program.values.callees(call)
    return any(isinstance(o, ast.Lambda | ast.arg | Part) or _is_fetched(o) for o in made)


def _is_fetched(origin: Origin) -> bool:
    return isinstance(origin, ast.Call) and last_name(origin) in ("getattr", "get", "partial")


def _holders(program: Program, bindings: Sequence[ast.AST], uses: Iterable[ast.AST]) -> set[Origin]:
    """The objects that hold the scheduler: as an attribute, or because it was given to them."""
    found = objects_of(
        program.values, (binder.value for binder in bindings if isinstance(binder, ast.Attribute))
    )
    for call in (*(call_taking(use) for use in uses if not is_only_looked_at(use)), *prepare_calls(bindings)):
        if isinstance(call, ast.Call):
            found.add(call)
            if isinstance(call.func, ast.Attribute) and not program.callee_name(call):
                found |= program.values.objects(call.func.value)
    return found


def _may_save(program: Program, call: ast.Call, holders: set[Origin], has_escaped: bool) -> bool:
    """Whether a call out of sight can get at the scheduler through what it is given."""
    is_saving = bool(SAVES.search(last_name(call))) and last_name(call) != "state_dict"
    if not is_saving and program.callee_name(call).startswith("builtins.") and last_name(call) != "vars":
        return False
    # An escaped scheduler may be in any container or object, though not in a state dict.
    if has_escaped and is_saving and call.args and last_name(call.args[0]) != "state_dict":
        return True
    given = [part for node in arguments(call) for part in _objects_listed_in(node)]
    owner = call.func.value if isinstance(call.func, ast.Attribute) else call.func
    # A trainer or an accelerator has many other methods. An object that was built on the scheduler has not.
    constructors = (origin for origin in program.values.objects(owner) if isinstance(origin, ast.Call))
    if is_saving or any(holds_only(program, a, scheduler_kind) for c in constructors for a in arguments(c)):
        given.append(owner)
    held = objects_of(program.values, given)
    return bool(holders & held or (is_saving and _classes(program, holders) & _classes(program, held)))


def _classes(program: Program, objects: Iterable[Origin]) -> set[ast.ClassDef]:
    """The objects' classes and their bases. These identify an instance, as each method has its own `self`."""
    return {cls for origin in objects for cls in program.classes.instance_lineage(origin)}


def _objects_listed_in(node: ast.expr) -> list[ast.expr]:
    """The leaves of nested literal containers, with `x` for `x.__dict__`."""
    if isinstance(node, ast.Attribute) and node.attr == "__dict__":
        return [node.value]
    items = node.values if isinstance(node, ast.Dict) else getattr(node, "elts", None)
    return [node] if items is None else [leaf for item in items for leaf in _objects_listed_in(item)]


def check_count_is_unused(program: Program, schedulers: Sequence[ast.Call]) -> None:
    """Raises if other code relies on the schedule's count, whose unit changes with the step's cadence."""
    counts: list[ast.expr] = [
        m for m in members_used(program, schedulers, *COUNTS) if not _is_only_printed(m)
    ]
    starts = (start for scheduler in schedulers for start in given_positions(program, scheduler))
    counts += [start for start in starts if not any(map(is_len, backward_slice(program, start)))]
    if counts:
        raise CannotFix(f"{place(counts[0])} relies on the schedule's count, which would be in other units")
