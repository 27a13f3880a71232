"""Gradient scalers: their calls, and what runs after what while they are switched on."""

import ast
import re
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from codemods.analysis.answers import Cause
from codemods.analysis.local.conditions import Condition, conditions_of, known_at
from codemods.analysis.local.definitions import reaching
from codemods.analysis.local.scopes import scope_of
from codemods.analysis.local.syntax import (
    Loop,
    argument,
    attribute_on,
    call_of,
    call_taking,
    calls_in,
    dotted,
    enclosing_loops,
    enclosing_statements,
    executed,
    is_none,
    last_name,
    position,
    receiver,
    same_code,
)
from codemods.analysis.memory import remembered
from codemods.analysis.order import Test, Visit, runs_after
from codemods.analysis.program import Program
from codemods.analysis.unseen.hooks import Hook, hooks_leading_to, hooks_run_by
from codemods.analysis.unseen.unknown_code import may_hold_any_instance
from codemods.analysis.values.uses import flow_from
from codemods.findings import CannotFix
from codemods.source.file import SourceFile, ancestors, file_of, parent
from codemods.training import catalogue
from codemods.training.roles import Treatment, is_backward, is_optimizer, scheduler_kind, treatment
from codemods.training.scalers.gradient_reads import reads_gradient

_CUDA_SCALERS = catalogue.names("torch.cuda.amp.GradScaler torch.cuda.amp.grad_scaler.GradScaler")
SCALERS = _CUDA_SCALERS | catalogue.names(
    "torch.GradScaler torch.amp.GradScaler torch.amp.grad_scaler.GradScaler torch.cpu.amp.GradScaler"
)
CLIPS = catalogue.NORM_CLIPS | {
    "torch.nn.utils.clip_grad_value_",
    "torch.nn.utils.clip_grad.clip_grad_value_",
}
SCALE_READS = ("get_scale", "_get_scale_async", "_scale")
_RESCALINGS = ("div_", "mul_", "div", "mul")
_SWITCH = re.compile(
    r"_?((use|using|with|is|do|enable)_)?(amp|fp16|mixed_precision)(_enabled)?", re.IGNORECASE
)


def is_clip(program: Program, node: ast.AST) -> bool:
    return (
        isinstance(node, ast.Call) and bool(node.args or node.keywords) and program.callee_name(node) in CLIPS
    )


def is_zeroing(node: ast.AST) -> bool:
    return receiver(node, "zero_grad") is not None


def optimizer_of(call: ast.Call) -> ast.expr:
    """`optimizer` in `scaler.step(optimizer)`, `scaler.unscale_(optimizer)` and `optimizer.step()`."""
    return argument(call, 0, "optimizer") or subject_of(call)


def subject_of(call: ast.Call) -> ast.expr:
    return call.func.value if isinstance(call.func, ast.Attribute) else call.func


def is_same_optimizer(program: Program, one: ast.expr, other: ast.expr) -> bool:
    name = dotted(one)
    if name and name == dotted(other) and scope_of(one) is scope_of(other):
        if set(reaching(one, name).binders) == set(reaching(other, name).binders):
            return True
    held = program.instances.objects(one)
    return held == program.instances.objects(other) and (len(held) == 1 or same_code(one, other))


def may_be_same_optimizer(program: Program, one: ast.expr, other: ast.expr) -> bool:
    if not all(is_optimizer(program, o) for node in (one, other) for o in program.values.objects(node)):
        return True
    return not program.instances.objects(one).isdisjoint(program.instances.objects(other))


def key_of(term: Condition) -> tuple[str, bool]:
    """Equal for tests that agree, such as `not n % 2` and `n % 2 == 0`."""
    match term.test:
        case ast.Compare(left=left, ops=[ast.Eq() | ast.NotEq() as op], comparators=[ast.Constant(value=0)]):
            return ast.unparse(left), term.holds == isinstance(op, ast.NotEq)
        case ast.Compare(left=left, ops=[ast.NotEq() | ast.IsNot() as op], comparators=[right]):
            sign = "==" if isinstance(op, ast.NotEq) else "is"
            return f"{ast.unparse(left)} {sign} {ast.unparse(right)}", not term.holds
        case ast.Call(func=ast.Name(id="bool"), args=[inner]):
            return ast.unparse(inner), term.holds
    return ast.unparse(term.test), term.holds


def conditions_beyond(node: ast.AST, other: ast.AST) -> list[Condition]:
    """What has to hold for the node to run, and need not for the other."""
    shared = set(map(key_of, _terms_at(other)))
    return [term for term in _terms_at(node) if key_of(term) not in shared]


def _terms_at(node: ast.AST) -> list[Condition]:
    """With the tests of conditional expressions too."""
    found = known_at(node)
    for inner, outer in pairwise([node, *ancestors(node)]):
        if isinstance(outer, ast.IfExp) and inner is not outer.test:
            found += Condition(outer.test, inner is outer.body).terms()
        elif isinstance(outer, ast.BoolOp) and inner is not outer.values[0]:
            found += Condition(outer.values[0], isinstance(outer.op, ast.And)).terms()
    return found


def allows_for_scale(node: ast.AST) -> bool:
    """Whether the node asks for the scale, or is a loop that multiplies or divides gradients by hand."""
    if isinstance(node, ast.For) and not any(map(is_backward, calls_in(node))):
        inside = executed(node)
        rescales = any(isinstance(n, ast.Div) or last_name(n) in _RESCALINGS for n in inside)
        return rescales and any(map(reads_gradient, inside))
    return last_name(node) in SCALE_READS


class Scaler:
    """One `GradScaler(...)` call, with all that is done to its result."""

    def __init__(self, program: Program, creation: ast.Call) -> None:
        self._program = program
        self.creation = creation
        self._flow = flow_from(program, creation)
        self.scales = self.calls("scale")
        self.unscales = self.calls("unscale_")
        self.updates = self.calls("update")
        self.uncalled_updates = [
            method
            for use in self._flow.found
            if (method := attribute_on(use))
            and method.attr == "update"
            and isinstance(parent(method), ast.Expr)
        ]
        self.steps = [
            step
            for step in self.calls("step")
            if not any(scheduler_kind(program, o) for o in program.values.objects(optimizer_of(step)))
        ]
        scaled = (use for scale in self.scales for use in flow_from(program, scale).found)
        self.backwards = [c for use in scaled if (c := call_of(attribute_on(use))) and is_backward(c)]
        self._enabled = argument(
            creation, 4 if program.callee_name(creation) in _CUDA_SCALERS else 5, "enabled"
        )
        self._while_on = dict(key_of(term) for condition in self._switches() for term in condition.terms())

    def calls(self, method: str) -> list[ast.Call]:
        found = (call_of(attribute_on(use)) for use in self._flow.found)
        return sorted({call for call in found if call and last_name(call) == method}, key=position)

    @property
    def is_never_on(self) -> bool:
        return isinstance(self._enabled, ast.Constant) and not self._enabled.value

    @property
    def is_in_sight(self) -> bool:
        """Whether `calls` has every call of its methods, short of unknown code that gets its holder."""
        handed_on = (use for use in self._flow.found if call_taking(use))
        methods = (m for use in self._flow.found if (m := attribute_on(use)) not in self.uncalled_updates)
        return (
            all(gap.cause is Cause.HOLDER_ESCAPES for gap in self._flow.gaps)
            and all(treatment(self._program, use) is Treatment.LOOKED_AT for use in handed_on)
            and all(call_of(method) for method in methods if last_name(method) in ("update", "unscale_"))
        )

    def may_call(self, node: ast.AST, method: str) -> bool:
        """Whether the node calls the method on this scaler, or hands it to code that could."""
        if not isinstance(node, ast.Call):
            inside = (
                n
                for implied in self._program.calls.implied_by(node)
                for n in self._program.calls.all_run_by(implied)
            )
            return any(self.may_call(call, method) for call in inside if isinstance(call, ast.Call))
        if subject := receiver(node, method):
            return subject in self._flow.found or "scaler" in last_name(subject).lower()
        if any(
            hooks_run_by(
                self._program, node, partial(_hooks_calling, self._program, file_of(self.creation), method)
            )
        ):
            return True
        return any(
            call_taking(use) is node and treatment(self._program, use) is not Treatment.LOOKED_AT
            for use in self._flow.found
        )

    def starts_afresh(self, node: ast.AST) -> bool:
        if isinstance(node, ast.Continue | ast.Break | ast.Return):
            return any(self.may_call(call, "update") for call in _run_on_the_way_out(node))
        return node is self.creation or self.may_call(node, "update")

    def loop_around(self, node: ast.AST) -> Loop | None:
        """The innermost loop of the node's function that scales a loss."""
        loops = enclosing_loops(node)
        return next(
            (loop for loop in loops if self._program.calls.runs(loop, self.scales.__contains__)), None
        )

    def _switches(self) -> list[Condition]:
        found = [Condition(self._enabled, True)] if self._enabled else []
        found += conditions_of(self.creation)
        for call in (*self.scales, *self.calls("step")):
            # `if flag: scaler.step(optimizer)` with `else: optimizer.step()`.
            is_plain = is_backward if last_name(call) == "scale" else is_plain_step
            for branch in enclosing_statements(call):
                if isinstance(branch, ast.If):
                    holds = any(call in calls_in(statement) for statement in branch.body)
                    others = [c for s in (branch.orelse if holds else branch.body) for c in calls_in(s)]
                    if any(map(is_plain, others)) and not any(
                        subject_of(c) in self._flow.found for c in others
                    ):
                        found.append(Condition(branch.test, holds))
        return found

    def truth_while_on(self, test: ast.expr) -> bool | None:
        """The value of a test that only asks whether the scaler is in use."""
        code, holds = key_of(Condition(test, True))
        if code in self._while_on:
            return self._while_on[code] == holds
        match test:
            case ast.Compare(left=left, ops=[op], comparators=[right]) if is_none(right):
                return isinstance(op, ast.IsNot | ast.NotEq) if self._is_read_by(left) else None
            case ast.Call():
                return True if last_name(test) == "is_enabled" else None
        if self._is_read_by(test) or _SWITCH.fullmatch(last_name(test)):
            return True
        alike = (truth for known, truth in self._while_on.items() if known.split(".")[-1] == last_name(test))
        return next(alike, None)

    def _is_read_by(self, node: ast.expr) -> bool:
        return bool(dotted(node)) and self.creation in self._program.values.objects(node)

    def is_switch(self, term: Condition) -> bool:
        return self.truth_while_on(term.test) is term.holds

    def runs_after(self, start: ast.AST, *, wanted: Test, until: Test) -> list[Visit]:
        """As `order.runs_after`, with the scaler on and the tests that led to `start` coming out alike."""
        known = dict(map(key_of, known_at(start)))

        def truth(test: ast.expr) -> bool | None:
            code, holds = key_of(Condition(test, True))
            if code in known:
                return known[code] == holds
            if (answer := self.truth_while_on(test)) is not None:
                return answer
            match test:
                case ast.UnaryOp(op=ast.Not(), operand=operand):
                    return None if (inner := truth(operand)) is None else not inner
                case ast.BoolOp(op=op, values=values):
                    decisive, answers = isinstance(op, ast.Or), set(map(truth, values))
                    return decisive if decisive in answers else None if None in answers else not decisive
            return None

        return runs_after(self._program, start, wanted=wanted, until=until, truth=truth)

    def reaches(self, start: ast.AST, wanted: Test, until: Test) -> bool:
        """False also where there are too many paths to tell."""
        try:
            return bool(self.runs_after(start, wanted=wanted, until=lambda n: wanted(n) or until(n)))
        except CannotFix:
            return False


@remembered
def _hooks_calling(program: Program, home: SourceFile, method: str) -> list[Hook]:
    """The hooks that may call this method on a scaler."""
    if program.budget.is_screening:
        return []
    files = program.index.read_beside(program.snapshot.mentioning(f".{method}("), home.tree).found
    members = (member for file in files for member in file.attributes.get(method, ()))
    return hooks_leading_to(program, (m for m in members if _may_be_scaler(program, m)))


def _may_be_scaler(program: Program, method: ast.Attribute) -> bool:
    if method.attr != "update" or "scaler" in last_name(method.value).lower():
        return True
    call = call_of(method)
    if call and call.args:  # a dict's or a meter's
        return False
    held = program.values.objects(method.value)
    return may_hold_any_instance(program, method.value) or any(
        program.callee_name(o) in SCALERS for o in held
    )


def _run_on_the_way_out(jump: ast.stmt) -> Iterator[ast.Call]:
    """The calls in the `finally` blocks that a jump passes through."""
    for outer in enclosing_statements(jump):
        if isinstance(outer, Loop) and not isinstance(jump, ast.Return):
            return
        if isinstance(outer, ast.Try):
            yield from (call for statement in outer.finalbody for call in calls_in(statement))


def is_plain_step(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and bool(receiver(node, "step")) and not (node.args or node.keywords)


def scalers(program: Program) -> list[Scaler]:
    """Those that can be switched on."""
    creations = filter(None, map(call_of, program.reads_of(SCALERS, ("GradScaler",))))
    return [scaler for call in creations if not (scaler := Scaler(program, call)).is_never_on]


def first_of(program: Program, scaler: Scaler, call: ast.Call) -> bool:
    """Whether this is the first of the scalers that may make the call, so that it is reported once."""
    return _first_scalers(program)[subject_of(call)] is scaler.creation


@remembered
def _first_scalers(program: Program) -> dict[ast.expr, ast.Call]:
    creations = [scaler.creation for scaler in scalers(program)]
    return {use: creation for creation in reversed(creations) for use in flow_from(program, creation).found}
