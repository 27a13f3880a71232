"""The numbers that size a training run: loop bounds, and the lengths of loaders and datasets."""

import ast
from collections.abc import Iterable
from typing import TypeGuard

from codemods.analysis.local.graphs import reachable
from codemods.analysis.local.syntax import (
    Loop,
    argument,
    call_of,
    divisor_of,
    dotted,
    executed,
    is_binary,
    is_load,
    last_name,
)
from codemods.analysis.program import Program
from codemods.analysis.project.records import Origin
from codemods.analysis.values.constants import options_behind
from codemods.analysis.values.slices import backward_slice
from codemods.source.file import parent
from codemods.training.loops.levels import Level, bound_of, header_of
from codemods.training.roles import objects_of

_ITERATOR_WRAPPERS = frozenset({"enumerate", "tqdm", "iter", "track", "progress_bar"})


def is_len(node: object) -> TypeGuard[ast.Call]:
    return isinstance(node, ast.Call) and dotted(node.func) == "len" and len(node.args) == 1


def is_loader(origin: Origin) -> bool:
    return isinstance(origin, ast.Call) and last_name(origin) == "DataLoader"


def measured_by(program: Program, *nodes: ast.AST) -> set[Origin]:
    """The objects that the `len` calls among the nodes are taken of."""
    return objects_of(program.values, (node.args[0] for node in nodes if is_len(node)))


def number_sources(program: Program, *numbers: ast.AST | None) -> list[ast.AST]:
    """The expressions that the numbers are computed from, as far back as any `len` call."""
    return backward_slice(program, *filter(None, numbers), opaque=is_len)


def growth_sources(program: Program, batches: Level, *numbers: ast.AST | None) -> list[ast.AST]:
    """The sources that the numbers grow with: not what is only compared, nor what is converted to epochs."""
    return backward_slice(
        program,
        *filter(None, numbers),
        opaque=lambda n: is_len(n) or isinstance(n, ast.Compare) or divides_by_batches(program, n, batches),
    )


def quantities(program: Program, nodes: Iterable[ast.AST]) -> set[Origin]:
    """The origins of the variables among the nodes. Two expressions that share one read the same number."""
    variables = (n for n in nodes if isinstance(n, ast.Name | ast.Attribute | ast.Subscript) and is_load(n))
    whole = (
        n for n in variables if not isinstance(parent(n), ast.Attribute | ast.Subscript) and not call_of(n)
    )
    return objects_of(program.values, whole)


def quantities_in(program: Program, *expressions: ast.AST | None) -> set[Origin]:
    """The `quantities` that are written anywhere in the expressions."""
    return quantities(program, (part for node in expressions if node for part in executed(node)))


def shares_bound(program: Program, sources: list[ast.AST], level: Level) -> bool:
    """Whether a number with these sources is computed from the bound of the loop."""
    bound = bound_of(program, level.loop)
    match bound, sources:
        case None, _:
            return False
        case ast.Constant(value=limit), [ast.Constant(value=number), *_]:
            return number == limit
    return bool(quantities_in(program, bound) & quantities(program, sources))


def known_number(program: Program, node: ast.AST | None) -> float | None:
    """The value of a constant, of the default of a command-line option, or of a sum of these."""
    if node is None:
        return None
    if is_binary(node, ast.Add):
        left, right = known_number(program, node.left), known_number(program, node.right)
        return None if left is None or right is None else left + right
    defaults = [argument(option, None, "default") for option in options_behind(program, node)]
    found = defaults[0] if len(defaults) == 1 else program.values.constant(node)
    return found.value if isinstance(found, ast.Constant) and isinstance(found.value, int | float) else None


def divides_by_batches(program: Program, node: ast.AST, batches: Level) -> bool:
    """Whether it divides by the size of the data, which turns a number of updates into one of epochs."""
    return any(is_size_of_data(program, n, batches) for n in number_sources(program, divisor_of(node)))


def iterated_by(program: Program, loop: Loop) -> set[Origin]:
    """What a `for` loop takes its items from, behind any counter or progress bar."""

    def wrapped(origin: Origin) -> set[Origin]:
        if isinstance(origin, ast.Call) and last_name(origin) in _ITERATOR_WRAPPERS:
            return objects_of(program.values, origin.args[:1])
        return set()

    return set(reachable(objects_of(program.values, [getattr(loop, "iter", None)]), wrapped))


def is_number_of_batches(program: Program, node: ast.AST, batches: Level) -> bool:
    """Whether it is the `len` of a loader, or of what the batch loop iterates over."""
    counted = measured_by(program, node)
    return any(map(is_loader, counted)) or bool(counted and counted & iterated_by(program, batches.loop))


def is_size_of_data(program: Program, node: ast.AST, batches: Level) -> bool:
    """Whether it is the number of batches, or of the samples that they are made from."""
    if not is_len(node):
        return False
    if is_number_of_batches(program, node, batches) or last_name(node.args[0]) == "dataset":
        return True
    parts = (part for part in backward_slice(program, header_of(batches.loop)) if isinstance(part, ast.expr))
    return any(measured_by(program, node) & program.values.objects(part) for part in parts)
