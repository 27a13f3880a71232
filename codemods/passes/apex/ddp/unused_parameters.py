"""Whether torch's DDP needs `find_unused_parameters=True` for a module, and whether that would work."""

import ast
import re
from collections.abc import Collection, Iterator

from codemods.findings import CannotFix, place
from codemods.passes.apex.ddp.forward_results import opaque_results, uses_every_part
from codemods.passes.apex.ddp.freezing import is_partly_frozen_later
from codemods.passes.apex.ddp.spare_layers import FETCH_LAYERS, has_spare_layers
from codemods.passes.apex.ddp.wrapped import WrappedModule, stored_value
from codemods.passes.apex.layers import calls_up_to, is_own_store, methods_in, methods_run_for
from codemods.queries import (
    Condition,
    Program,
    ancestors,
    argument,
    attribute_on,
    attributes_named,
    backward_slice,
    cached,
    calls_in,
    conditions_of,
    executed,
    file_of,
    flow_from,
    is_in_constructor,
    is_load,
    known_at,
    last_name,
    nodes_in,
    same_code,
    scope_of,
    statement_of,
)
from codemods.training.catalogue import names
from codemods.training.roles import is_backward

_CHECKPOINTS = ("checkpoint", "checkpoint_sequential")
_SWITCH = "gradient_checkpointing"
LEAVE_THE_GRAPH = names("item detach data no_grad shape size device dtype")


def may_leave_parameters_unused(module: WrappedModule) -> bool:
    """Whether there is a sign that some parameters get no gradient in a step."""
    signs = (is_partly_frozen_later, _may_skip_a_layer, _is_searched_elsewhere, _has_spare_layers)
    return any(sign(module) for sign in signs)


def _has_spare_layers(module: WrappedModule) -> bool:
    return has_spare_layers(module) and not any(_parts_used_outside(module))


def _is_searched_elsewhere(module: WrappedModule) -> bool:
    """Whether the function also wraps it in torch's DDP, and has that look for unused parameters."""
    for call in calls_in(scope_of(module.call)):
        flag, given = argument(call, None, "find_unused_parameters"), argument(call, 0, "module")
        if flag and given and same_code(given, module.given):
            if getattr(module.program.values.constant(flag), "value", None) is True:
                return True
    return False


def is_search_needless_and_harmful(module: WrappedModule) -> bool:
    """Whether the search for unused parameters would fail, and there surely are none."""
    program, outside = module.program, _read_only_for_losses(module)
    if not (outside or opaque_results(program, module.classes)):
        return False
    for read in outside:
        is_bare_parameter = all(last_name(made) == "Parameter" for made in module.calls_making(read.attr))
        if not is_bare_parameter or not _is_read_in_each_step(program, read):
            return False
    besides = {read.attr for read in outside}
    return all(uses_every_part(program, cls, besides) for cls in module.classes)


def check_search_works(module: WrappedModule) -> None:
    """Refuses where `find_unused_parameters` would raise.

    It goes by the graph of the result, and raises if a parameter outside that graph gets a gradient.
    """
    files = module.files_mentioning("utils.checkpoint", "import checkpoint", "_checkpointing", ".backward(")
    for call in (call for file in files for call in file.nodes(ast.Call)):
        if _is_reentrant_checkpoint(module.program, call):
            raise CannotFix(
                f"`find_unused_parameters` would fail on the reentrant checkpoint at {place(call)}; "
                "use torch's `checkpoint` with `use_reentrant=False` first"
            )
    for result in opaque_results(module.program, module.classes):
        raise CannotFix(
            f"`find_unused_parameters` would find no tensors in the result at {place(result)}; "
            "return them from `forward` in a tuple or a dict first"
        )
    for part in _parts_used_outside(module):
        raise CannotFix(
            f"`find_unused_parameters` would fail on the use of `{part.attr}` at {place(part)}; "
            "move that into `forward` first"
        )


def _may_skip_a_layer(module: WrappedModule) -> bool:
    """Whether some forward pass may leave out a layer that the constructor always makes."""
    methods = methods_in(module.classes)
    run = [node for m in methods if m.name == "forward" for node in module.program.calls.all_run_by(m)]
    if not run or FETCH_LAYERS & set(map(last_name, run)):
        return False
    for store in (n for m in methods if m.name == "__init__" for n in executed(m) if is_own_store(n)):
        if not module.has_weights(stored_value(store)) or conditions_of(store):
            continue
        name = last_name(store)
        reads = [node for node in run if isinstance(node, ast.Attribute) and node.attr == name]
        # What the constructor reads may be part of another layer, or share its weights.
        built_on = (node for node in executed(scope_of(store)) if last_name(node) == name and is_load(node))
        is_part = any(isinstance(statement_of(node), ast.Assign) for node in built_on)
        if not is_part and _may_all_be_skipped(reads):
            if name not in map(last_name, _parts_used_outside(module)):
                return True
    return False


def _may_all_be_skipped(reads: Collection[ast.AST]) -> bool:
    branches = {condition for read in reads for condition in conditions_of(read)[:1]}
    if any(Condition(branch.test, not branch.holds) in branches for branch in branches):
        return False
    return all(conditions_of(r) or any(isinstance(a, ast.IfExp) for a in ancestors(r)) for r in reads)


def _parts_used_outside(module: WrappedModule) -> Iterator[ast.Attribute]:
    """Each read such as `model.module.head` that the training code computes with."""
    for use in flow_from(module.program, module.call).found:
        part = attribute_on(use)
        if part and last_name(use) == "module" and _is_beside_backward(use):
            is_computed_with = last_name(attribute_on(part)) in ("", "weight", "exp", "forward")
            if is_computed_with and any(map(module.has_weights, module.values_of(part.attr))):
                yield part
    yield from _read_only_for_losses(module)


@cached
def _read_only_for_losses(module: WrappedModule) -> list[ast.Attribute]:
    """The reads of parts that a loss is computed with, and that `forward` may not use."""
    program = module.program
    forwards = methods_run_for(program, module.classes, "forward")
    run = {node for forward in forwards for node in program.calls.all_run_by(forward)}
    if not run:
        return []
    inside = {node.attr for node in run if isinstance(node, ast.Attribute) and not conditions_of(node)}
    uses = flow_from(program, module.call).found
    backwards = filter(is_backward, nodes_in([*module.files, *map(file_of, uses)], ast.Call))
    return [
        read
        for read in backward_slice(
            program, *backwards, opaque=lambda node: last_name(node) in LEAVE_THE_GRAPH
        )
        if isinstance(read, ast.Attribute)
        and is_load(read)
        and read not in run
        and read.attr not in inside
        and not is_in_constructor(read)
        and any(map(module.has_weights, module.calls_making(read.attr)))
        and (read.value in uses or module.may_be(read.value))
    ]


def _is_beside_backward(node: ast.AST) -> bool:
    return any(map(is_backward, calls_in(scope_of(node))))


def _is_read_in_each_step(program: Program, read: ast.AST) -> bool:
    """Whether it is under no condition, nor are the calls that lead to it from the training step."""
    return not any(
        known_at(site) or any(isinstance(above, ast.IfExp | ast.BoolOp) for above in ancestors(site))
        for site in calls_up_to(program, read, _is_beside_backward)
    )


def _is_reentrant_checkpoint(program: Program, call: ast.Call) -> bool:
    """Whether the call makes a backward pass run within the main one."""
    if is_backward(call):
        return getattr(scope_of(call), "name", "") == "backward" and any(
            "Function" in map(last_name, getattr(above, "bases", ())) for above in ancestors(call)
        )
    name = program.callee_name(call)
    if name.startswith("torch.utils.checkpoint") and name.endswith(_CHECKPOINTS):
        if any(term.holds and _is_never_switched_on(program, term.test) for term in known_at(call)):
            return False
        flag = argument(call, None, "use_reentrant")
        return not flag or getattr(program.values.constant(flag), "value", None) is not False
    is_switched_on = last_name(call) in ("gradient_checkpointing_enable", "set_grad_checkpointing")
    return is_switched_on and "use_reentrant" not in ast.unparse(call)


def _is_never_switched_on(program: Program, test: ast.expr) -> bool:
    """Whether it is the flag of a model in the style of transformers, and nothing asks for checkpointing."""
    snapshot = program.snapshot
    if last_name(test) != _SWITCH or snapshot.surroundings.has_match(re.compile(_SWITCH.encode())):
        return False
    spellings = (f"{_SWITCH}_enable", f"._set_{_SWITCH}(", f"--{_SWITCH}", f'"{_SWITCH}"', f"'{_SWITCH}'")
    files = snapshot.files_mentioning(_SWITCH)
    if snapshot.has_text(*spellings) or any(
        keyword.arg == _SWITCH for keyword in nodes_in(files, ast.keyword)
    ):
        return False
    stores = [store for store in attributes_named(files, _SWITCH) if not is_load(store)]
    # Only `gradient_checkpointing_enable` calls this setter.
    others = [store for store in stores if getattr(scope_of(store), "name", "") != f"_set_{_SWITCH}"]
    values = [getattr(stored_value(store), "value", None) for store in others]
    return isinstance(test, ast.Attribute) and bool(values) and all(value is False for value in values)
