"""Whether `find_unused_parameters=True` can be given on suspicion, as it then only costs a little time.

It raises if a parameter gets a gradient that the last forward pass does not account for.
"""

import ast

from codemods.findings import CannotFix
from codemods.passes.apex.ddp.forward_results import CHOICES
from codemods.passes.apex.ddp.unused_parameters import LEAVE_THE_GRAPH, check_search_works
from codemods.passes.apex.ddp.wrapped import WrappedModule
from codemods.passes.apex.layers import methods_run_for
from codemods.queries import (
    Comprehension,
    Loop,
    Program,
    ancestors,
    attribute_on,
    backward_slice,
    call_of,
    class_of_self,
    file_of,
    flow_from,
    in_opposite_branches,
    last_name,
    nodes_in,
    scope_of,
)
from codemods.training.autograd.modes import no_grad_around
from codemods.training.models.usage import PART_METHODS
from codemods.training.roles import is_backward

_CHECKPOINTING = ("utils.checkpoint", "utils import checkpoint", "_checkpointing", "autograd.backward(")


def is_search_harmless(module: WrappedModule) -> bool:
    """Whether each loss gets at the parameters only through forward passes that all use the same ones."""
    program = module.program
    # A model that is built by name may come from any file.
    if program.snapshot.has_text(*_CHECKPOINTING):
        return False
    try:
        check_search_works(module)
    except CannotFix:
        return False
    uses = {*flow_from(program, module.call).found}
    uses.update(
        u for made in module.instances if isinstance(made, ast.AST) for u in flow_from(program, made).found
    )
    uses = {use for use in uses if class_of_self(use) not in module.classes}
    runs = {call for call in map(call_of, uses) if call and not no_grad_around(program, call)}
    for backward in filter(
        is_backward, nodes_in(dict.fromkeys([*module.files, *map(file_of, uses)]), ast.Call)
    ):
        sources = backward_slice(
            program, backward, opaque=lambda n: n in uses or last_name(n) in LEAVE_THE_GRAPH
        )
        if any(node in uses and _gives_weights(module, attribute_on(node)) for node in sources):
            return False
        if _are_several(program, [node for node in sources if node in runs], backward) and _may_vary(module):
            return False
    return True


def _gives_weights(module: WrappedModule, member: ast.Attribute | None) -> bool:
    """Whether this member of the module may be a layer or a method, as against a setting."""
    if member is None or member.attr in ("module", "forward", "training", "config"):
        return False
    values = module.values_of(member.attr)
    if member.attr in PART_METHODS or call_of(member) or not module.classes:
        return True
    return any(isinstance(node, ast.Call) for value in values for node in ast.walk(value))


def _are_several(program: Program, runs: list[ast.AST], backward: ast.Call) -> bool:
    """Whether more than one of these forward passes may run for one backward pass."""
    loops = (above for run in runs for above in ancestors(run) if isinstance(above, Loop | Comprehension))
    return any(not program.calls.reaches(loop, backward) for loop in loops) or any(
        scope_of(one) is scope_of(other) and not in_opposite_branches(one, other)
        for i, one in enumerate(runs)
        for other in runs[:i]
    )


def _may_vary(module: WrappedModule) -> bool:
    """Whether one forward pass may use other layers than the next."""
    program = module.program
    forwards = methods_run_for(program, module.classes, "forward")
    return not forwards or any(
        isinstance(node, CHOICES)
        or last_name(node) == "getattr"
        or (isinstance(node, ast.Subscript) and class_of_self(getattr(node.value, "value", None)))
        for forward in forwards
        for node in program.calls.all_run_by(forward)
    )
