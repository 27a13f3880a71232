"""Takes out the wrappers that cut a value off from the autograd graph."""

import ast
from collections.abc import Iterator, Sequence

from codemods.findings import CannotFix, place
from codemods.fixes.names import spell_import
from codemods.fixes.pruning import Pruner
from codemods.operations import Operation, Replace, Surround
from codemods.queries import (
    Function,
    Program,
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
from codemods.training.autograd.modes import switch_over
from codemods.training.autograd.traces import DATA, Cut, Kind, Trace
from codemods.training.catalogue import names

_ATOMS = (ast.Name, ast.Attribute, ast.Call, ast.Subscript, ast.List)
_INDIFFERENT = (
    operators.DETACHING
    | operators.DISCRETE
    | operators.DESCRIBING
    | names("item data tolist backward requires_grad grad_fn max topk print info")
)


class Reconnection:
    def __init__(self, program: Program, cuts: Sequence[Cut], visited: dict[ast.AST, Trace]) -> None:
        self._program = program
        self._cuts = {cut.node: cut for cut in cuts}
        self._visited = visited
        self._imports: list[Operation] = []
        self.doubts: list[str] = []

    def operations(self) -> list[Operation]:
        pruner = Pruner()
        edits: list[Operation] = []
        for node, cut in self._cuts.items():
            if any(other is not node and contains(other, node) for other in self._cuts):
                continue
            if cut.operand is None:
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
        return [*edits, *pruner.operations(), *self._imports, *self._keep_other_readers()]

    def _code(self, node: ast.AST) -> str:
        """The node's text without the cuts in it."""
        if (cloned := receiver(node, "clone")) and self._is_beside_a_cut(node, cloned):
            return self._grouped(cloned, node)
        if cut := self._cuts.get(node):
            return self._without(cut)
        inside = [other for other in self._cuts if contains(node, other)]
        outermost = (i for i in inside if not any(other is not i and contains(other, i) for other in inside))
        return spliced(node, {inner: self._code(inner) for inner in sorted(outermost, key=position)})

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
            if moves and not any(last_name(attribute_on(use)) == "backward" for use in uses):
                return f"{_as_atom(cut.operand, self._code(cut.operand))}.to({', '.join(moves)})"
            return self._grouped(cut.operand, cut.node)
        stack, imports = spell_import(self._program, "torch.stack", cut.node)
        self._imports += imports
        return f"{stack}({self._code(cut.operand)})"

    def _keep_other_readers(self) -> Iterator[Operation]:
        """Those off the path to the backward pass get the detached tensor or the number, as before."""
        readers: dict[ast.AST, Trace] = {}
        for node, trace in self._visited.items():
            if any(cut.node in self._cuts for cut in trace.cuts):
                flow = flow_from(self._program, node)
                escapes = [escape for escape in flow.escapes if not isinstance(parent(escape), ast.Return)]
                readers |= {use: trace for use in (*flow.found, *escapes) if use not in self._visited}
                if trace.is_number and escapes != flow.escapes:
                    name = getattr(scope_of(node), "name", "")
                    self.doubts.append(f"Any other caller of `{name}` now gets a tensor, not a number.")
                scope = scope_of(node)
                if isinstance(scope, Function) and isinstance(parent(node), ast.Return):
                    for gap in self._program.calls.callers(scope).gaps:
                        raise CannotFix(f"`{scope.name}` may have a caller that relies on the cut: {gap}")
        for use, trace in readers.items():
            if not isinstance(use, ast.expr) or self._is_indifferent(use, trace):
                continue
            if any(other is not use and contains(use, other) for other in readers):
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
                self.doubts.append(f"{place(use)} now gets a tensor that holds on to its graph.")

    def _is_indifferent(self, use: ast.expr, trace: Trace) -> bool:
        if trace.is_number:
            return last_name(call_taking(use)) == "len" if trace.is_list else _is_formatted(use)
        return switch_over(self._program, use) is not None or any(
            isinstance(step, ast.Compare | ast.FormattedValue)
            or last_name(step) in _INDIFFERENT
            or (isinstance(step, ast.Call) and dotted(step.func) == "float")
            for step in _consumers(use)
        )


def _is_formatted(use: ast.expr) -> bool:
    """A scalar tensor formats like its number."""
    return isinstance(parent(use), ast.FormattedValue)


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
    """A chain of calls over several lines needs the parentheses around it."""
    try:
        return "\n" not in code or bool(ast.parse(code, mode="eval"))
    except SyntaxError:
        return False
