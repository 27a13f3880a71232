"""A reentrant checkpoint is given no input that requires grad.

Symptom
    `UserWarning: None of the inputs have requires_grad=True`, then `RuntimeError: element 0 of tensors does
    not require grad`. If later layers train, only the warning shows, and the checkpointed ones never learn.

Cause
    The reentrant variant joins the graph through its inputs alone, not through the weights that it uses.
    Raw data and the output of a frozen layer do not require grad.

Example
    ```diff
     from torch.utils.checkpoint import checkpoint

     for images, labels in loader:
    -    features = checkpoint(encoder, images, use_reentrant=True)
    +    features = checkpoint(encoder, images, use_reentrant=False)
         criterion(head(features), labels).backward()
    ```

Withheld
    If the option comes from a variable, which other checkpoints may share. Nothing is reported unless every
    input is traced to data, a constant or a frozen layer. There is no fix if a forward hook or
    `enable_input_require_grads` may make the input require grad.

Reference
    https://pytorch.org/docs/stable/checkpoint.html
"""

import ast
from collections.abc import Iterator
from functools import partial

from codemods.api import Pass
from codemods.findings import CannotFix, Finding, Fix, Grade, Promise, place
from codemods.operations import EditArguments, Replace
from codemods.queries import (
    Function,
    Origin,
    Program,
    ancestors,
    argument,
    assigned_in,
    call_of,
    calls_in,
    class_of_self,
    code_of,
    constant_value,
    contains,
    enclosing_loops,
    file_of,
    has_unpacking,
    is_none,
    is_pure,
    is_unresolved,
    last_name,
    read_in,
    reads_named,
    returned_values,
    same_code,
)
from codemods.training.autograd.flags import flags_in, is_unconditional, module_frozen_by, module_set_by
from codemods.training.autograd.losses import NO_GRAPH_ERROR
from codemods.training.autograd.modes import no_grad_around
from codemods.training.autograd.traces import DATA, Reach
from codemods.training.autograd.tracing import Tracer
from codemods.training.catalogue import names
from codemods.training.models.usage import prefixes_of
from codemods.training.roles import objects_of

NAME = "reentrant-checkpoint-without-grad"
_FIRST_INPUT = {"torch.utils.checkpoint.checkpoint": 1, "torch.utils.checkpoint.checkpoint_sequential": 2}
_REGISTERS = names(
    "register_forward_hook register_forward_pre_hook"
    " register_module_forward_hook register_module_forward_pre_hook"
)
_ENABLERS = names(
    "enable_input_require_grads prepare_model_for_kbit_training prepare_model_for_int8_training"
)
_RETURNS_NOTHING = names("append extend update print __setitem__ setattr")
_MESSAGE = "No input of this reentrant checkpoint requires grad, so the layers in it get no gradient."


def _subjects(program: Program) -> list[ast.Call]:
    reads = program.reads_of(_FIRST_INPUT, ("utils.checkpoint", "utils import checkpoint"))
    return [call for read in reads if (call := call_of(read))]


def _inspect(program: Program, call: ast.Call) -> Iterator[Finding]:
    option = argument(call, None, "use_reentrant")
    is_reentrant = option is None or constant_value(program, option) is True
    inputs = call.args[_FIRST_INPUT.get(program.callee_name(call), len(call.args)) :]
    if not is_reentrant or not inputs or has_unpacking(call) or no_grad_around(program, call):
        return
    is_frozen = partial(_is_frozen, program)
    tracer = Tracer(program, is_frozen=is_frozen)
    # In a loop over layers, each is given what the last one returned: no more than the first was given.
    for earlier in (call, *_alternatives(call)):
        tracer.assume(earlier, DATA)
    if all(tracer.of(given).reach is Reach.NONE for given in inputs) and not is_frozen(call.args[0]):
        yield Finding.planned(NAME, call, _MESSAGE, lambda: _fix(program, call, option))


def _alternatives(call: ast.Call) -> list[ast.Call]:
    """The calls in the other branch of a test that comes out alike all through the innermost loop."""
    loops = enclosing_loops(call)
    found = []
    for branch in ancestors(call) if loops else ():
        if branch is loops[0]:
            break
        if isinstance(branch, ast.If | ast.IfExp) and read_in(branch.test).isdisjoint(assigned_in(loops[0])):
            if is_pure(branch.test):
                body = branch.body if isinstance(branch.body, list) else [branch.body]
                orelse = branch.orelse if isinstance(branch.orelse, list) else [branch.orelse]
                others = orelse if any(contains(part, call) for part in body) else body
                found += [other for part in others for other in calls_in(part)]
    return found


def _is_frozen(program: Program, layer: ast.expr) -> bool:
    """Whether its file freezes it, and unfreezes nothing that may hold it or be part of it."""
    flags = flags_in(file_of(layer))
    unfrozen = [module_set_by(flag) for flag in flags if not flag.freezes]
    if not all(isinstance(module, ast.Attribute) for module in unfrozen):
        return False
    freezes = [f for f in flags if f.freezes and not _is_among(module_set_by(f), unfrozen)]
    if not freezes:
        return False
    held = program.values.objects(layer)

    def holds(module: ast.expr | None) -> bool:
        return module is not None and bool(held) and held <= program.values.objects(module)

    is_embedding = {program.callee_name(origin) for origin in held} == {"torch.nn.Embedding"}
    frozen = [module_frozen_by(flag) for flag in freezes]
    # An embedding has no parameter but its weight.
    frozen += [module_set_by(f) for f in freezes if is_embedding and is_unconditional(f.node)]
    return any(map(holds, frozen)) and not any(
        holds(whole) for module in unfrozen if module for whole in prefixes_of(module)
    )


def _is_among(module: ast.expr | None, others: list[ast.expr | None]) -> bool:
    """Whether another is the same attribute of the same class, which one method freezes and one unfreezes."""
    if module is None or (owner := _owner_of(module)) is None:
        return False
    return any(other and _owner_of(other) is owner and same_code(module, other) for other in others)


def _owner_of(module: ast.expr) -> ast.ClassDef | None:
    outermost = prefixes_of(module)[-1]
    return class_of_self(outermost.value) if isinstance(outermost, ast.Attribute) else None


def _fix(program: Program, call: ast.Call, option: ast.expr | None) -> Fix:
    for hook in _input_hooks(program, call):
        raise CannotFix(f"{place(hook)} installs a hook, which may make the input require grad")
    title = "Pass `use_reentrant=False`"
    if option is None:
        note = "The option needs torch 1.11 or later, and 2.0 for `checkpoint_sequential`."
        return Fix(title, [EditArguments(call, ("use_reentrant=False",))], Grade.REVIEW, [note])
    if not isinstance(option, ast.Constant):
        raise CannotFix(f"other checkpoints may share `{code_of(option)}`; set it to False")
    return Fix(title, [Replace(option, "False")])


def _input_hooks(program: Program, at: ast.AST) -> Iterator[ast.AST]:
    """The calls, in any program that holds the node, that may make a layer's input or output require grad."""
    words = sorted(_REGISTERS | _ENABLERS)
    paths = program.index.in_same_program(program.snapshot.mentioning(*words), file_of(at).path)
    for file in program.index.read(paths, at).all("forward hooks"):
        for read in (read for word in words for read in reads_named(file, word)):
            call = call_of(read)
            hook = argument(call, 0, "hook") if call and last_name(call) in _REGISTERS else None
            origins = objects_of(program.values, [hook])
            if not origins or not all(_only_watches(program, origin) for origin in origins):
                yield read


def _only_watches(program: Program, hook: Origin) -> bool:
    """Whether the hook sets no flag and returns nothing, which would replace an input or output."""
    if not isinstance(hook, Function | ast.Lambda):
        return False
    results = [hook.body] if isinstance(hook, ast.Lambda) else returned_values(hook)
    if not all(is_none(result) or last_name(result) in _RETURNS_NOTHING for result in results):
        return False

    def may_set_flag(node: ast.AST) -> bool:
        if isinstance(node, ast.Call) and is_unresolved(program, node):
            return True
        return isinstance(node, ast.Attribute) and node.attr.startswith("requires_grad")

    return not program.calls.runs(hook.body if isinstance(hook, ast.Lambda) else hook, may_set_flag)


PASS = Pass(
    NAME,
    _subjects,
    _inspect,
    errors=(NO_GRAPH_ERROR, r"None of the inputs have requires_grad=True"),
    promises=(Promise.TRAINING,),
)
