"""Whether `find_unused_parameters=True` can be given on suspicion, as it then only costs a little time.

With it, torch's DDP raises if a parameter gets a gradient other than through the last forward pass's result.
It also hands out copies of that result's tensors, which all hang on one node of the graph.
"""

import ast
import re
from collections.abc import Collection

from codemods.findings import CannotFix
from codemods.passes.apex.ddp.unused_parameters import LEAVE_THE_GRAPH, check_search_works
from codemods.passes.apex.ddp.wrapped import WrappedModule, origins_of_all, stored_value
from codemods.passes.apex.layers import is_own_store, methods_run_for, with_parts
from codemods.queries import (
    Comprehension,
    Origin,
    Program,
    ancestors,
    argument,
    arguments,
    attribute_on,
    backward_slice,
    call_of,
    class_of_self,
    code_of,
    file_of,
    flow_from,
    is_in_constructor,
    is_load,
    last_name,
    nodes_after,
    nodes_in,
    receiver,
    root_of,
)
from codemods.training.autograd.modes import no_grad_around
from codemods.training.catalogue import names
from codemods.training.models.usage import is_layer
from codemods.training.roles import is_backward, objects_of, takes_gradient

# With the options by which transformers, timm, torchvision, mmcv, MONAI and fairscale switch it on.
_CHECKPOINTING = (
    *names("utils.checkpoint _checkpointing use_checkpoint with_cp memory_efficient reversible="),
    *names("checkpoint_wrapper checkpoint_activations activation_checkpoint autograd.backward("),
    "utils import checkpoint",
)
_IN_SETTINGS = re.compile("|".join(map(re.escape, _CHECKPOINTING)).encode())
_TAPS = names("register_forward_hook register_hook retain_grad")
_SETTINGS = names("module training config")
_OF_A_DISTRIBUTION = names("log_prob rsample entropy")
_PLAIN_FIELD = re.compile(r"loss|logits|hidden_state|pooler_output|^T$")


def is_search_harmless(module: WrappedModule) -> bool:
    """Whether training is in sight, and each loss gets at the parameters only through one forward pass."""
    program = module.program
    # A model that is built by name may come from any file.
    if program.snapshot.has_text(*_CHECKPOINTING) or program.snapshot.surroundings.has_match(_IN_SETTINGS):
        return False
    starts = [module.call, *(made for made in module.instances if isinstance(made, ast.AST))]
    flows = [flow_from(program, start) for start in starts]
    if any(flow.gaps for flow in flows):
        return False
    uses = {use for flow in flows for use in flow.found if class_of_self(use) not in module.classes}
    passes = {call for call in map(_forward_pass, uses) if call}
    calls = list(nodes_in(dict.fromkeys([*module.files, *map(file_of, uses)]), ast.Call))
    if any(last_name(call) in _TAPS or takes_gradient(program, call) for call in calls):
        return False
    slices = {b: _loss_sources(program, b, {*uses, *passes}) for b in calls if is_backward(b)}
    runs = {call for call in passes if not no_grad_around(program, call)}
    backwards = {backward for backward, sources in slices.items() if sources & runs}
    sources = set[ast.AST]().union(*slices.values())
    if not backwards or _has_side_route(module, uses, sources):
        return False
    if any(_may_hide_tensors(program, run) for run in sources & runs):
        return False
    try:
        check_search_works(module)
        return _take_turns(program, runs, sources & runs, backwards)
    except CannotFix:
        return False


def _forward_pass(use: ast.AST) -> ast.Call | None:
    member = attribute_on(use)
    return call_of(member if last_name(member) == "forward" else use)


def _loss_sources(program: Program, backward: ast.Call, ends: Collection[ast.AST]) -> set[ast.AST]:
    """What the backward pass's loss gets its graph from, as far back as the `ends`."""

    def is_end(node: ast.AST) -> bool:
        is_without_graph = isinstance(node, ast.Call) and no_grad_around(program, node) is not None
        return node in ends or last_name(node) in LEAVE_THE_GRAPH or is_without_graph

    blocks = (above for above in ancestors(backward) if isinstance(above, ast.With))
    entered = (item.context_expr for block in blocks for item in block.items)
    scalings = (call for call in entered if isinstance(call, ast.Call) and last_name(call) == "scale_loss")
    losses = filter(None, (argument(call, 0, "loss") for call in scalings))
    return set(backward_slice(program, backward, *losses, opaque=is_end))


def _take_turns(
    program: Program, runs: Collection[ast.AST], trained: Collection[ast.AST], backwards: Collection[ast.AST]
) -> bool:
    """Whether each of the `trained` forward passes is the last before its backward pass, and has only one."""
    if any(isinstance(above, Comprehension | ast.Lambda) for run in trained for above in ancestors(run)):
        return False
    return not any(
        nodes_after(program, start, wanted=same.__contains__, until=other.__contains__)
        for starts, same, other in ((trained, runs, backwards), (backwards, backwards, runs))
        for start in starts
    )


def _has_side_route(module: WrappedModule, uses: set[ast.expr], sources: set[ast.AST]) -> bool:
    """Whether a loss may be computed from the module's parts, or from what `forward` leaves behind."""
    program = module.program
    if not all(_is_setting(module, attribute_on(use)) for use in uses & sources):
        return True
    members = filter(None, map(attribute_on, uses))
    attached = filter(None, (stored_value(member) for member in members if not is_load(member)))
    wholes = set(map(root_of, program.values.objects(module.given)))
    held = with_parts(program, [*wholes, *objects_of(program.values, attached)])
    parts = {part for part in held - wholes if is_layer(program, part)}
    given = (value for call in map(_forward_pass, uses) if call for value in arguments(call))
    to_fill = {
        o for o in origins_of_all(program, given) if isinstance(o, ast.expr) and code_of(o) in ("{}", "[]")
    }
    return not sources.isdisjoint(parts | to_fill | _left_behind(program, held))


def _is_setting(module: WrappedModule, member: ast.Attribute | None) -> bool:
    """Whether this member of the module surely is no layer, method or result of one."""
    if member is None or member.attr in _SETTINGS:
        return member is not None
    values = module.values_of(member.attr)
    is_fixed = bool(values) and all(map(is_in_constructor, values))
    return is_fixed and not any(isinstance(node, ast.Call) for value in values for node in ast.walk(value))


def _left_behind(program: Program, layers: Collection[Origin]) -> set[Origin]:
    """The attributes that the layers' `forward` assigns, and the containers from elsewhere that it fills."""
    classes = {cls for layer in layers for cls in program.classes.instance_lineage(layer)}
    run = {n for f in methods_run_for(program, classes, "forward") for n in program.calls.all_run_by(f)}
    filled = [n.value for n in run if isinstance(n, ast.Subscript) and not is_load(n)]
    filled += filter(None, (receiver(node, "append", "extend", "update") for node in run))
    return {*filter(is_own_store, run), *(o for o in origins_of_all(program, filled) if o not in run)}


def _may_hide_tensors(program: Program, run: ast.AST) -> bool:
    """Whether the result is used like an object in which DDP would find no tensors."""
    members = filter(None, map(attribute_on, flow_from(program, run).found))
    return any(
        member.attr in _OF_A_DISTRIBUTION
        or not (call_of(member) or member.attr in LEAVE_THE_GRAPH or _PLAIN_FIELD.search(member.attr))
        for member in members
    )
