"""What a call returns, as far as gradients go."""

import ast
import re
from dataclasses import replace

from codemods.analysis.budget import Limit
from codemods.analysis.local.definitions import Path, may_be_module
from codemods.analysis.local.scopes import class_of_self
from codemods.analysis.local.syntax import (
    argument,
    attribute_on,
    executed,
    last_name,
    receiver,
    returned_values,
)
from codemods.analysis.memory import remembered
from codemods.analysis.program import Program
from codemods.analysis.project.records import Link
from codemods.training.autograd import operators
from codemods.training.autograd.datasets import may_yield_trainable, readers_of
from codemods.training.autograd.losses import MODEL_NAMES, runs_model
from codemods.training.autograd.traces import (
    CONSTANT,
    DATA,
    UNKNOWN,
    Kind,
    Reach,
    Trace,
    computed,
    cut_by,
    either,
    first_live,
    item_of,
)
from codemods.training.autograd.walk import Stack, Walk
from codemods.training.models.provenance import may_come_from_outside
from codemods.training.roles import is_loss_call


def trace_call(walk: Walk, call: ast.Call, path: Path, stack: Stack) -> Trace:
    program = walk.program
    if isinstance(call.func, ast.Attribute) and _is_plainly_a_tensor_method(program, call.func):
        return _method_call(walk, call, call.func, path, stack)
    if last_name(call) in MODEL_NAMES and not walk.is_frozen and may_come_from_outside(program, call.func):
        return Trace(Reach.WEIGHTS, forwards=frozenset({call}))
    if name := program.callee_name(call):
        return _library_call(walk, call, name, path, stack)
    if is_loss_call(program, call):
        return _loss_call(walk, call, stack)
    if walk.is_frozen and walk.is_frozen(call.func):
        return computed(_operands(walk, call, stack))
    if path and readers_of(program, call) and may_yield_trainable(program, call):
        return Trace(Reach.WEIGHTS)
    links = program.calls.links(call)
    if links and program.calls.is_seen_into(call) and not any(link.constructs for link in links):
        result = first_live(_result(walk, link, path, stack) for link in links)
        if result.reach is not Reach.UNKNOWN or not runs_model(program, call):
            return replace(result, forwards=frozenset({call})) if result.forwards else result
    if runs_model(program, call):
        return Trace(Reach.WEIGHTS, forwards=frozenset({call}))
    if receiver(call, "scale") and len(call.args) == 1 and walk.loss and call in walk.loss.values:
        return walk.trace(call.args[0], (), stack)
    if isinstance(call.func, ast.Attribute) and not links:
        result = _method_call(walk, call, call.func, path, stack)
        if result.reach is not Reach.UNKNOWN:
            return result
    if not links and re.search("criterion|loss|forward", last_name(call)):
        given = computed(_operands(walk, call, stack))
        return given if given.reach is Reach.WEIGHTS else UNKNOWN
    return UNKNOWN


def _is_plainly_a_tensor_method(program: Program, method: ast.Attribute) -> bool:
    """Resolving it would trace the tensor through much of a library, only to find no class."""
    return (
        method.attr in operators.COMMON_METHODS
        and not (class_of_self(method.value) or may_be_module(method.value))
        and _is_common(program, method.attr)
    )


def _result(walk: Walk, link: Link, path: Path, stack: Stack) -> Trace:
    function = link.function
    yields = [node for node in executed(function) if isinstance(node, ast.Yield | ast.YieldFrom)]
    if link in stack or walk.program.budget.exceeds(Limit.DEPTH, len(stack) + 1, link.call):
        return UNKNOWN
    values = [node.value or node for node in yields] or returned_values(function)
    return either(walk.trace(value, path[1:] if yields else path, (*stack, link)) for value in values)


def _operands(walk: Walk, call: ast.Call, stack: Stack) -> list[Trace]:
    given = [*call.args, *(k.value for k in call.keywords if k.arg not in operators.SETTINGS)]
    return [walk.trace(value, (), stack) for value in given]


def _loss_call(walk: Walk, call: ast.Call, stack: Stack) -> Trace:
    """A target that is not shown to come from a model is taken for data."""
    prediction, *others = _operands(walk, call, stack) or [UNKNOWN]
    if prediction.cuts and all(other.reach is not Reach.WEIGHTS for other in others):
        symmetric = re.search("mse|l1|huber|cosine|margin", _loss_name(walk, call))
        if symmetric and any(other.reach is Reach.UNKNOWN for other in others):
            return UNKNOWN
        is_rival = any(cut.kind is Kind.DETACH for other in others for cut in other.cuts) and symmetric
        return replace(prediction, is_contested=prediction.is_contested or bool(is_rival))
    whole = computed([prediction, *others])
    return replace(whole, reach=Reach.WEIGHTS) if whole.reach is Reach.UNKNOWN else whole


def _loss_name(walk: Walk, call: ast.Call) -> str:
    callees = walk.program.values.callees(call)
    return " ".join(getattr(c, "name", "") or walk.program.callee_name(c) for c in callees).lower()


def _library_call(walk: Walk, call: ast.Call, name: str, path: Path, stack: Stack) -> Trace:
    short = name.rpartition(".")[2]
    if name in operators.COPIES | operators.CONVERSIONS and (data := argument(call, 0, "data")):
        before = walk.trace(data, (), stack)
        if before.is_list or name in operators.COPIES:
            trace = cut_by(Kind.LIST if before.is_list else Kind.COPY, call, data, before)
            return walk.made_leaf(trace, call) if _asks_for_grad(call) else trace
        return replace(before, is_number=False)
    if _asks_for_grad(call):
        return UNKNOWN
    if name in operators.COUNTERS:
        return CONSTANT
    if name in operators.LOADERS:
        return Trace(Reach.WEIGHTS) if may_yield_trainable(walk.program, call) else DATA
    if name.startswith("torch.") and operators.FACTORY.fullmatch(short):
        return DATA
    if name == "builtins.float" and call.args:
        return cut_by(Kind.NUMBER, call, call.args[0], walk.trace(call.args[0], (), stack))
    if name == "builtins.dict" and path and (given := argument(call, None, str(path[0]))):
        return walk.trace(given, path[1:], stack)
    if name in operators.COLLECTORS:
        index = path[1] if short == "zip" and len(path) > 1 else None
        parts = call.args[index : index + 1] if isinstance(index, int) else call.args
        return either(walk.trace(part, (), stack) for part in parts)
    if name in operators.REDUCERS:
        return item_of(computed(_operands(walk, call, stack)))
    if name.startswith(operators.FOREIGN_PACKAGES):
        return cut_by(Kind.FOREIGN, call, None, either(_operands(walk, call, stack) or [DATA]))
    if is_loss_call(walk.program, call) and operators.FUNCTION.fullmatch(name):
        return _loss_call(walk, call, stack)
    if operators.FUNCTION.fullmatch(name):
        return _operation(call, short, path, _operands(walk, call, stack))
    return UNKNOWN


def _method_call(walk: Walk, call: ast.Call, method: ast.Attribute, path: Path, stack: Stack) -> Trace:
    name, subject = method.attr, method.value
    if name in operators.DESCRIBING:
        return CONSTANT
    if operators.FACTORY.fullmatch(name) and name.startswith("new_"):
        return UNKNOWN if _asks_for_grad(call) else DATA
    before = walk.trace(subject, (), stack)
    if name in operators.DETACHING:
        return cut_by(Kind.DETACH, call, subject, before)
    if name == "item":
        return cut_by(Kind.NUMBER, call, subject, before)
    if name in operators.LEAVING_TORCH:
        return cut_by(Kind.FOREIGN, call, None, before)
    if name == "requires_grad_":
        given = argument(call, 0, "requires_grad")
        if before.reach is Reach.NONE and getattr(given, "value", True) is not False:
            return walk.made_leaf(cut_by(Kind.COVER, call, subject, before), call)
        return before
    if name in operators.SHAPING or (before.reach is Reach.UNKNOWN and name not in operators.DISCRETE):
        return before
    return _operation(call, name, path, [before, *_operands(walk, call, stack)])


def _operation(call: ast.Call, name: str, path: Path, operands: list[Trace]) -> Trace:
    result = replace(computed(operands, is_sum=name == "add"), is_list=False, is_number=False)
    # Along a dimension these return values and indices.
    is_pair = name in operators.RANKING and len(operands) + len(call.keywords) > 1
    takes_indices = is_pair and (path[:1] == (1,) or last_name(attribute_on(call)) == "indices")
    if name in operators.DISCRETE or takes_indices:
        return cut_by(Kind.DISCRETE, call, None, result)
    return result


def _asks_for_grad(call: ast.Call) -> bool:
    given = argument(call, 1 if last_name(call) == "Variable" else None, "requires_grad")
    return given is not None and not (isinstance(given, ast.Constant) and not given.value)


@remembered
def _is_common(program: Program, name: str) -> bool:
    return program.index.is_common(name)
