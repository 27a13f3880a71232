"""The values that a backward pass starts from."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from codemods.analysis.local.containers import items_of
from codemods.analysis.local.scopes import class_of_method, class_of_self, scope_of
from codemods.analysis.local.syntax import (
    Function,
    argument,
    call_of,
    dotted,
    enclosing_statements,
    is_none,
    last_name,
    receiver,
    returned_values,
)
from codemods.analysis.memory import remembered
from codemods.analysis.program import Program
from codemods.analysis.project.references import attributes_named
from codemods.training.autograd.forwards import TRAINER_CLASS

NO_GRAPH_ERROR = (
    r"element \d+ of (tensors|variables) does not require grad|no graph nodes that require computing"
)
_BACKWARDS = ("backward", "manual_backward")
_LIGHTNING_MODULE = re.compile(r".*lightning.*\.LightningModule")


@dataclass(frozen=True)
class Loss:
    """One backward pass, with the expressions that it differentiates."""

    site: ast.Call | Function
    """The backward call, or the method whose result a framework differentiates."""
    values: tuple[ast.expr, ...]


@remembered
def losses(program: Program) -> list[Loss]:
    """The project's backward calls, and the methods whose result a framework differentiates."""
    found: list[Loss] = []
    for file in program.snapshot.files_mentioning(
        ".backward(", "manual_backward(", "def compute_loss(", "def training_step("
    ):
        for call in map(call_of, attributes_named([file], *_BACKWARDS)):
            if call and (value := _differentiated(program, call)) and not _is_meant_to_fail(call):
                found.append(Loss(call, (value,)))
        for method in file.nodes(ast.FunctionDef):
            if _is_differentiated(program, method):
                values = (part for value in returned_values(method) for part in _loss_in(program, value))
                found.append(Loss(method, tuple(values)))
    return found


def _differentiated(program: Program, call: ast.Call) -> ast.expr | None:
    """The loss of a `backward` call, if it has one."""
    subject, given = receiver(call, *_BACKWARDS), argument(call, 0, "loss")
    if subject is None or dotted(getattr(subject, "func", subject)) == "super":
        return None
    # `accelerator.backward(loss)`, as against `output.backward(gradient)`.
    is_runner = class_of_self(subject) or re.search(
        "accelerat|fabric|engine|model|autograd$", last_name(subject)
    )
    if given is None:
        return subject
    if is_runner or _is_incoming_gradient(given) or not program.snapshot.mentions("Accelerator(", "Fabric("):
        return given if is_runner else None
    makers = map(program.callee_name, program.values.objects(subject))
    return given if any(maker.endswith((".Accelerator", ".Fabric")) for maker in makers) else None


def _is_incoming_gradient(given: ast.expr) -> bool:
    """Whether it is the gradient that a hand-written backward pass is given for its output."""
    function = scope_of(given)
    return "backward" in getattr(function, "name", "") and last_name(given).startswith("grad")


def _is_meant_to_fail(call: ast.Call) -> bool:
    items = (item for statement in enclosing_statements(call) for item in getattr(statement, "items", ()))
    return any("raises" in last_name(item.context_expr).lower() for item in items)


def _is_differentiated(program: Program, method: Function) -> bool:
    framework = {"compute_loss": TRAINER_CLASS, "training_step": _LIGHTNING_MODULE}.get(method.name)
    if framework is TRAINER_CLASS and not _takes_model_and_inputs(method):
        return False
    cls = class_of_method(method) if framework else None
    return bool(framework and cls and any(map(framework.fullmatch, program.classes.external_bases(cls))))


def _takes_model_and_inputs(method: Function) -> bool:
    """Whether the Trainer could call it. Many models have a `compute_loss` of their own."""
    required = method.args.args[: len(method.args.args) - len(method.args.defaults)]
    return all(extra.arg in ("return_outputs", "num_items_in_batch") for extra in required[3:])


def is_only_logged(program: Program, loss: Loss) -> bool:
    """Whether a framework's hook belongs to a class that drives the backward pass itself."""
    method, cls = loss.site, class_of_method(loss.site)
    if cls is None or not isinstance(method, Function):
        return False
    family = program.classes.family(cls)
    methods = [m for member in family for m in member.body if isinstance(m, Function)]
    drivers = {"backward", "training_step"} - {method.name}
    return (
        any(m.name in drivers or (m.name == method.name and m is not method) for m in methods)
        or any("automatic_optimization" in ast.unparse(member) for member in family)
        or program.calls.runs(method, lambda node: receiver(node, *_BACKWARDS))
    )


def _loss_in(program: Program, result: ast.expr) -> Iterator[ast.expr]:
    """The loss in a returned value.

    The Trainer asks for `(loss, outputs)` only when it evaluates. Lightning also takes a dict.
    """
    if isinstance(result, ast.IfExp):
        yield from (part for choice in (result.body, result.orelse) for part in _loss_in(program, choice))
    elif isinstance(result, ast.Dict):
        yield from items_of(result, "loss")
    elif not isinstance(result, ast.Tuple) and not is_none(result):
        yield result
