"""Takes out the wrappers that cut a value off from the autograd graph."""

import ast
from collections.abc import Collection, Iterator, Sequence

from codemods.findings import CannotFix, place
from codemods.fixes.names import spell_import
from codemods.fixes.pruning import Pruner
from codemods.operations import Operation, Replace, Surround
from codemods.queries import (
    Function,
    Program,
    ancestors,
    argument,
    attribute_on,
    call_of,
    call_taking,
    code_of,
    contains,
    dotted,
    flow_from,
    last_name,
    parent,
    position,
    receiver,
    scope_of,
    sole_target,
    spliced,
    statement_of,
)
from codemods.training.autograd import operators
from codemods.training.autograd.flags import flags_on
from codemods.training.autograd.modes import no_grad_around
from codemods.training.autograd.traces import DATA, Cut, Kind, Trace
from codemods.training.catalogue import names
from codemods.training.models.usage import attributes_used

_ATOMS = (ast.Name, ast.Attribute, ast.Call, ast.Subscript, ast.List)
_IGNORE_GRAPH = (
    operators.DISCRETE
    | operators.DESCRIBING
    | names("detach detach_ item data tolist backward requires_grad grad_fn max topk print info")
)
"""Operations that give the same result whether or not their operand has a graph."""


class Reconnection:
    """Plans the edits that take out the cuts of one loss."""

    def __init__(self, program: Program, cuts: Sequence[Cut], visited: dict[ast.AST, Trace]) -> None:
        self._program = program
        self._cuts = {cut.node: cut for cut in cuts}
        self._visited = visited
        self._imports: list[Operation] = []
        self.notes: list[str] = []
        """What the user should check. `operations` fills it."""

    def operations(self) -> list[Operation]:
        pruner = Pruner()
        edits: list[Operation] = []
        for node in _outermost(self._cuts):
            if self._cuts[node].operand is None:
                if isinstance(node, ast.Assign) and len(node.targets) > 1:
                    raise CannotFix(f"{place(node)} sets other things too; take `requires_grad` out of it")
                pruner.remove(statement_of(node))
                continue
            whole = call_of(attribute_on(node))
            node = whole if whole and receiver(whole, "clone") else node
            code, target = self._code(node), sole_target(parent(node))
            if target and dotted(target) == code:
                pruner.remove(statement_of(node))
            else:
                edits.append(Replace(node, code))
        return [*edits, *pruner.operations(), *self._imports, *self._detach_for_other_uses()]

    def _code(self, node: ast.AST) -> str:
        """The node's text without the cuts in it."""
        if (cloned := receiver(node, "clone")) and self._is_beside_a_cut(node, cloned):
            return self._grouped(cloned, node)
        if cut := self._cuts.get(node):
            return self._without(cut)
        inside = _outermost([other for other in self._cuts if contains(node, other)])
        return spliced(node, {inner: self._code(inner) for inner in sorted(inside, key=position)})

    def _is_beside_a_cut(self, clone: ast.AST, cloned: ast.expr) -> bool:
        return cloned in self._cuts or any(cut.operand is clone for cut in self._cuts.values())

    def _grouped(self, operand: ast.expr, replaced: ast.AST) -> str:
        code = self._code(operand)
        is_free = isinstance(parent(replaced), ast.stmt | ast.List | ast.Tuple) or call_taking(replaced)
        return code if is_free and "\n" not in code else _as_atom(operand, code)

    def _without(self, cut: Cut) -> str:
        assert cut.operand
        if cut.kind not in (Kind.COPY, Kind.LIST):
            return self._grouped(cut.operand, cut.node)
        assert isinstance(cut.node, ast.Call)
        if cut.before.may_be_plain:
            raise CannotFix(
                f"`{code_of(cut.operand)}` may hold a plain number; make that a tensor where it is set"
            )
        dtype = argument(cut.node, None, "dtype")
        if dtype and last_name(dtype) not in ("float", "float32", "dtype"):
            raise CannotFix("the copy also changes the dtype; use `.to(dtype)`, which keeps the graph")
        if cut.kind is Kind.COPY:
            moves = [code_of(given) for given in cut.node.keywords if given.arg in ("device", "dtype")]
            uses = flow_from(self._program, cut.node).found
            # A backward pass starts on any device; other operations need their operands to agree.
            if moves and "backward" not in attributes_used(uses):
                return f"{_as_atom(cut.operand, self._code(cut.operand))}.to({', '.join(moves)})"
            return self._grouped(cut.operand, cut.node)
        stack, imports = spell_import(self._program, "torch.stack", cut.node)
        self._imports += imports
        return f"{stack}({self._code(cut.operand)})"

    def _other_uses(self) -> dict[ast.AST, Trace]:
        """The uses of a cut value that are off the path to the backward pass, each with the value's trace."""
        uses: dict[ast.AST, Trace] = {}
        for node, trace in self._visited.items():
            if not any(cut.node in self._cuts for cut in trace.cuts):
                continue
            flow, scope = flow_from(self._program, node), scope_of(node)
            for flag in (flag for use in (node, *flow.found) for flag in flags_on(use)):
                # Only a leaf can be frozen, and the value will not be one.
                if flag.freezes:
                    raise CannotFix(f"{place(flag.node)} turns `requires_grad` off too; take both out")
            escapes = [escape for escape in flow.escapes if not isinstance(parent(escape), ast.Return)]
            uses |= {use: trace for use in (*flow.found, *escapes) if use not in self._visited}
            name = getattr(scope, "name", "")
            if trace.is_number and escapes != flow.escapes:
                self.notes.append(f"Any other caller of `{name}` now gets a tensor, not a number.")
            if isinstance(scope, Function) and isinstance(parent(node), ast.Return):
                for gap in self._program.calls.callers(scope).gaps:
                    raise CannotFix(f"`{name}` may have a caller that relies on the cut: {gap}")
        return uses

    def _detach_for_other_uses(self) -> Iterator[Operation]:
        """The edits by which the other uses still get a detached tensor or a number."""
        uses = self._other_uses()
        for use, trace in uses.items():
            if not isinstance(use, ast.expr) or self._is_unaffected(use, trace):
                continue
            if any(other is not use and contains(use, other) for other in uses):
                continue
            origins = self._program.values.origins(use)
            is_cut = all(isinstance(o, ast.AST) and self._visited.get(o, DATA).cuts for o in origins)
            is_edited = any(contains(node, use) for node in self._cuts)
            if is_cut and not is_edited and not trace.is_list and isinstance(use, _ATOMS):
                yield Surround(use, suffix=".item()" if trace.is_number else ".detach()")
            elif trace.is_number or _ends_in_numpy(use):
                raise CannotFix(
                    f"{place(use)} relies on the value being cut off; give the loss its own tensor"
                )
            else:
                self.notes.append(f"{place(use)} now gets a tensor that holds on to its graph.")

    def _is_unaffected(self, use: ast.expr, trace: Trace) -> bool:
        if trace.is_number:
            # A scalar tensor formats like its number.
            is_formatted = isinstance(parent(use), ast.FormattedValue)
            return last_name(call_taking(use)) == "len" if trace.is_list else is_formatted
        return no_grad_around(self._program, use) is not None or any(
            isinstance(step, ast.Compare | ast.FormattedValue)
            or last_name(step) in _IGNORE_GRAPH
            or (isinstance(step, ast.Call) and dotted(step.func) == "float")
            for step in _consumers(use)
        )


def _outermost(nodes: Collection[ast.AST]) -> list[ast.AST]:
    return [node for node in nodes if not any(above in nodes for above in ancestors(node))]


def _consumers(use: ast.AST) -> Iterator[ast.AST]:
    """The expressions around the use, inside out."""
    above = parent(use)
    while isinstance(above, ast.expr | ast.keyword):
        yield above
        if last_name(above) == "numpy":
            return
        above = parent(above)


def _ends_in_numpy(use: ast.AST) -> bool:
    return any(last_name(step) in ("numpy", "array", "asarray") for step in _consumers(use))


def _as_atom(node: ast.expr, code: str) -> str:
    return code if isinstance(node, _ATOMS) and _stands_alone(code) else f"({code})"


def _stands_alone(code: str) -> bool:
    """Whether it parses without parentheses, which a chain of calls over several lines does not."""
    try:
        return "\n" not in code or bool(ast.parse(code, mode="eval"))
    except SyntaxError:
        return False
