"""Keeps binary cross entropy out of autocast, which refuses it whatever its inputs."""

import ast
import itertools
from collections.abc import Collection, Iterator

from codemods.findings import CannotFix, place
from codemods.operations import Operation, Wrap
from codemods.passes.apex.apex_amp.autocast.dtypes import has_autocast_off
from codemods.passes.apex.apex_amp.autocast.regions import Region, RegionFinder
from codemods.passes.apex.apex_amp.draft import Draft
from codemods.passes.apex.suffixes import as_float32
from codemods.queries import (
    Program,
    SourceFile,
    ancestors,
    argument,
    call_of,
    call_taking,
    callers_around,
    calls_in,
    calls_leading_to,
    class_of_method,
    class_of_self,
    contains,
    executed,
    file_of,
    flow_from,
    has_unpacking,
    is_load,
    is_within,
    last_name,
    receiver,
    scope_of,
    statement_of,
)
from codemods.training.catalogue import BINARY_CROSS_ENTROPY, TENSOR_METHODS


class CrossEntropies:
    """The calls of binary cross entropy that may run with the `own` files, and do not turn autocast off."""

    def __init__(self, finder: RegionFinder, own: Collection[SourceFile]) -> None:
        self._program = finder.program
        self._finder = finder
        self._calls = [call for call in _find_calls(finder.program, own) if not has_autocast_off(call)]

    def cut(self, region: Region) -> Region | None:
        """The region up to the first statement that calls one itself; None if no model runs before that."""
        head = list(itertools.takewhile(lambda statement: not self._calls_in(statement), region.statements))
        if region.last in head:
            return region
        return Region(region.first, head[-1]) if any(map(self._runs_model, head)) else None

    def predictions_in(self, statements: list[ast.stmt]) -> Iterator[ast.expr]:
        """`model(x)` in `loss = criterion(model(x), y)`, which can be computed ahead, under autocast."""
        for statement in statements:
            for call in self._calls_in(statement) if isinstance(statement, ast.Assign) else ():
                outer = (above for above in ancestors(call) if above in executed(statement)[1:])
                is_plain = all(isinstance(above, ast.BinOp) for above in outer)
                if is_plain and call.args and self._runs_model(call.args[0]):
                    yield call.args[0]

    def check_none_in(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            for call in self._calls_in(statement):
                raise _refusal(call)

    def disable_autocast_in_callees(self, statements: list[ast.stmt]) -> list[Operation]:
        """Turns autocast off around the calls in other functions that the statements may run."""
        run = {node for statement in statements for node in self._program.calls.all_run_by(statement)}
        scopes = set(map(scope_of, statements))
        reached = (call for call in self._calls if call in run or self._may_run_anywhere(call))
        return [edit for call in reached if scope_of(call) not in scopes for edit in self._disable_at(call)]

    def _calls_in(self, statement: ast.stmt) -> list[ast.Call]:
        return [call for call in calls_in(statement) if call in self._calls]

    def _other_calls_in(self, code: ast.AST) -> list[ast.Call]:
        return [call for call in calls_in(code) if call not in self._calls]

    def _runs_model(self, code: ast.AST) -> bool:
        return any(map(self._finder.is_forward, self._other_calls_in(code)))

    def _may_run_anywhere(self, call: ast.Call) -> bool:
        # Calls between layers cannot all be followed, so what a method runs may run in any region.
        sites = calls_leading_to(self._program, call)
        return any(class_of_method(scope_of(s)) or callers_around(self._program, s).gaps for s in sites)

    def _disable_at(self, call: ast.Call) -> list[Operation]:
        statement = statement_of(call)
        is_simple = isinstance(statement, ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Return | ast.Expr)
        others = self._other_calls_in(statement)
        calls_own_method = any(class_of_self(getattr(other.func, "value", None)) for other in others)
        may_run_layers = calls_own_method or self._runs_model(statement)
        # Whatever else the statement computes would meet float16 with no autocast to cast it.
        mixes_types = any(not contains(other, call) and not is_within(other, self._calls) for other in others)
        mixes_types |= any(isinstance(node, ast.MatMult) for node in ast.walk(statement))
        if not is_simple or may_run_layers or mixes_types or has_unpacking(call):
            raise _refusal(call)
        draft = Draft(self._program)
        header = f"with {draft.disabled('autocast', statement)}:"
        tensors = filter(None, (argument(call, 0, "input"), argument(call, 1, "target")))
        casts = (as_float32(tensor) for tensor in tensors if not _is_float32(tensor))
        return [*draft.operations, *casts, Wrap(statement, statement, header)]


def _refusal(call: ast.Call) -> CannotFix:
    return CannotFix(
        f"autocast refuses the binary cross entropy at {place(call)}; give it a statement of its own"
    )


def _find_calls(program: Program, own: Collection[SourceFile]) -> list[ast.Call]:
    """Raises CannotFix if the function or a `BCELoss` escapes, so that its calls cannot all be found."""
    imported = program.modules.with_imports(own)
    found: list[ast.Call] = []
    for read in program.reads_of(BINARY_CROSS_ENTROPY, ("BCELoss", "binary_cross_entropy")):
        file, call = file_of(read), call_of(read)
        is_another_script = file not in imported and file.attributes.get("backward")
        if is_another_script or not program.index.may_run_with(own, file):
            continue
        if call and last_name(read) != "BCELoss" and not program.callee_name(call).endswith("BCELoss"):
            found.append(call)
            continue
        flow = flow_from(program, call or read)
        # An object from an unknown caller may have an attribute of the same name; that is no call of ours.
        if not call or not all(map(_is_only_read, flow.escapes)):
            raise CannotFix(
                f"autocast refuses the binary cross entropy at {place(read)}, which the loop may run"
            )
        found += filter(None, map(call_of, flow.found))
    return list(dict.fromkeys(found))


def _is_only_read(escape: ast.AST) -> bool:
    is_used = call_of(escape) or call_taking(escape)
    return isinstance(escape, ast.Attribute) and is_load(escape) and not is_used


def _is_float32(tensor: ast.expr) -> bool:
    inner = receiver(tensor, *TENSOR_METHODS)
    return inner is not None and (last_name(tensor) == "float" or _is_float32(inner))
