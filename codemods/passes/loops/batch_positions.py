"""Finds where a loss pairs a batch with data that is picked by its position, which needs one fixed order."""

import ast
from collections.abc import Collection, Iterator

from codemods.queries import (
    Loop,
    Program,
    argument,
    backward_slice,
    constant_value,
    contains,
    dotted,
    flattened,
    is_load,
    last_name,
    receiver,
)
from codemods.training.loops.samplers import draws_of, shuffles_by_epoch
from codemods.training.loops.zeroing import is_backward_pass
from codemods.training.roles import is_backward

_NUMBERING = ("enumerate", "range", "trange", "count")
_WRAPPERS = ("iter", "zip", "enumerate", "cycle", "islice", "tqdm")


def picks_by_position(
    program: Program, batches: Loop, epochs: Loop, loaders: Collection[ast.expr]
) -> Iterator[ast.AST]:
    """The lookups by the batch's number, and the sequences that are gone through beside the `loaders`."""
    run = set(program.calls.all_run_by(batches))
    calls = (node for node in program.calls.all_run_by(batches) if isinstance(node, ast.Call))
    backwards = [call for call in calls if is_backward(call) or is_backward_pass(call)]
    counters = set(_counters(batches, run))
    shuffling = {loader for loader in loaders if _may_shuffle(program, loader)}
    rounds = set(flattened(epochs.target)) if isinstance(epochs, ast.For) else set()

    def is_end(node: ast.AST) -> bool:
        # The length of a list that each call starts anew counts no batches, whatever its items are made of.
        match node:
            case ast.Call(func=ast.Name(id="len"), args=[ast.Name() as items]):
                return run.issuperset(program.values.nodes(items))
        return node not in run or node in counters

    def is_position(key: ast.expr) -> bool:
        sources = set(backward_slice(program, key, opaque=is_end))
        wraps = any(isinstance(getattr(node, "op", None), ast.Mod) for node in sources)
        return bool(sources & counters) and (wraps or not sources & rounds)

    def is_stored(sequence: ast.expr) -> bool:
        """Whether it is made ahead of the loop, and is neither a shuffling loader nor a count."""
        sources = backward_slice(program, sequence, opaque=_has_own_items)
        return not any(node in shuffling or last_name(node) in _NUMBERING for node in sources)

    sources = backward_slice(program, *backwards)
    header = set(
        backward_slice(program, batches.iter, opaque=_has_own_items) if isinstance(batches, ast.For) else ()
    )
    for node in sources:
        match node:
            case ast.Subscript(slice=key) if node in run and is_load(node) and is_position(key):
                yield node
            case ast.Call() if node in run and receiver(node, "get", "setdefault", "narrow"):
                yield from [node] if any(map(is_position, node.args)) else []
            case ast.Call(args=sequences) if node in header and last_name(node) == "zip":
                yield from filter(is_stored, sequences)
            case ast.Call(args=[ast.Name() | ast.Attribute() as source, *_]) if node in run:
                made = program.values.objects(source) if dotted(node.func) == "next" else ()
                is_iterator = any(program.callee_name(origin) == "builtins.iter" for origin in made)
                yield from [node] if is_iterator and is_stored(source) else []


def _may_shuffle(program: Program, loader: ast.expr) -> bool:
    for made in program.values.objects(loader):
        draws = draws_of(program, made)
        if any(draw.given or shuffles_by_epoch(program, draw.sampler) for draw in draws):
            return True
        shuffle = argument(made, 2, "shuffle") if draws and isinstance(made, ast.Call) else None
        if shuffle and constant_value(program, shuffle) is not False:
            return True
    return False


def _has_own_items(node: ast.AST) -> bool:
    """Whether it makes a collection, rather than wrapping one as `iter`, `zip` or a progress bar do."""
    if isinstance(node, ast.Call):
        return last_name(node) not in _WRAPPERS
    return isinstance(node, ast.List | ast.ListComp | ast.Dict | ast.DictComp)


def _counters(batches: Loop, run: Collection[ast.AST]) -> Iterator[ast.AST]:
    """The targets that may number the batches, or the samples so far."""
    if isinstance(batches, ast.For):
        if any(last_name(node) in _NUMBERING for node in ast.walk(batches.iter)):
            yield flattened(batches.target)[0]
    # Those of a function that the loop calls last only if an object keeps them.
    targets = (node.target for node in run if isinstance(node, ast.AugAssign))
    yield from (t for t in targets if isinstance(t, ast.Attribute) or contains(batches, t))
