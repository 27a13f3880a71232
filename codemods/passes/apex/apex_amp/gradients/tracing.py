"""Follows gradients from each backward pass to the step that uses them.

apex unscales after every backward; GradScaler does so once per step. The plan treats every backward,
gradient read and step of the optimizers alike, whatever flags they stand under. A disabled scaler
makes all of them plain again, so the flags never have to agree with one another.
"""

import ast
import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache, partial
from typing import TypeGuard

from codemods.findings import CannotFix, place
from codemods.passes.apex.apex_amp.backwards import Backward
from codemods.passes.apex.apex_amp.gradients.flow import Gradients, call_chain, is_another_backends
from codemods.passes.apex.apex_amp.gradients.opaque_calls import (
    batch_loops,
    check_wrappers,
    check_yield,
    may_read_unseen,
)
from codemods.passes.apex.apex_amp.gradients.ranks import is_synchronizing
from codemods.passes.apex.layers import calls_up_to
from codemods.passes.apex.uses import apex_files
from codemods.queries import (
    Imported,
    Origin,
    Program,
    SourceFile,
    Test,
    argument,
    arguments,
    call_of,
    contains,
    dotted,
    enclosing_loops,
    file_of,
    is_main_guard,
    last_name,
    position,
    receiver,
    remembered,
    scope_of,
)
from codemods.training.models.usage import PARAMETER_METHODS
from codemods.training.roles import is_backward, is_optimizer, objects_of, scheduler_kind
from codemods.training.scalers.calls import is_zeroing
from codemods.training.scalers.gradient_reads import is_gradient_read, is_torch_backward, reads_input_gradient
from codemods.training.scalers.scale_degree import is_scale_blind
from codemods.training.scalers.timeline import Events, Timeline


def trace_gradients(program: Program, optimizers: set[Origin], backwards: list[Backward]) -> Gradients:
    """Finds the reads and steps after these backward passes, and all other passes that feed those steps."""
    gradients = Gradients(program, optimizers, (o for backward in backwards for o in backward.optimizers))
    while backwards:
        gradients.backwards.update((backward.call, backward) for backward in backwards)
        for backward in backwards:
            for optimizer in backward.optimizers:
                _follow(program, gradients, backward, optimizer)
        backwards = list(_other_backwards(program, gradients))
    if not gradients.steps:
        raise CannotFix("no `step()` of this optimizer can be traced; call it directly")
    return gradients


def _follow(program: Program, gradients: Gradients, backward: Backward, optimizer: ast.expr) -> None:
    """Records the reads and the steps of the optimizer's gradients that come after the backward pass."""
    owned = gradients.held(optimizer)

    @cache  # the walk meets a node once for each way of getting there
    def may_read(node: ast.AST) -> bool:
        if is_synchronizing(gradients, node, "synchronize", "skip_synchronize"):
            return False
        return is_gradient_read(program, node) or (
            not gradients.stepped(node) and may_read_unseen(program, node, gradients.owners)
        )

    ends = [gradients.step_of(owned), gradients.zeroing_of(owned)]
    seen: Events = [_is_named_step, _yields, partial(is_gradient_read, program)]
    visits = gradients.visits_after(backward.call, seen, until=ends)
    is_over = _end_of_training(gradients, backward, [v.node for v in visits if gradients.stepped(v.node)])
    unseen = gradients.visits_after(backward.call, [may_read], until=[*ends, is_over])
    visits = list(dict.fromkeys([*visits, *unseen]))
    for visit in visits:
        node = visit.node
        if _is_named_step(node) and not gradients.stepped(node):
            _check_is_no_hidden_step(program, gradients, node)
        if _yields(node) and not visit.stack:
            check_yield(program, node, gradients.owners)
        # Inside a block, apex too showed the gradients scaled.
        is_inside = any(contains(block, site) for block in gradients.blocks for site in call_chain(visit))
        if not is_inside and may_read(node) and not _reads_only_others(gradients, node, owned):
            backward.reads.append((visit, optimizer))
    steps = [v.node for v in visits if _is_named_step(v.node) and gradients.stepped(v.node) & owned]
    if not steps and (backward.reads or not _input_reads(program, backward.call)):
        raise CannotFix(
            f"no `step()` can be traced after the backward pass at {place(backward.call)}; "
            "call the optimizer's `step()` directly"
        )
    check_wrappers(program, backward.call, steps)
    for step in steps:
        if subject := receiver(step, "step"):  # a TPU step stays as it is
            backward.steps.append(step)
            gradients.steps[step] = subject


def _end_of_training(gradients: Gradients, backward: Backward, steps: list[ast.AST]) -> Test:
    """The test for a call, in a caller of the training loop, after which none of the steps can run."""
    program = gradients.program
    loops = list(filter(None, batch_loops(program, backward.call)))
    sites = (site for loop in loops for site in calls_up_to(program, loop, lambda _site: False))
    callers = set(map(scope_of, sites)) - set(map(scope_of, loops))

    @cache
    def is_over(node: ast.AST) -> bool:
        if not isinstance(node, ast.Call) or scope_of(node) not in callers:
            return False
        is_run = any(program.calls.reaches(node, step) for step in steps)
        return not is_run and not gradients.nodes_after(node, steps, until=steps)

    return is_over


def _is_named_step(node: ast.AST) -> TypeGuard[ast.Call]:
    return isinstance(node, ast.Call) and "step" in last_name(node)


def _yields(node: ast.AST) -> bool:
    return isinstance(node, ast.stmt) and isinstance(getattr(node, "value", None), ast.Yield | ast.YieldFrom)


def _check_is_no_hidden_step(program: Program, gradients: Gradients, call: ast.Call) -> None:
    """Raises CannotFix if unknown code that is no scheduler has the optimizer, and may step it."""
    made = objects_of(program.values, [receiver(call, last_name(call))])
    wrappers = [o for o in made if isinstance(o, ast.Call) and not scheduler_kind(program, o)]
    is_given = any(gradients.held(*arguments(other)) for other in (call, *wrappers))
    is_schedule = any(
        re.search("(?i)sched|warmup|LR$", name)
        for name in (dotted(call.func) or "", *map(last_name, wrappers))
    )
    if is_given and not is_schedule and not program.calls.is_seen_into(call):
        raise CannotFix(f"the call at {place(call)} may step the optimizer out of sight of the scaler")


def _reads_only_others(gradients: Gradients, read: ast.AST, owned: set[Origin]) -> bool:
    """Whether the read is a call that is surely given only the parameters of the group's other optimizers."""
    given = arguments(read) if isinstance(read, ast.Call) else []
    owners = objects_of(gradients.program.values, map(_parameters_owner, given))
    with_models = gradients.with_models
    return bool(owners) and owners <= with_models(gradients.optimizers - owned) - with_models(owned)


def _parameters_owner(parameters: ast.expr) -> ast.expr | None:
    """The model in `model.parameters()`, or the optimizer in `master_params(optimizer)`."""
    if isinstance(parameters, ast.Call) and last_name(parameters) == "master_params":
        return argument(parameters, 0, "optimizer")
    return receiver(parameters, *PARAMETER_METHODS)


def _input_reads(program: Program, backward: ast.Call) -> list[ast.AST]:
    """The reads of an input's gradient, as against a parameter's, up to the next backward pass."""
    return Timeline(program).nodes_after(
        backward, [partial(reads_input_gradient, program)], until=[is_backward]
    )


def _other_backwards(program: Program, gradients: Gradients) -> Iterator[Backward]:
    """Plain backward passes whose gradients reach one of the steps: they have to be scaled too."""
    steps, is_step = gradients.steps, partial(_steps_an_optimizer, program, gradients.optimizers)
    by_file = [_backwards_by_step(program, file) for file in set(map(file_of, gradients.calls))]
    calls = {call for by_step in by_file for step in (*steps, None) for call in by_step.get(step, ())}
    loops = {loop for call in gradients.calls for loop in enclosing_loops(call)}
    loops.update(loop for step in steps for loop in batch_loops(program, step) if loop)
    run = (node for loop in loops for node in program.calls.all_run_by(loop))
    calls.update(node for node in run if isinstance(node, ast.Call) and is_torch_backward(program, node))
    for call in sorted(calls.difference(gradients.backwards), key=position):
        reached = _next_steps(program, call, is_step, gradients.optimizers)
        fed = [steps[step] for step in reached if isinstance(step, ast.Call) and step in steps]
        if not fed or _is_script_without_apex(program, file_of(call)):
            continue
        if "Function" in map(last_name, getattr(scope_of(scope_of(call)), "bases", ())):
            continue
        if not all(map(gradients.stepped, reached)):
            raise CannotFix(
                f"the backward pass at {place(call)} also feeds an optimizer that apex did not manage"
            )
        backward = Backward(call, list({frozenset(gradients.held(node)): node for node in fed}.values()))
        if call.args or receiver(backward.tensor, "scale"):
            if is_another_backends(gradients, call):
                continue
            raise CannotFix(f"another kind of backward pass, at {place(call)}, leads to the same step")
        reads = _input_reads(program, call)
        for read in reads:
            if not is_scale_blind(read, reads):
                raise CannotFix(
                    f"the backward pass at {place(call)} has to be scaled too, which would change the "
                    f"gradient read at {place(read)}; get that one from `torch.autograd.grad`"
                )
        yield backward


def _is_script_without_apex(program: Program, file: SourceFile) -> bool:
    """Whether the file runs by itself and never meets apex, so that any scaler that it gets is disabled."""
    modules, apex = program.modules, apex_files(program)
    is_script = any(is_main_guard(statement.test) for statement in file.nodes(ast.If))
    is_apart = file not in Imported(program, apex) and not Imported(program, [file]).has_any(apex)
    return is_script and is_apart and not modules.is_package(file.path.parent)


@remembered
def _backwards_by_step(program: Program, file: SourceFile) -> dict[ast.AST | None, list[ast.Call]]:
    """The file's backward passes by the steps that may come next; under None if that cannot be told."""
    found: dict[ast.AST | None, list[ast.Call]] = {}
    for call in map(call_of, file.attributes.get("backward", ())):
        if call and not program.calls.is_seen_into(call):
            try:
                steps: Sequence[ast.AST | None] = _next_steps(
                    program, call, lambda node: receiver(node, "step")
                )
            except CannotFix:
                steps = [None]
            for step in steps:
                found.setdefault(step, []).append(call)
    return found


def _next_steps(
    program: Program, backward: ast.Call, wanted: Test, known: Collection[Origin] = ()
) -> list[ast.AST]:
    """The wanted calls after the backward pass, up to an optimizer's step or any `zero_grad`."""
    ends: Events = [partial(_steps_an_optimizer, program, known), is_zeroing]
    return Timeline(program).nodes_after(backward, [wanted], until=ends)


def _steps_an_optimizer(program: Program, known: Collection[Origin], node: ast.AST) -> bool:
    return any(
        o in known or is_optimizer(program, o) for o in objects_of(program.values, [receiver(node, "step")])
    )
