"""Shows gradients at their true size to code that runs while more may be added.

`unscale_` may run only once per step, so a context manager divides by the scale and multiplies again.
"""

import ast
from collections import defaultdict
from collections.abc import Iterator

from codemods.findings import CannotFix, place
from codemods.fixes.names import free_variable
from codemods.fixes.threading import Threader
from codemods.operations import Wrap
from codemods.passes.apex.apex_amp.draft import Draft
from codemods.passes.apex.apex_amp.gradients.flow import Gradients, optimizer_name
from codemods.passes.apex.apex_amp.gradients.ranks import is_distributed
from codemods.passes.apex.apex_amp.gradients.writes import GradientWrites
from codemods.passes.apex.apex_amp.groups import makes_a_list
from codemods.passes.apex.own_code import definition_above
from codemods.queries import (
    Function,
    Imported,
    Origin,
    SourceFile,
    Visit,
    assigned_in,
    contains,
    enclosing_loops,
    executed,
    file_of,
    is_within,
    position,
    read_in,
    statement_of,
    statements_after,
)
from codemods.training.scalers.calls import is_zeroing
from codemods.training.scalers.gradient_reads import may_be_no_parameter

_NAME = "unscaled_gradients"
_SUMMARY = "Gives the gradients their true size for a while; `unscale_` may run only once per step."
_DEFINITION = f'''
@DECORATOR
def {_NAME}(scaler, *optimizers):
    """{_SUMMARY}"""
    if not scaler.is_enabled():
        yield
        return
    scale = scaler.get_scale()
    params = {{p for each in optimizers for group in each.param_groups for p in group["params"]}}
    # Zero, or NaN after an overflow: the step has to be skipped even if that is clipped away.
    overflow = {{p: 0 * p.grad.div_(scale).sum() for p in params if p.grad is not None}}
    try:
        yield
    finally:
        for p in params:
            if p.grad is not None:
                p.grad = p.grad * (scale + overflow.get(p, 0))
'''


class TrueSize:
    """Collects the statements that need true gradients, and puts them under the context manager."""

    def __init__(self, draft: Draft, gradients: Gradients, threader: Threader) -> None:
        self._draft, self._gradients, self._threader = draft, gradients, threader
        self._owned: dict[ast.stmt, list[set[Origin]]] = defaultdict(list)
        self._scaled: list[ast.AST] = []
        self._names: dict[SourceFile, str] = {}

    def show(self, visit: Visit, site: ast.AST, owned: set[Origin]) -> None:
        """Takes on a read, and the site that leads to it. Raises CannotFix if that would not serve it."""
        gradients, program = self._gradients, self._draft.program
        around = [s for s in (statement_of(site), *enclosing_loops(site)) if self._stays_between(s)]
        if not around:
            raise _refusal(visit, "in one statement with a backward pass, a step, a `yield` or `zero_grad`")
        if any(is_distributed(program, optimizer) for optimizer in gradients.made(owned)):
            raise _refusal(visit, "while they may be on their way between ranks")
        plain = (backward for backward in gradients.backwards.values() if not backward.block)
        if may_be_no_parameter(program, visit.node) and any(visit in dict(b.reads) for b in plain):
            raise _refusal(visit, "of what may be no parameter, after a backward pass that gets scaled")
        for step in filter(gradients.step_of(owned), gradients.steps):
            if gradients.may_find_them_stepped(step, site):
                raise _refusal(visit, "both while they accumulate and after the step")
        run = [around[-1]]
        for later in statements_after(run[0]):  # these may work on an alias of a gradient
            is_effect = isinstance(later, ast.Expr | ast.For) and self._stays_between(later)
            if not is_effect or not any(read_in(later) & assigned_in(s) for s in run):
                break
            run.append(later)
        for write, gradient in GradientWrites(
            program, Imported(program, [file_of(visit.node)])
        ).gradient_of.items():
            if gradient is visit.node and not any(program.calls.reaches(s, write) for s in run):
                raise _refusal(visit, f"that are changed later, at {place(write)}")
        for statement in run:
            self._owned[statement].append(owned)

    def leave_scaled(self, read: ast.AST) -> None:
        """Records a read that has been converted to expect scaled gradients."""
        self._scaled.append(read)

    def _stays_between(self, statement: ast.stmt) -> bool:
        """Whether the statement neither adds gradients, steps them nor drops them, and does not pause."""
        calls, ours = self._draft.program.calls, set(self._gradients.calls)
        pauses = any(isinstance(node, ast.Yield | ast.YieldFrom) for node in executed(statement))
        return not pauses and not calls.runs(statement, lambda node: node in ours or is_zeroing(node))

    def write(self) -> None:
        for run in self._runs():
            first = run[0]
            for read in self._scaled:
                if any(self._draft.program.calls.reaches(statement, read) for statement in run):
                    raise _refusal(Visit(read, ()), "together with other code")
            held = (owned for s, sets in self._owned.items() if is_within(s, run) for owned in sets)
            given = list(dict.fromkeys(self._spell(first, owned) for owned in held))
            scaler = self._threader.name_at(given[0].lstrip("*"), first)
            header = f"with {self._name_in(first)}({scaler}, {', '.join(given)}):"
            self._draft.add(Wrap(first, run[-1], header))

    def _runs(self) -> Iterator[list[ast.stmt]]:
        """The outermost of the statements, with neighbours together."""
        run: list[ast.stmt] = []
        for statement in sorted(self._owned, key=position):
            if is_within(statement, run):
                continue
            if run and statements_after(run[-1])[:1] != [statement]:
                yield run
                run = []
            run.append(statement)
        if run:
            yield run

    def _spell(self, at: ast.stmt, owned: set[Origin]) -> str:
        lists = set(filter(makes_a_list, owned))
        known = () if lists else self._gradients.spellings(owned)
        name = optimizer_name(self._draft.program, at, lists or owned, known)
        if name is None:
            raise CannotFix(f"gradients may be used at {place(at)}, where their optimizer is not at hand")
        return f"*{name}" if lists else name

    def _name_in(self, at: ast.stmt) -> str:
        """The context manager's name in the statement's file. Defines it there once."""
        file = file_of(at)
        if file not in self._names:
            body = file.tree.body
            above = body[: next(i for i, top in enumerate(body) if contains(top, at)) + 1]
            own = [s.name for s in above if isinstance(s, Function) and ast.get_docstring(s) == _SUMMARY]
            self._names[file] = name = own[0] if own else free_variable([_NAME], file.tree)
            if not own:
                anchor = next((s for s in above if isinstance(s, Function | ast.ClassDef)), above[-1])
                decorator = self._draft.imported("contextlib.contextmanager", anchor)
                code = _DEFINITION.replace("DECORATOR", decorator).replace(_NAME, name)
                self._draft.add(definition_above(anchor, code))
        return self._names[file]


def _refusal(visit: Visit, circumstance: str) -> CannotFix:
    return CannotFix(
        f"{place(visit.node)} may use gradients {circumstance}, and GradScaler can unscale only once per "
        "step; move that code next to the step"
    )
