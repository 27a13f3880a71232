"""How a number grows with the size of the data: as its first power if it counts updates, else not at all."""

import ast
import re
from collections.abc import Iterable

from codemods.analysis.local.containers import Write
from codemods.analysis.local.definitions import EACH, reaching, selector_of
from codemods.analysis.local.scopes import scope_of
from codemods.analysis.local.syntax import arguments, dotted, is_division, is_load
from codemods.analysis.program import Program
from codemods.analysis.project.records import Origin, Part
from codemods.analysis.values.trails import Evaluator, Lead
from codemods.analysis.values.writes import field_writes, item_writes
from codemods.source.file import parent
from codemods.training.loops.levels import Level, bound_of
from codemods.training.loops.quantities import is_len, is_size_of_data, quantities_in
from codemods.training.roles import objects_of

ALL_UPDATES = re.compile(r"(max|total|num|train|training)_(steps|iters?|iterations|updates)$", re.IGNORECASE)


class Powers(Evaluator[set[int]]):
    """Computes the power of the data's size in each value that may reach an expression.

    Several powers mean that the values disagree.
    """

    def __init__(self, program: Program, batches: Level, epochs: Level) -> None:
        super().__init__(program)
        self._batches = batches
        self._batch_counts = self._in_bound(batches) - self._in_bound(epochs)

    def _in_bound(self, level: Level) -> set[Origin]:
        """The quantities that the loop's number of rounds grows with."""
        bound = bound_of(self.program, level.loop)
        return quantities_in(self.program, bound.left if is_division(bound) else bound)

    def _unknown(self, lead: Lead) -> set[int]:
        return set()

    def _evaluate(self, lead: Lead) -> set[int]:
        return self._with_writes(lead.node, self._of_origins(self.program.values.objects(lead.node)))

    def _of_origins(self, origins: Iterable[Origin]) -> set[int]:
        return {power for origin in origins for power in self._of_origin(origin)}

    def _of_origin(self, origin: Origin) -> set[int]:
        found = self._computed(origin)
        return {1} if origin in self._batch_counts and found <= {0} else found

    def _computed(self, origin: Origin) -> set[int]:
        match origin:
            case ast.Constant(value=0):
                return set()  # the same in any unit
            case Part(key=str(key)) if ALL_UPDATES.search(key):
                return set()  # an option such as `max_steps` neither shows the unit nor contradicts it
            case ast.Call() if is_len(origin):
                return {int(is_size_of_data(self.program, origin, self._batches))}
            case ast.Call(ast.Attribute(tensor, "item" | "tolist"), []):
                return self.of(tensor)
            case ast.Call(ast.Attribute(table, "get"), [index, *_]):
                selector = selector_of(index)
                found = self._of_origins(self.program.values.objects(table, (selector,)))
                return self._after(item_writes(self.program, table, selector), found)
            case ast.Call():
                return self._largest(arguments(origin))
            case ast.BinOp(left=left, op=op, right=right):
                return _combine(op, self.of(left), self.of(right))
            case (
                ast.UnaryOp(operand=inner)
                | ast.Starred(inner)
                | ast.ListComp(inner)
                | ast.GeneratorExp(inner)
            ):
                return self.of(inner)
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return self._largest(items)
            case ast.Name() | ast.Attribute() if isinstance(change := parent(origin), ast.AugAssign):
                if not is_load(origin):
                    earlier = reaching(origin, dotted(origin) or "").binders
                    before = {power for binder in earlier for power in self.of(binder)}
                    return _combine(change.op, before, self.of(change.value))
        return {0}

    def _largest(self, nodes: Iterable[ast.AST]) -> set[int]:
        found = {0}
        for node in nodes:
            found = _combine(ast.Add(), found, self.of(node))
        return found

    def _with_writes(self, node: ast.AST, found: set[int]) -> set[int]:
        """Adds what tracing misses: appended items, changes in place, and writes made by a callee."""
        program, values = self.program, self.program.values
        if isinstance(node, ast.Name | ast.Attribute) and is_load(node):
            if any(isinstance(origin, ast.List) and not origin.elts for origin in values.objects(node)):
                items = values.objects(node, (EACH,))
                return self._of_origins(item for item in items if not isinstance(item, Part))
        match node:
            case ast.Subscript(container, key, ast.Load()):
                return self._after(item_writes(program, container, selector_of(key)), found)
            case ast.Attribute(ctx=ast.Load()):
                writes = field_writes(program, node)
                untraced = (
                    w
                    for w in writes
                    if not isinstance(w.at, ast.Attribute) or scope_of(w.at) is not scope_of(node)
                )
                return self._after(untraced, found)
            case ast.Name() | ast.Attribute() | ast.arg():
                # One step at a time, so that a field which the variable was copied from is seen as a field.
                sources = (source for source, path in values.sources(node, ()) if not path)
                return found.union(*(self.of(source) for source in sources if isinstance(source, ast.AST)))
        return found

    def _after(self, writes: Iterable[Write], before: set[int]) -> set[int]:
        """The powers that a place may hold once any of the writes has run."""
        found = set(before)
        for write in writes:
            if isinstance(change := parent(write.at), ast.AugAssign):
                found |= _combine(change.op, before, self.of(change.value))
            elif isinstance(write.at, ast.Call):
                # Most such calls only copy options, which says nothing.
                computed = objects_of(self.program.values, [write.value])
                found |= self._of_origins(origin for origin in computed if isinstance(origin, ast.BinOp))
            else:
                found |= self.of(write.at)
        return found


def _combine(op: ast.operator, left: set[int], right: set[int]) -> set[int]:
    pairs = [(one, other) for one in left or {0} for other in right or {0}]
    if isinstance(op, ast.Mult):
        return {one + other for one, other in pairs}
    if isinstance(op, ast.Div | ast.FloorDiv):
        return {one - other for one, other in pairs}
    return set(map(max, pairs))
