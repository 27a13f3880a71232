"""The loops around an update, across calls, which of them counts epochs, and their counters."""

import ast
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from operator import itemgetter

from codemods.analysis.answers import Answer, Gap
from codemods.analysis.budget import Limit
from codemods.analysis.call_sites import callers_around
from codemods.analysis.local.definitions import reaching
from codemods.analysis.local.scopes import class_of_self, is_fragment, owner_of, parameters, scope_of
from codemods.analysis.local.syntax import (
    Function,
    Loop,
    Sequence,
    arguments,
    dotted,
    enclosing_loops,
    is_binary,
    last_name,
    statement_in,
)
from codemods.analysis.memory import remembered
from codemods.analysis.program import Program
from codemods.analysis.project.records import Link, Origin, Part
from codemods.source.file import file_of, parent
from codemods.training.roles import Update, objects_of


@dataclass(frozen=True)
class Level:
    """One loop around an update."""

    loop: Loop
    statement: ast.stmt
    """The statement of the loop's body that leads to the update."""
    optimizer: str | None
    """How the optimizer is spelt there."""


@dataclass(frozen=True)
class Nesting:
    """The loops that repeat an update, on one route of calls to it."""

    levels: tuple[Level, ...]
    """Innermost first."""
    is_whole: bool
    """The calls lead back to where the scheduler is made, so no loop is out of sight."""
    route: tuple[ast.Call, ...] = field(default=(), compare=False)
    """The update, then the calls that lead to it."""
    gaps: tuple[Gap, ...] = field(default=(), compare=False)
    """Other code may make one of those calls too."""
    is_repeated: bool = field(default=False, compare=False)
    """The same loops are run from several places."""

    @property
    def batches(self) -> Level:
        """The innermost loop."""
        return self.levels[0]

    @property
    def epochs(self) -> Level | None:
        """The loop over epochs, if it can be told. With one loop only, that loop."""
        outer = [level for level in self.levels[1:] if not phases_of(level.loop)] or self.levels[:1]
        if len(outer) > 1:
            outer = [level for level in outer if mentions_epochs(level.loop)]
        return outer[0] if len(outer) == 1 else None

    @property
    def outermost(self) -> Loop:
        return self.levels[-1].loop

    @property
    def is_nested(self) -> bool:
        """Whether there is more than one loop."""
        return len(self.levels) > 1


def mentions_epochs(loop: Loop) -> bool:
    """Whether its header has the word."""
    header = [loop.test] if isinstance(loop, ast.While) else [loop.target, loop.iter]
    return any("epoch" in ast.unparse(part).lower() for part in header)


def phases_of(loop: Loop) -> list[ast.Constant]:
    """The names in `for phase in ["train", "val"]`."""
    items = loop.iter.elts if isinstance(loop, ast.For) and isinstance(loop.iter, Sequence) else []
    names = [item for item in items if isinstance(item, ast.Constant) and isinstance(item.value, str)]
    return names if len(names) == len(items) else []


def nestings(program: Program, update: Update, creation: ast.Call) -> list[Nesting]:
    """For each way of calling it, the loops that repeat the update without repeating `creation`."""

    def climb(
        route: tuple[ast.Call, ...], optimizer: str | None, levels: tuple[Level, ...], gaps: tuple[Gap, ...]
    ) -> Iterator[Nesting]:
        node = route[-1]
        # A second visit shows that the loops are repeated. A third shows nothing more.
        visits[node, optimizer, levels] += 1
        if visits[node, optimizer, levels] > 2:
            return
        exceeds = program.budget.exceeds
        if exceeds(Limit.STEPS, len(visits), node) or exceeds(Limit.DEPTH, len(route) - 1, node):
            yield Nesting(levels, False, route, gaps)
            return
        for loop in enclosing_loops(node):
            if program.calls.reaches(loop, creation):
                yield Nesting(levels, True, route, gaps)
                return
            statement = statement_in(loop.body, node)
            assert statement
            levels += (Level(loop, statement, optimizer),)
        scope = scope_of(node)
        is_whole = not isinstance(scope, Function) or program.calls.reaches(scope, creation)
        callers = Answer() if is_whole else callers_around(program, node)
        gaps += callers.gaps
        if all(link.call in route for link in callers.found):
            # People paste the batch loop without the loop around it.
            is_cut_out = is_fragment(file_of(creation)) and not any(
                mentions_epochs(each.loop) for each in levels
            )
            yield Nesting(levels, is_whole and not is_cut_out, route, gaps)
            return
        by_origin = _callers_by_origin(program, node, optimizer)
        onward = {caller for origin in (None, *owned) for caller in by_origin.get(origin, ())}
        for _, call, spelling in sorted(onward, key=itemgetter(0)):
            if call not in route:
                yield from climb((*route, call), spelling, levels, gaps)

    # A shared loop may update several optimizers. Follow those that belong with this creation.
    held = program.values.objects(update.optimizer)
    owned = held & {creation, *objects_of(program.values, arguments(creation))} or held
    visits: Counter[object] = Counter()
    found = Counter(n for n in climb((update.call,), dotted(update.optimizer), (), ()) if n.levels)
    return [replace(nesting, is_repeated=count > 1) for nesting, count in found.items()]


@remembered
def _callers_by_origin(
    program: Program, node: ast.AST, variable: str | None
) -> dict[Origin | None, list[tuple[int, ast.Call, str | None]]]:
    """The numbered calls of the node's function, each with its spelling of the variable, by what that holds.

    Those that cannot spell it are under None.
    """
    found: dict[Origin | None, list[tuple[int, ast.Call, str | None]]] = {}
    for number, link in enumerate(callers_around(program, node).found):
        spelling = spelling_in_caller(variable, node, link)
        for origin in program.values.origins_at(spelling, link.call) if spelling else [None]:
            found.setdefault(origin, []).append((number, link.call, spelling))
    return found


def all_nestings(program: Program, updates: Iterable[Update], creation: ast.Call) -> list[Nesting]:
    """The `nestings` of each of the updates."""
    return [nesting for update in updates for nesting in nestings(program, update, creation)]


def spelling_in_caller(variable: str | None, at: ast.AST, link: Link) -> str | None:
    """How the caller spells a variable of the function that it calls, if it can."""
    if variable is None:
        return None
    root, dot, rest = variable.partition(".")
    if owner_of(root, at) is not link.function:
        return variable if owner_of(root, at) is owner_of(root, link.call) else None
    named = (*parameters(link.function), *link.function.args.kwonlyargs)
    parameter = next((p for p in named if p.arg == root), None)
    if parameter is None:
        return None
    given = link.argument_for(parameter)
    if class_of_self(parameter) and link.bound and isinstance(link.call.func, ast.Attribute):
        given = link.call.func.value
    if isinstance(given, ast.Constant):
        return "None"
    spelling = dotted(given) if given else None
    return spelling and spelling + dot + rest


def bound_of(program: Program, loop: Loop) -> ast.expr | None:
    """What sets the number of rounds: `n` in `range(1, n + 1)` or in `while i < n`."""
    if isinstance(loop, ast.While):
        return loop.test.comparators[0] if isinstance(loop.test, ast.Compare) else None
    origins = program.values.origins(loop.iter)
    rounds = origins[0] if len(origins) == 1 else None
    while isinstance(rounds, ast.Call) and rounds.args:
        if (dotted(rounds.func) or "").rpartition(".")[2] in ("range", "trange"):
            return rounds.args[min(1, len(rounds.args) - 1)]
        rounds = rounds.args[0]
    return None


def header_of(loop: Loop) -> ast.expr:
    """The test of a `while` loop, or what a `for` loop iterates over."""
    return loop.test if isinstance(loop, ast.While) else loop.iter


def counts_rounds(program: Program, node: ast.expr) -> bool:
    """Whether it is the index of a loop that is still running, or a counter that only goes up by one."""
    if is_binary(node, ast.Add) and isinstance(node.right, ast.Constant):
        node = node.left
    binders = reaching(node, node.id).binders if isinstance(node, ast.Name) else ()
    statements = [parent(binder) for binder in binders]
    loops = enclosing_loops(node)
    if any(isinstance(s, ast.For) and s not in loops for s in statements):
        return False  # how far a search got is a result
    if any(isinstance(s, ast.AugAssign) for s in statements):
        return all(_increments_or_starts(s, loops) for s in statements)
    origins = program.values.origins(node)
    return bool(origins) and all(isinstance(o, Part) and _is_range(program, o.whole) for o in origins)


def _increments_or_starts(statement: ast.AST | None, loops: list[Loop]) -> bool:
    match statement:
        case ast.AugAssign(op=ast.Add(), value=ast.Constant(value=1)):
            return parent(statement) in loops
        case ast.Assign():
            return set(enclosing_loops(statement)).isdisjoint(loops)
    return False


def _is_range(program: Program, origin: object) -> bool:
    if not isinstance(origin, ast.Call):
        return False
    if last_name(origin) == "tqdm" and origin.args:
        return all(_is_range(program, inner) for inner in program.values.origins(origin.args[0]))
    return program.callee_name(origin) == "builtins.range" or last_name(origin) == "trange"
