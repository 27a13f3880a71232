"""Finds the calls and unpackings that put an optimizer and its scheduler in each other's place."""

import ast
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from codemods.analysis.local.definitions import assigned_value
from codemods.analysis.local.scopes import scope_of
from codemods.analysis.local.syntax import Function, Sequence, arguments, last_name
from codemods.analysis.memory import remembered
from codemods.analysis.program import Program
from codemods.analysis.values.uses import flow_from
from codemods.source.file import parent
from codemods.training.roles import UseKind, holds_only, optimizers_of, scheduler_kind, use_kind
from codemods.training.schedules.intent import is_named_for_optimizer

_TargetOf = Callable[[ast.AST], ast.AST | None]


@dataclass(frozen=True)
class Swap:
    """A call or an unpacking that may put a scheduler and its optimizer in each other's place."""

    site: ast.expr
    """The call, or the targets of the unpacking."""
    pair: tuple[ast.expr, ast.expr]
    """The two nodes to exchange; the first one has the scheduler."""
    gets_scheduler: ast.AST
    gets_optimizer: ast.AST


@remembered
def swaps_of(program: Program, scheduler: ast.Call) -> list[Swap]:
    """The places where the scheduler and its optimizer are swapped.

    Of several in a row, the one to blame is the first whose names show it, else the last.
    """
    wrong = [
        swap
        for binder in flow_from(program, scheduler).bindings
        for swap in _candidates(program, binder, scheduler)
        if _is_wrong(program, swap)
    ]

    def leads_to(one: Swap, other: Swap) -> bool:
        onward = flow_from(program, one.gets_scheduler).bindings
        return one.gets_scheduler is not other.gets_scheduler and other.gets_scheduler in onward

    named = [swap for swap in wrong if is_named_for_optimizer(swap.gets_scheduler)]
    first_named = [swap for swap in named if not any(leads_to(other, swap) for other in named)]
    return first_named or [swap for swap in wrong if not any(leads_to(swap, other) for other in wrong)]


def _candidates(program: Program, binder: ast.AST, scheduler: ast.Call) -> Iterator[Swap]:
    """The places where the binder takes the scheduler, and one of its neighbours takes the optimizer."""

    def pairs(site: ast.expr, nodes: list[ast.expr], target_of: _TargetOf) -> Iterator[Swap]:
        for one, other in itertools.permutations(nodes, 2):
            if target_of(one) is binder and _is_scheduler(program, one, scheduler):
                if _is_its_optimizer(program, other, scheduler) and (target := target_of(other)):
                    yield Swap(site, (one, other), binder, target)

    scope, targets = scope_of(binder), parent(binder)
    if isinstance(binder, ast.arg) and isinstance(scope, Function):
        for link in program.calls.callers(scope).found:
            if len(program.calls.links(link.call)) == 1:
                yield from pairs(link.call, arguments(link.call), link.parameter_for)
    elif isinstance(scope, ast.ClassDef):
        for call in program.calls.constructions(scope):
            yield from pairs(call, arguments(call), partial(program.classes.field_for, call))
    elif isinstance(targets, Sequence) and assigned_value(binder):
        yield from pairs(targets, targets.elts, lambda target: target)


def _is_scheduler(program: Program, node: ast.AST, scheduler: ast.Call) -> bool:
    return scheduler in program.values.origins(node) and holds_only(program, node, scheduler_kind)


def _is_its_optimizer(program: Program, node: ast.AST, scheduler: ast.Call) -> bool:
    held, scheduled = program.values.objects(node), optimizers_of(program, [scheduler])
    return bool(held & scheduled) and not any(scheduler_kind(program, origin) for origin in held)


def use_kinds_of(program: Program, binder: ast.AST) -> set[UseKind]:
    """How the uses of the variable or parameter treat its value."""
    return {use_kind(program, use) for use in flow_from(program, binder).found}


def require_evidence(program: Program, swap: Swap) -> None:
    """Raises if only names show the swap, and a use out of sight could show the opposite."""
    if UseKind.AS_OPTIMIZER not in use_kinds_of(program, swap.gets_scheduler):
        for binder in (swap.gets_scheduler, swap.gets_optimizer):
            flow_from(program, binder).all(f"uses of `{last_name(binder)}`")


def _is_wrong(program: Program, swap: Swap) -> bool:
    of_scheduler = use_kinds_of(program, swap.gets_scheduler)
    of_optimizer = use_kinds_of(program, swap.gets_optimizer)
    if of_scheduler & {UseKind.AS_SCHEDULER, UseKind.INNER_OPTIMIZER} or UseKind.AS_OPTIMIZER in of_optimizer:
        return False
    asks_for_scheduler = "sched" in last_name(swap.gets_optimizer).lower()
    if not asks_for_scheduler and (UseKind.UNKNOWN in of_optimizer or not of_optimizer):
        return False  # nothing shows that the other place wants a scheduler
    if UseKind.AS_OPTIMIZER in of_scheduler or UseKind.AS_SCHEDULER in of_optimizer:
        return True
    # Both have `step` and `state_dict`; where that is all there is, only the names say which was meant.
    is_used = bool(of_scheduler & {UseKind.BARE_STEP, UseKind.STATE})
    return is_used and asks_for_scheduler and is_named_for_optimizer(swap.gets_scheduler)
