"""How many times a training run will repeat a step, gradient accumulation included."""

import ast
import math
from collections.abc import Sequence

from codemods.analysis.local.conditions import conditions_of, known_at
from codemods.analysis.local.scopes import scope_of
from codemods.analysis.local.syntax import (
    Comprehension,
    assigned_in,
    contains,
    dotted,
    executed,
    statement_of,
)
from codemods.analysis.program import Program
from codemods.analysis.values.constants import constant_value
from codemods.analysis.values.numbers import Amount
from codemods.analysis.values.slices import backward_slice
from codemods.source.file import ancestors
from codemods.training.loops.levels import Level, Nesting
from codemods.training.loops.quantities import quantities, quantities_in
from codemods.training.loops.sizes import LoopSizes


class Run:
    """The loops that will repeat a step which follows the statement `after`, on each route to it."""

    def __init__(self, program: Program, found: Sequence[Nesting], after: ast.stmt) -> None:
        self._program = program
        self.nestings = found
        self._levels = {nesting: _levels_repeating(program, nesting, after) for nesting in found}
        periods = [batches_per_update(program, n) for n in found if self._levels[n] == n.levels]
        is_per_batch = any(n.batches.statement is after is not statement_of(n.route[0]) for n in found)
        self.period = None if is_per_batch else next(filter(None, periods), None)
        """The number of batches for each step, under gradient accumulation."""

    def rounds(self, sizes: LoopSizes) -> Amount:
        """The total number of rounds of the innermost loops that hold the step."""
        stacks = {tuple(level.loop for level in levels) for levels in self._levels.values()}
        return sum(
            (math.prod(map(sizes.rounds, loops), start=Amount.of(1)) for loops in stacks), Amount.of(0)
        )

    @property
    def is_bounded(self) -> bool:
        """Whether `rounds` is an upper bound on the number of steps."""
        updates = [n.route[0] for n, levels in self._levels.items() if levels == n.levels]
        around = (above for nesting in self.nestings for call in nesting.route for above in ancestors(call))
        if len(set(updates)) < len(updates) or any(isinstance(above, Comprehension) for above in around):
            return False
        return all(n.is_whole and not n.is_repeated and not n.gaps for n in self.nestings)

    def may_stop_by(self, lengths: list[ast.expr]) -> bool:
        """Whether the loops may be left early, as in `if step == max_steps: break`."""
        counted = quantities(self._program, backward_slice(self._program, *lengths))
        for nesting, levels in self._levels.items():
            for level in levels:
                for node in executed(level.loop):
                    if isinstance(node, ast.Break | ast.Return):
                        tests = (condition.test for condition in conditions_of(node, level.loop))
                        if level is nesting.batches or counted & quantities_in(self._program, *tests):
                            return True
        return False


def _levels_repeating(program: Program, nesting: Nesting, after: ast.stmt) -> tuple[Level, ...]:
    return tuple(
        level
        for level in nesting.levels
        if level.loop is not after
        and (contains(level.loop, after) or program.calls.reaches(level.loop, after))
    )


def batches_per_update(program: Program, nesting: Nesting) -> ast.expr | None:
    """The `n` of `if i % n == 0`, or of a count that is set back when it reaches `n`."""
    loop = nesting.batches.loop
    for call in nesting.route:
        is_in_loop_scope = scope_of(call) is scope_of(loop)
        for term in known_at(call):
            if not is_in_loop_scope or contains(loop, term.test):
                for node in backward_slice(program, term.test, opaque=_ends_trace):
                    if period := _period(node):
                        return None if constant_value(program, period) == 1 else period
        if is_in_loop_scope:
            break
    return None


def _ends_trace(node: ast.AST) -> bool:
    """Whether to trace no further: a flag is followed to its computation, but compared numbers are not."""
    if isinstance(node, ast.Compare):
        return not any(isinstance(part, ast.Mod) for part in ast.walk(node))
    return isinstance(node, ast.Subscript)


def _period(node: ast.AST) -> ast.expr | None:
    match node:
        case ast.BinOp(op=ast.Mod(), left=left, right=period) if not isinstance(left, ast.Constant):
            return period
        case ast.Compare(left=left, comparators=[period]) if counter := dotted(left):
            statements = [s for s in executed(scope_of(node)) if isinstance(s, ast.Assign | ast.AugAssign)]
            own = [s for s in statements if counter in assigned_in(s)]
            is_counted = any(isinstance(s, ast.AugAssign) and getattr(s.value, "value", 0) == 1 for s in own)
            is_reset = any(isinstance(s, ast.Assign) and s.lineno > node.lineno for s in own)
            return period if is_counted and is_reset else None
    return None
