"""Lets code that reads gradients see them at their true size."""

import ast
from collections import defaultdict
from dataclasses import dataclass, field

from codemods.findings import CannotFix, place
from codemods.fixes.names import free_variable, variable_holding
from codemods.operations import Insert, Operation, Replace, Surround
from codemods.passes.apex.apex_amp.doubts import check_is_harmless_while_scaled
from codemods.passes.apex.apex_amp.gradients import Gradients
from codemods.passes.apex.apex_amp.groups import is_list, with_members
from codemods.passes.apex.apex_amp.steps import ScalerAt
from codemods.queries import (
    Origin,
    Program,
    Scope,
    Visit,
    argument,
    arguments,
    call_taking,
    calls_in,
    common_block,
    contains,
    dotted,
    enclosing_loops,
    executed,
    ingredients,
    last_name,
    may_be_caught,
    operand,
    parent,
    position,
    runs_after,
    scope_of,
    statement_in,
    statement_of,
)
from codemods.training import catalogue
from codemods.training.scalers.gradient_reads import is_gradient_read
from codemods.training.scalers.scale_degree import is_scale_blind, only_measures


@dataclass
class Unscaling:
    operations: list[Operation] = field(default_factory=list)
    skippable: dict[ast.Call, ast.stmt] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def rewrite_reads(program: Program, gradients: Gradients, scaler_at: ScalerAt) -> Unscaling:
    by_optimizer: dict[frozenset[Origin], list[Visit]] = defaultdict(list)
    for backward in gradients.backwards.values():
        for visit, optimizer in backward.reads:
            _check_is_no_all_reduce(visit)
            by_optimizer[frozenset(with_members(program, optimizer))].append(visit)
    plan = Unscaling()
    for owned, visits in by_optimizer.items():
        sites = {visit: _site(gradients, visit) for visit in visits}
        sites = {v: site for v, site in sites.items() if _matters(program, gradients, v, site)}
        early = [visit for visit, site in sites.items() if gradients.may_miss_step(site, set(owned))]
        blind = _blind_to_scale(early) | _harmless_doubts(program, gradients, early)
        sites = {visit: site for visit, site in sites.items() if visit not in blind}
        early = [visit for visit in early if visit not in blind]
        if any(_decides(program, sites[v]) or not gradients.may_accumulate(sites[v]) for v in early):
            points = [_around_skipped_step(program, gradients, list(sites.values()), scaler_at, plan)]
        else:
            for visit in early:
                plan.operations += _read_while_scaled(program, visit, sites[visit], owned, scaler_at)
            final = {
                _outside_parameter_loops(gradients, site)
                for visit, site in sites.items()
                if visit not in early
            }
            points = _unscale_points(program, gradients, sorted(final, key=position), owned)
        for anchor in points:
            _check_no_error_skips_the_step(program, gradients, anchor, owned)
            code = _unscale_code(program, gradients, anchor, owned, scaler_at)
            plan.operations.append(Insert(anchor, "before", code))
    return plan


def _blind_to_scale(visits: list[Visit]) -> set[Visit]:
    """Reads such as an adversarial step along the gradient's direction, which need no unscaling."""
    by_scope: dict[Scope, list[Visit]] = defaultdict(list)
    for visit in visits:
        if isinstance(visit.node, ast.Attribute):
            by_scope[scope_of(visit.node)].append(visit)
    return {v for alike in by_scope.values() if is_scale_blind({v.node for v in alike}) for v in alike}


def _matters(program: Program, gradients: Gradients, visit: Visit, site: ast.AST) -> bool:
    """A call that only may read gradients does not, once training is over."""
    is_step = gradients.steps.__contains__
    return is_gradient_read(program, visit.node) or bool(
        runs_after(program, site, wanted=is_step, until=is_step, again=True)
    )


def _harmless_doubts(program: Program, gradients: Gradients, early: list[Visit]) -> set[Visit]:
    """The calls among them that only may read gradients. Raises CannotFix unless that is far-fetched."""
    doubts = {visit for visit in early if not is_gradient_read(program, visit.node)}
    statements = [backward.statement for backward in gradients.backwards.values()]
    for call in sorted({visit.node for visit in doubts}, key=position):
        check_is_harmless_while_scaled(program, call, statements, gradients.owners)
    return doubts


def _decides(program: Program, read: ast.AST) -> bool:
    """Whether what is read may keep the step from running."""
    scope = scope_of(read)
    tests = [node.test for node in executed(scope) if isinstance(node, ast.If | ast.While)]
    # An object that is asked whether to go on may have been told the norm earlier.
    asked = {
        dotted(call.func.value) for t in tests for call in calls_in(t) if isinstance(call.func, ast.Attribute)
    }
    told = [
        given
        for call in calls_in(scope)
        if isinstance(call.func, ast.Attribute) and dotted(call.func.value) in asked - {None, "torch", "self"}
        for given in arguments(call)
    ]
    return read in ingredients(program, *tests, *told, opaque=lambda node: isinstance(node, ast.arg))


def _check_no_error_skips_the_step(
    program: Program, gradients: Gradients, unscale: ast.stmt, owned: frozenset[Origin]
) -> None:
    """Without its `update()`, the next `unscale_` raises."""

    def raises(node: ast.AST) -> bool:
        is_strict_clip = isinstance(node, ast.Call) and argument(node, None, "error_if_nonfinite") is not None
        return is_strict_clip or isinstance(node, ast.Raise | ast.Assert)

    visits = runs_after(program, unscale, wanted=raises, until=lambda node: gradients.stepped(node) & owned)
    for visit in [*visits, *([Visit(unscale, ())] if raises(unscale) else [])]:
        if may_be_caught(program, (*visit.stack, visit.node)[0]):
            raise CannotFix(
                f"an error at {place(visit.node)} may skip the step once the gradients are unscaled; "
                "skip it with `continue` instead"
            )


def _around_skipped_step(
    program: Program, gradients: Gradients, reads: list[ast.AST], scaler_at: ScalerAt, plan: Unscaling
) -> ast.stmt:
    """Where to unscale if a check of the gradients may skip the step. `update()` has to run either way."""
    step, optimizer = next(iter(gradients.steps.items()))
    is_only_step = len(gradients.steps) == 1 and not gradients.loop_over_optimizers(step)
    block = common_block([*reads, step]) if is_only_step else None
    first = statement_in(block, min(reads, key=position)) if block else None
    last = statement_in(block, step) if block else None
    between = block[block.index(first) : block.index(last) + 1] if block and first and last else []
    # Gradients that are kept after a skip would be added to, and unscaled a second time.
    if (
        not (first and last and between)
        or any(program.calls.reaches(s, b.call) for s in between for b in gradients.backwards.values())
        or gradients.may_accumulate(first)
    ):
        raise CannotFix(
            f"the gradients read at {place(reads[0])} may skip the step; clear them on a skip too"
        )
    for jump in (
        node
        for statement in between
        for node in executed(statement)
        if isinstance(node, ast.Continue | ast.Break | ast.Return)
    ):
        is_inner = any(contains(s, loop) for s in between for loop in enclosing_loops(jump))
        if isinstance(jump, ast.Return) or not is_inner:
            plan.operations.append(Insert(jump, "before", f"{scaler_at(dotted(optimizer), jump)}.update()"))
    plan.skippable[step] = last
    plan.notes.append("After a skipped step apex also dropped the next good one; that no longer happens.")
    return first


def _site(gradients: Gradients, visit: Visit) -> ast.AST:
    """The read itself, or the call that leads to it from the code that steps or runs backward."""
    scopes = {scope_of(node) for node in (*gradients.steps, *gradients.backwards)}
    chain = (*visit.stack, visit.node)
    return next((node for node in reversed(chain) if scope_of(node) in scopes), chain[0])


def _check_is_no_all_reduce(visit: Visit) -> None:
    region = (
        next(iter(enclosing_loops(visit.node)), scope_of(visit.node))
        if visit.stack
        else statement_of(visit.node)
    )
    if any("all_reduce" in last_name(call) for call in (*visit.stack, *calls_in(region))):
        raise CannotFix(
            f"gradients are averaged by hand at {place(visit.node)}; `unscale_` has to come after that"
        )


def _outside_parameter_loops(gradients: Gradients, site: ast.AST) -> ast.stmt:
    inner = [loop for loop in enclosing_loops(site) if not _holds_protocol(gradients, loop)]
    return inner[-1] if inner else statement_of(site)


def _holds_protocol(gradients: Gradients, statement: ast.stmt) -> bool:
    return any(contains(statement, call) for call in (*gradients.backwards, *gradients.steps))


def _unscale_points(
    program: Program, gradients: Gradients, reads: list[ast.stmt], owned: frozenset[Origin]
) -> list[ast.stmt]:
    """Statements such that each read comes after exactly one of them."""
    points: list[ast.stmt] = []
    for read in reads:
        # Reads with no backward or step between them share one call, ahead of the first.
        block = common_block([points[-1], read]) if points else None
        first, last = (statement_in(block, points[-1]), statement_in(block, read)) if block else (None, None)
        between = block[block.index(first) : block.index(last) + 1] if block and first and last else []
        if (
            first
            and not any(_holds_protocol(gradients, s) for s in between)
            and not gradients.may_miss_step(first, set(owned))
        ):
            points[-1] = first
        else:
            points.append(read)
    for point in points:
        others = [other for other in points if other is not point]
        if others and runs_after(
            program, point, wanted=others.__contains__, until=lambda node: gradients.stepped(node) & owned
        ):
            raise CannotFix(
                f"gradients are read at {place(point)} and again elsewhere; `unscale_` may run only once"
            )
    return points


def _unscale_code(
    program: Program, gradients: Gradients, at: ast.stmt, owned: frozenset[Origin], scaler_at: ScalerAt
) -> str:
    if not any(map(is_list, owned)):
        name = _optimizer_at(program, gradients, at, owned)
        return f"{scaler_at(name, at)}.unscale_({name})"
    listed = variable_holding(program, at, lambda held: held <= owned and all(map(is_list, held)))
    if listed is None or gradients.loop_over_optimizers(at):
        raise CannotFix(
            f"gradients are read at {place(at)} between the optimizers' steps; read them ahead of all"
        )
    each = free_variable(("optimizer", "each_optimizer"), scope_of(at))
    return f"for {each} in {listed}:\n\t{scaler_at(listed, at)}.unscale_({each})"


def _optimizer_at(program: Program, gradients: Gradients, at: ast.AST, owned: frozenset[Origin]) -> str:
    spelt = [*gradients.steps.values(), *(o for b in gradients.backwards.values() for o in b.optimizers)]
    names = (
        dotted(node)
        for node in spelt
        if scope_of(node) is scope_of(at) and owned & program.values.objects(node)
    )
    name = next(names, None) or variable_holding(program, at, owned.intersection)
    if name is None:
        raise CannotFix(f"gradients are read at {place(at)}, where the optimizer to unscale is not at hand")
    return name


def _read_while_scaled(
    program: Program, visit: Visit, site: ast.AST, owned: frozenset[Origin], scaler_at: ScalerAt
) -> list[Operation]:
    """`unscale_` may run once per step, so on micro-steps a norm and its threshold are converted instead."""
    is_clip = program.callee_name(visit.node) in catalogue.NORM_CLIPS
    read = visit.node if is_clip else site
    limit = argument(read, 1, "max_norm") if is_clip and isinstance(read, ast.Call) else None
    if not isinstance(read, ast.Call) or not (limit or _only_measures_norm(program, read)):
        raise CannotFix(
            f"gradients are used at {place(visit.node)} while more may be added, and GradScaler can "
            "unscale only once per step; move that code next to the step"
        )
    if read is not site and _decides(program, read):
        raise CannotFix(f"the norm from {place(read)} may decide to skip the step; check it next to the step")
    scale = f"{scaler_at(variable_holding(program, read, owned.intersection), read)}.get_scale()"
    operations: list[Operation] = [Replace(limit, f"{operand(limit)} * {scale}")] if limit else []
    if not isinstance(parent(read), ast.Expr):
        is_whole = isinstance(parent(read), ast.Assign | ast.AnnAssign | ast.Return) or call_taking(read)
        operations.append(Surround(read, "" if is_whole else "(", f" / {scale}" + ("" if is_whole else ")")))
    return operations


def _only_measures_norm(program: Program, call: ast.Call) -> bool:
    """A helper such as `get_grad_norm`, whose result grows in step with the gradients."""
    functions = program.calls.functions_run_by(call)
    is_used = not isinstance(parent(call), ast.Expr)
    return is_used and program.calls.is_seen_into(call) and all(map(only_measures, functions))
