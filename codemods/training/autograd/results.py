"""The rules that trace the results of calls."""

import ast
import re
from dataclasses import replace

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
from codemods.analysis.program import Program
from codemods.analysis.project.records import Link
from codemods.analysis.values.trails import Lead
from codemods.training.autograd import operators
from codemods.training.autograd.datasets import item_methods_of, may_yield_trainable
from codemods.training.autograd.flags import makes_trainable
from codemods.training.autograd.forwards import MODEL_NAMES, runs_model
from codemods.training.autograd.traces import (
    CONSTANT,
    DATA,
    UNKNOWN,
    Kind,
    Reach,
    Trace,
    Walk,
    computed,
    cut_by,
    either,
    either_lazily,
    item_of,
)
from codemods.training.models.usage import may_come_from_outside
from codemods.training.roles import is_loss_call


def trace_call(walk: Walk, lead: Lead, call: ast.Call) -> Trace:
    program = walk.program
    if isinstance(call.func, ast.Attribute) and _is_plainly_a_tensor_method(program, call.func):
        return _method_call(walk, lead, call, call.func)
    if last_name(call) in MODEL_NAMES and not walk.is_frozen and may_come_from_outside(program, call.func):
        return Trace(Reach.WEIGHTS, forwards=frozenset({call}))
    if name := program.callee_name(call):
        return _library_call(walk, lead, call, name)
    if is_loss_call(program, call):
        return _loss_call(walk, lead, call)
    if walk.is_frozen and walk.is_frozen(call.func):
        return computed(_arguments(walk, lead, call))
    if lead.path and item_methods_of(program, call) and may_yield_trainable(program, call):
        return Trace(Reach.WEIGHTS)
    links = program.calls.links(call)
    if links and program.calls.is_seen_into(call) and not any(link.constructs for link in links):
        result = either_lazily(_result(walk, lead, link) for link in links)
        if result.reach is not Reach.UNKNOWN or not runs_model(program, call):
            return replace(result, forwards=frozenset({call})) if result.forwards else result
    if runs_model(program, call):
        return Trace(Reach.WEIGHTS, forwards=frozenset({call}))
    if receiver(call, "scale") and len(call.args) == 1 and walk.loss and call in walk.loss.values:
        return walk.of(lead.operand(call.args[0]))
    if isinstance(call.func, ast.Attribute) and not links:
        result = _method_call(walk, lead, call, call.func)
        if result.reach is not Reach.UNKNOWN:
            return result
    if not links and re.search("criterion|loss|forward", last_name(call)):
        given = computed(_arguments(walk, lead, call))
        return given if given.reach is Reach.WEIGHTS else UNKNOWN
    return UNKNOWN


def _is_plainly_a_tensor_method(program: Program, method: ast.Attribute) -> bool:
    """Whether to take it for the tensor's own method, unresolved.

    Resolving it would trace the tensor through much of a library, only to find no class.
    """
    return (
        method.attr in operators.COMMON_METHODS
        and not (class_of_self(method.value) or may_be_module(method.value))
        and program.index.is_common(method.attr)
    )


def _result(walk: Walk, lead: Lead, link: Link) -> Trace:
    if link in lead.calls:
        return UNKNOWN
    inner = lead.inside(link)
    if yields := [node for node in executed(link.function) if isinstance(node, ast.Yield | ast.YieldFrom)]:
        return either(walk.of(inner.picked(node.value or node)) for node in yields)
    return either(walk.of(inner.at(value)) for value in returned_values(link.function))


def _arguments(walk: Walk, lead: Lead, call: ast.Call) -> list[Trace]:
    keywords = (keyword.value for keyword in call.keywords if keyword.arg not in operators.SETTINGS)
    return walk.operands(lead, *call.args, *keywords)


def _loss_call(walk: Walk, lead: Lead, call: ast.Call) -> Trace:
    """The trace of a loss function's result. A target that is not shown to come from a model is data."""
    prediction, *others = _arguments(walk, lead, call) or [UNKNOWN]
    if prediction.cuts and all(other.reach is not Reach.WEIGHTS for other in others):
        symmetric = re.search("mse|l1|huber|cosine|margin", _loss_name(walk, call))
        if symmetric and any(other.reach is Reach.UNKNOWN for other in others):
            return UNKNOWN
        is_other_cut = any(cut.kind is Kind.DETACH for other in others for cut in other.cuts) and symmetric
        return replace(prediction, is_ambiguous=prediction.is_ambiguous or bool(is_other_cut))
    whole = computed([prediction, *others])
    return replace(whole, reach=Reach.WEIGHTS) if whole.reach is Reach.UNKNOWN else whole


def _loss_name(walk: Walk, call: ast.Call) -> str:
    callees = walk.program.values.callees(call)
    return " ".join(getattr(c, "name", "") or walk.program.callee_name(c) for c in callees).lower()


def _library_call(walk: Walk, lead: Lead, call: ast.Call, name: str) -> Trace:
    short, path = name.rpartition(".")[2], lead.path
    if name in operators.COPIES | operators.CONVERSIONS and (data := argument(call, 0, "data")):
        before = walk.of(lead.operand(data))
        if before.is_list or name in operators.COPIES:
            trace = cut_by(Kind.LIST if before.is_list else Kind.COPY, call, data, before)
            return walk.new_leaf(trace, call) if makes_trainable(call) else trace
        return replace(before, is_number=False)
    if makes_trainable(call):
        return UNKNOWN
    if name in operators.COUNTERS:
        return CONSTANT
    if name in operators.LOADERS:
        return Trace(Reach.WEIGHTS) if may_yield_trainable(walk.program, call) else DATA
    if name.startswith("torch.") and operators.FACTORY.fullmatch(short):
        return DATA
    if name == "builtins.float" and call.args:
        return cut_by(Kind.NUMBER, call, call.args[0], walk.of(lead.operand(call.args[0])))
    if name == "builtins.dict" and path and (given := argument(call, None, str(path[0]))):
        return walk.of(lead.picked(given))
    if name in operators.COLLECTORS:
        index = path[1] if short == "zip" and len(path) > 1 else None
        parts = call.args[index : index + 1] if isinstance(index, int) else call.args
        return either(walk.operands(lead, *parts))
    if name in operators.REDUCERS:
        return item_of(computed(_arguments(walk, lead, call)))
    if name.startswith(operators.FOREIGN_PACKAGES):
        return cut_by(Kind.FOREIGN, call, None, either(_arguments(walk, lead, call) or [DATA]))
    if not operators.FUNCTION.fullmatch(name):
        return UNKNOWN
    if is_loss_call(walk.program, call):
        return _loss_call(walk, lead, call)
    return _operation(call, short, path, _arguments(walk, lead, call))


def _method_call(walk: Walk, lead: Lead, call: ast.Call, method: ast.Attribute) -> Trace:
    name, subject = method.attr, method.value
    if name in operators.DESCRIBING:
        return CONSTANT
    if operators.FACTORY.fullmatch(name) and name.startswith("new_"):
        return UNKNOWN if makes_trainable(call) else DATA
    before = walk.of(lead.operand(subject))
    if name in operators.CUTTING:
        return cut_by(operators.CUTTING[name], call, subject, before)
    if name == "requires_grad_":
        given = argument(call, 0, "requires_grad")
        if before.reach is Reach.NONE and getattr(given, "value", True) is not False:
            return walk.new_leaf(cut_by(Kind.NEW_LEAF, call, subject, before), call)
        return before
    if name in operators.SHAPING or (before.reach is Reach.UNKNOWN and name not in operators.DISCRETE):
        return before
    return _operation(call, name, lead.path, [before, *_arguments(walk, lead, call)])


def _operation(call: ast.Call, name: str, path: Path, operands: list[Trace]) -> Trace:
    result = replace(computed(operands, is_sum=name == "add"), is_list=False, is_number=False)
    # Along a dimension these return values and indices.
    is_pair = name in operators.RANKING and len(operands) + len(call.keywords) > 1
    takes_indices = is_pair and (path[:1] == (1,) or last_name(attribute_on(call)) == "indices")
    if name in operators.DISCRETE or takes_indices:
        return cut_by(Kind.DISCRETE, call, None, result)
    return result
