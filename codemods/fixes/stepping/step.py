"""A scheduler step that is to be added, and the places for one."""

import ast
from dataclasses import dataclass, field

from codemods.findings import CannotFix, Grade
from codemods.fixes.stepping.crossing import SAVES
from codemods.operations import Insert, Operation
from codemods.queries import Program, assigned_in, block_of, last_name, leaves_block
from codemods.training.loops.levels import Level, Nesting


@dataclass
class Step:
    after: ast.stmt
    optimizer: str | None
    """How the optimizer is spelt there."""
    when: str
    metric: str = ""
    conditions: list[str] = field(default_factory=list)
    also_after: list[ast.stmt] = field(default_factory=list)
    preparation: list[Operation] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    ready: ast.stmt | None = None
    """The statement that finishes the metric."""
    limit: str | None = None
    """The test that the schedule is not over, with `{0}` for the scheduler."""

    @property
    def grade(self) -> Grade:
        return Grade.REVIEW if self.doubts else Grade.CERTAIN

    def operations(self, scheduler: str, *, may_be_none: bool) -> list[Operation]:
        tests = [*self.conditions, *([f"{scheduler} is not None"] if may_be_none else [])]
        tests += [self.limit.format(scheduler)] if self.limit else []
        call = f"{scheduler}.step({self.metric})"
        code = f"if {' and '.join(tests)}:\n\t{call}" if tests else call
        return [
            *self.preparation,
            *(Insert(anchor, "after", code) for anchor in (self.after, *self.also_after)),
        ]


def epoch_loop(found: list[Nesting]) -> Level:
    """The one epoch loop, with the last of its statements that trains."""
    deepest = max(len(nesting.levels) for nesting in found)
    levels = [nesting.epochs for nesting in found if len(nesting.levels) > 1 or deepest == 1]
    known = [level for level in levels if level]
    if len(known) < len(levels) or len({level.loop for level in known}) != 1:
        raise CannotFix("several loops train this optimizer, and none is clearly the epoch loop")
    return max(known, key=lambda level: level.statement.lineno)


def last_before_exit(program: Program, statement: ast.stmt, metric: str) -> ast.stmt:
    """From this statement on, the last before a checkpoint, an exit or a change to the metric."""
    block = block_of(statement)
    for following in block[block.index(statement) + 1 :]:
        saves = program.calls.runs(
            following, lambda n: isinstance(n, ast.Call) and SAVES.search(last_name(n))
        )
        if saves or leaves_block(following) or metric.partition("[")[0] in assigned_in(following):
            break
        statement = following
    return statement
