"""Finds the places where an optimizer and a scheduler each go to the other's destination."""

import ast
import re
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
from codemods.training.roles import Treatment, holds_only, optimizers_of, scheduler_kind, treatment


@dataclass(frozen=True)
class Swap:
    site: ast.expr
    """The call, or the targets of the unpacking."""
    pair: tuple[ast.expr, ast.expr]
    """The two nodes to exchange; the first one has the scheduler."""
    gets_scheduler: ast.AST
    gets_optimizer: ast.AST


@remembered
def swaps_of(program: Program, scheduler: ast.Call) -> list[Swap]:
    """Of crossings in a row, the one to blame is the first whose names show it, else the last."""
    crossings = [
        swap
        for binder in flow_from(program, scheduler).bindings
        for swap in _crossings(program, binder, scheduler)
        if _is_wrong(program, swap)
    ]

    def leads_to(one: Swap, other: Swap) -> bool:
        onward = flow_from(program, one.gets_scheduler).bindings
        return one.gets_scheduler is not other.gets_scheduler and other.gets_scheduler in onward

    named = [swap for swap in crossings if _names_show(swap)]
    first_named = [swap for swap in named if not any(leads_to(other, swap) for other in named)]
    return first_named or [
        swap for swap in crossings if not any(leads_to(swap, other) for other in crossings)
    ]


def _crossings(program: Program, binder: ast.AST, scheduler: ast.Call) -> Iterator[Swap]:
    scope, targets = scope_of(binder), parent(binder)
    if isinstance(binder, ast.arg) and isinstance(scope, Function):
        for link in program.calls.callers(scope).found:
            if len(program.calls.links(link.call)) == 1:
                yield from _in_call(program, link.call, link.parameter_for, binder, scheduler)
    elif isinstance(scope, ast.ClassDef):
        for call in program.calls.constructions(scope):
            yield from _in_call(program, call, partial(program.classes.field_for, call), binder, scheduler)
    elif isinstance(targets, Sequence) and isinstance(binder, ast.expr) and assigned_value(binder):
        if _is_this(program, binder, scheduler):
            partners = (other for other in targets.elts if _is_its_optimizer(program, other, scheduler))
            yield from (Swap(targets, (binder, other), binder, other) for other in partners)


def _in_call(
    program: Program,
    call: ast.Call,
    taker_of: Callable[[ast.AST], ast.AST | None],
    binder: ast.AST,
    scheduler: ast.Call,
) -> Iterator[Swap]:
    for given in arguments(call):
        if taker_of(given) is binder and _is_this(program, given, scheduler):
            for other in arguments(call):
                if (
                    other is not given
                    and _is_its_optimizer(program, other, scheduler)
                    and (taker := taker_of(other))
                ):
                    yield Swap(call, (given, other), binder, taker)


def _is_this(program: Program, node: ast.AST, scheduler: ast.Call) -> bool:
    return scheduler in program.values.origins(node) and holds_only(program, node, scheduler_kind)


def _is_its_optimizer(program: Program, node: ast.AST, scheduler: ast.Call) -> bool:
    held, scheduled = program.values.objects(node), optimizers_of(program, [scheduler])
    return bool(held & scheduled) and not any(scheduler_kind(program, origin) for origin in held)


def _treatments(program: Program, binder: ast.AST) -> set[Treatment]:
    return {treatment(program, use) for use in flow_from(program, binder).found}


def check_is_shown(program: Program, swap: Swap) -> None:
    """Where only names show the swap, a use out of sight could show the opposite."""
    if Treatment.AS_OPTIMIZER not in _treatments(program, swap.gets_scheduler):
        for binder in (swap.gets_scheduler, swap.gets_optimizer):
            flow_from(program, binder).all(f"uses of `{last_name(binder)}`")


def _is_wrong(program: Program, swap: Swap) -> bool:
    of_scheduler = _treatments(program, swap.gets_scheduler)
    of_optimizer = _treatments(program, swap.gets_optimizer)
    if (
        of_scheduler & {Treatment.AS_SCHEDULER, Treatment.INNER_OPTIMIZER}
        or Treatment.AS_OPTIMIZER in of_optimizer
    ):
        return False
    if not _says(swap.gets_optimizer, "sched") and (Treatment.UNKNOWN in of_optimizer or not of_optimizer):
        return False  # nothing shows that the other place wants a scheduler
    if Treatment.AS_OPTIMIZER in of_scheduler or Treatment.AS_SCHEDULER in of_optimizer:
        return True
    # Both have `step` and `state_dict`; where that is all there is, only the names say which was meant.
    return (
        bool(of_scheduler & {Treatment.BARE_STEP, Treatment.STATE})
        and _names_show(swap)
        and _says(swap.gets_optimizer, "sched")
    )


def _names_show(swap: Swap) -> bool:
    return _says(swap.gets_scheduler, "opt") and not _says(swap.gets_scheduler, "sched")


def _says(node: ast.AST, word: str) -> bool:
    return re.search(word, last_name(node), re.IGNORECASE) is not None
