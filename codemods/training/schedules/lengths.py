"""The numbers that a schedule's length is computed from."""

import ast

from codemods.analysis.local.scopes import parameters
from codemods.analysis.local.syntax import (
    Function,
    Loop,
    argument,
    arguments,
    assigned_in,
    call_of,
    dotted,
    executed,
    is_load,
    last_name,
    read_in,
)
from codemods.analysis.program import Program
from codemods.analysis.project.records import Origin
from codemods.analysis.values.command_line import options_behind
from codemods.analysis.values.slices import ingredients
from codemods.source.file import parent
from codemods.training import catalogue
from codemods.training.loops.levels import Level, bound_of
from codemods.training.roles import optimizer_given_to

_PASS_ITEMS_ON = frozenset({"enumerate", "tqdm", "iter", "track", "progress_bar"})


def lengths_of(program: Program, scheduler: ast.Call, kind: str) -> list[ast.expr]:
    if program.classes.made_by(scheduler):
        return [
            given for given in arguments(scheduler) if given is not optimizer_given_to(program, scheduler)
        ]
    slots = catalogue.SCHEDULE_LENGTHS.get(kind.rpartition(".")[2], ())
    return [given for index, keyword in slots if (given := argument(scheduler, index, keyword))]


def is_len(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and dotted(node.func) == "len" and len(node.args) == 1


def quantities(program: Program, nodes: list[ast.AST]) -> set[Origin]:
    """The named numbers among the nodes."""
    variables = (n for n in nodes if isinstance(n, ast.Name | ast.Attribute | ast.Subscript) and is_load(n))
    wholes = (
        n for n in variables if not isinstance(parent(n), ast.Attribute | ast.Subscript) and not call_of(n)
    )
    return {origin for node in wholes for origin in program.values.objects(node)}


def shares_bound(program: Program, sources: list[ast.AST], level: Level) -> bool:
    bound = bound_of(program, level.loop)
    if bound is None:
        return False
    if isinstance(bound, ast.Constant) and any(
        isinstance(s, ast.Constant) and s.value == bound.value for s in sources[:1]
    ):
        return True
    return bool(quantities(program, executed(bound)) & quantities(program, sources))


def known_number(program: Program, node: ast.AST) -> float | None:
    """A constant, or the default of a command-line option."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        left, right = known_number(program, node.left), known_number(program, node.right)
        return None if left is None or right is None else left + right
    defaults = [argument(option, None, "default") for option in options_behind(program, node)]
    found = defaults[0] if len(defaults) == 1 else program.values.constant(node)
    return found.value if isinstance(found, ast.Constant) and isinstance(found.value, int | float) else None


def divisor_of(node: ast.AST) -> ast.expr | None:
    return node.right if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div | ast.FloorDiv) else None


def factors(program: Program, lengths: list[ast.expr], batches: Level) -> list[ast.AST]:
    """What the lengths grow with: not what is only compared, nor what is converted to epochs."""
    return ingredients(
        program,
        *lengths,
        opaque=lambda n: is_len(n) or isinstance(n, ast.Compare) or divides_by_batches(program, n, batches),
    )


def divides_by_batches(program: Program, node: ast.AST, batches: Level) -> bool:
    """A number of updates over the number of batches is a number of epochs."""
    divisor = divisor_of(node)
    sources = ingredients(program, divisor, opaque=is_len) if divisor else []
    return any(is_size_of_data(program, source, batches) for source in sources)


def iterated_by(program: Program, loop: Loop) -> set[Origin]:
    """What a `for` loop takes its items from, behind any counter or progress bar."""
    found = set() if isinstance(loop, ast.While) else program.values.objects(loop.iter)
    pending = list(found)
    for origin in pending:
        if isinstance(origin, ast.Call) and last_name(origin) in _PASS_ITEMS_ON and origin.args:
            pending += program.values.objects(origin.args[0]) - set(pending)
    return set(pending)


def is_loader(origin: Origin) -> bool:
    return isinstance(origin, ast.Call) and last_name(origin) == "DataLoader"


def is_number_of_batches(program: Program, node: ast.AST, batches: Level) -> bool:
    counted = program.values.objects(node.args[0]) if isinstance(node, ast.Call) and is_len(node) else set()
    return any(map(is_loader, counted)) or bool(counted and counted & iterated_by(program, batches.loop))


def is_size_of_data(program: Program, node: ast.AST, batches: Level) -> bool:
    """The number of the batches, or of the samples that they are made from."""
    if not isinstance(node, ast.Call) or not is_len(node):
        return False
    if is_number_of_batches(program, node, batches) or last_name(node.args[0]) == "dataset":
        return True
    header = batches.loop.test if isinstance(batches.loop, ast.While) else batches.loop.iter
    counted = program.values.objects(node.args[0])
    parts = (part for part in ingredients(program, header) if isinstance(part, ast.expr))
    return any(counted & program.values.objects(part) for part in parts)


def lengths_inside(program: Program, given: ast.expr, batches: Level) -> list[ast.expr]:
    """What a LambdaLR's function compares its count with, or divides it by."""
    found = []
    for function in program.values.objects(given):
        if not isinstance(function, Function | ast.Lambda) or not parameters(function):
            return []
        count = parameters(function)[0].arg
        if count in assigned_in(function):
            return []
        for node in executed(function):
            length = node.comparators[0] if isinstance(node, ast.Compare) else divisor_of(node)
            if length and isinstance(node, ast.Compare | ast.BinOp) and count in read_in(node.left):
                parts = factors(program, [node.left], batches)
                # `epoch * len(loader) / total` does its own conversion.
                if not any(is_size_of_data(program, p, batches) or _scales(p, count) for p in parts):
                    found.append(length)
    return found


def _scales(node: ast.AST, count: str) -> bool:
    if not isinstance(node, ast.BinOp) or not isinstance(node.op, ast.Mult):
        return False
    names = {last_name(node.left), last_name(node.right)}
    return count in names and "pi" not in names
