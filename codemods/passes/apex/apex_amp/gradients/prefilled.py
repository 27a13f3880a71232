"""Refuses values that are put into `.grad` ahead of a backward pass.

apex added the unscaled gradients to them. GradScaler would divide the whole sum by the scale.
"""

import ast
from functools import partial

from codemods.findings import CannotFix, place
from codemods.passes.apex.apex_amp.gradients.flow import Gradients, call_chain
from codemods.passes.apex.apex_amp.gradients.writes import GradientWrites
from codemods.passes.apex.apex_amp.groups import Group
from codemods.queries import (
    Imported,
    Program,
    Visit,
    computes_a_result,
    enclosing_loops,
    file_of,
    hooks_leading_to,
    hooks_run_by,
    last_name,
    position,
    statement_in,
    statement_of,
)
from codemods.training.catalogue import names
from codemods.training.scalers.timeline import Events

_ONLY_SHRINK = names("mul_ div_ clamp_ clip_ nan_to_num_ masked_fill_ _foreach_mul_ _foreach_div_")


def check_nothing_is_prefilled(program: Program, group: Group, gradients: Gradients) -> None:
    """Raises CannotFix if something that is written into a gradient may last until a backward pass."""
    loops = {loop for call in gradients.backwards for loop in enclosing_loops(call)}
    run = (function for loop in loops for function in program.calls.functions_run_by(loop))
    files = group.files.union(map(file_of, (*run, *gradients.backwards)))
    writes = GradientWrites(program, Imported(program, files))
    # What an optimizer does to the gradients is part of its step.
    fills = writes.of_values.difference(*map(program.calls.all_run_by, gradients.steps))
    if not fills:
        return
    hooks = hooks_leading_to(program, sorted(filter(_adds, fills), key=position))

    def may_fill(node: ast.AST) -> bool:
        if not hooks or not isinstance(node, ast.Call) or node in fills or program.calls.is_seen_into(node):
            return node in fills
        return any(hooks_run_by(program, node, lambda: hooks, by_signature=not computes_a_result(node)))

    # Those that follow a backward pass are judged as reads, but a helper may be called in both places.
    judged = [statement_of(v.node) for backward in gradients.backwards.values() for v, _ in backward.reads]
    visits = [
        Visit(fill, ())
        for fill in sorted(fills, key=position)
        if not any(program.calls.reaches(block, fill) for block in gradients.blocks)
        and not statement_in(judged, writes.gradient_of[fill])
    ]
    for start in (*group.initializers, *gradients.steps):
        visits += gradients.visits_after(start, [may_fill], until=gradients.backwards, again=True)
    lasts = partial(_reaches_a_backward, gradients, writes)
    for visit in visits:
        is_indirect = bool(visit.stack) or visit.node not in fills
        chain = call_chain(visit)
        # No way leads back to the callers of such a file's functions.
        is_remote = any(program.index.is_remote(file_of(node).path) for node in chain)
        if (is_remote or lasts(visit.node, again=is_indirect)) and lasts(chain[0], again=True):
            raise CannotFix(
                f"what is written into the gradients at {place(visit.node)} is still there at the next "
                "backward pass, and GradScaler would divide it by the scale; add it just before the step"
            )


def _adds(write: ast.AST) -> bool:
    return last_name(write) not in _ONLY_SHRINK and not isinstance(
        getattr(write, "op", None), ast.Mult | ast.Div
    )


def _reaches_a_backward(gradients: Gradients, writes: GradientWrites, start: ast.AST, *, again: bool) -> bool:
    """Whether a backward pass can follow `start` before its gradients are stepped or cleared."""
    for call, backward in gradients.backwards.items():
        own = gradients.held(*backward.optimizers)
        ends: Events = [gradients.step_of(own), gradients.clearing_of(own), *writes.clearing_loops]
        if gradients.nodes_after(start, [call], until=ends, again=again):
            return True
    return False
