"""Keeps binary cross entropy out of autocast, which refuses it whatever its inputs."""

import ast
from collections.abc import Collection, Iterator

from codemods.findings import CannotFix, place
from codemods.operations import Operation, Wrap
from codemods.passes.apex.apex_amp.autocast.outputs import as_float32
from codemods.passes.apex.apex_amp.autocast.regions import Region, Regions
from codemods.passes.apex.apex_amp.draft import native_call
from codemods.queries import (
    Function,
    Program,
    SourceFile,
    ancestors,
    argument,
    call_of,
    call_taking,
    calls_in,
    class_of_method,
    class_of_self,
    contains,
    enclosing_statements,
    executed,
    file_of,
    flow_from,
    has_unpacking,
    is_load,
    last_name,
    receiver,
    scope_of,
    statement_of,
)
from codemods.training import catalogue
from codemods.training.catalogue import TENSOR_METHODS


class CrossEntropies:
    def __init__(self, program: Program, finder: Regions, own: Collection[SourceFile]) -> None:
        self._program = program
        self._finder = finder
        self._calls = [call for call in _calls(program, own) if not _is_shielded(call)]

    def cut(self, region: Region) -> Region | None:
        """The region up to the first statement that calls one itself; None if no model runs before that."""
        statements = region.statements
        end = next((index for index, statement in enumerate(statements) if self._own_calls(statement)), None)
        if end is None:
            return region
        has_forward = any(
            self._runs_model(call) for statement in statements[:end] for call in calls_in(statement)
        )
        return Region(region.first, statements[end - 1]) if has_forward else None

    def _own_calls(self, statement: ast.stmt) -> list[ast.Call]:
        return [call for call in calls_in(statement) if call in self._calls]

    def _runs_model(self, call: ast.Call) -> bool:
        return call not in self._calls and self._finder.is_forward(call)

    def predictions_in(self, region: Region) -> Iterator[ast.expr]:
        """`model(x)` in `loss = criterion(model(x), y)`, which can be computed ahead, under autocast."""
        for statement in region.statements:
            for call in self._own_calls(statement) if isinstance(statement, ast.Assign) else ():
                is_plain = all(
                    isinstance(a, ast.BinOp) for a in ancestors(call) if a in executed(statement)[1:]
                )
                if is_plain and call.args and any(map(self._runs_model, calls_in(call.args[0]))):
                    yield call.args[0]

    def shields(self, regions: Collection[Region]) -> list[Operation]:
        """Turns autocast off around the calls in other functions that the regions may run."""
        statements = [statement for region in regions for statement in region.statements]
        seen = {node for statement in statements for node in self._program.calls.all_run_by(statement)}
        scopes = set(map(scope_of, statements))
        reached = (call for call in self._calls if call in seen or self._may_run_anywhere(call))
        return [
            operation for call in reached if scope_of(call) not in scopes for operation in self._shield(call)
        ]

    def _may_run_anywhere(self, call: ast.Call) -> bool:
        """Calls between layers cannot all be followed, so what a method runs may run in any region."""
        scopes = [scope_of(call)]
        for scope in scopes:
            if isinstance(scope, Function):
                callers = self._program.calls.callers(scope)
                if class_of_method(scope) or callers.gaps:
                    return True
                scopes += {scope_of(link.call) for link in callers.found}.difference(scopes)
        return False

    def check_none_in(self, statement: ast.stmt) -> None:
        for call in self._own_calls(statement):
            raise _refusal(call)

    def _shield(self, call: ast.Call) -> list[Operation]:
        statement = statement_of(call)
        is_simple = isinstance(statement, ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Return | ast.Expr)
        others = (inner for inner in calls_in(statement) if inner not in self._calls)
        may_run_layers = any(
            class_of_self(getattr(c.func, "value", None)) or self._runs_model(c) for c in others
        )
        # Whatever else the statement computes would meet float16 with no autocast to cast it.
        apart = (c for c in calls_in(statement) if c not in self._calls and not contains(c, call))
        mixes_types = any(not any(contains(own, c) for own in self._calls) for c in apart)
        mixes_types |= any(isinstance(node, ast.MatMult) for node in ast.walk(statement))
        if not is_simple or may_run_layers or mixes_types or has_unpacking(call):
            raise _refusal(call)
        autocast, operations = native_call(self._program, "autocast", statement, "enabled=False")
        tensors = filter(None, (argument(call, 0, "input"), argument(call, 1, "target")))
        operations += [as_float32(tensor) for tensor in tensors if not _is_float32(tensor)]
        return [*operations, Wrap(statement, statement, f"with {autocast}:")]


def _refusal(call: ast.Call) -> CannotFix:
    return CannotFix(
        f"autocast refuses the binary cross entropy at {place(call)}; give it a statement of its own"
    )


def _is_shielded(call: ast.Call) -> bool:
    items = (item.context_expr for s in enclosing_statements(call) for item in getattr(s, "items", ()))
    flags = (argument(item, None, "enabled") for item in items if last_name(item) == "autocast")
    return any(getattr(flag, "value", None) is False for flag in flags)


def _calls(program: Program, own: Collection[SourceFile]) -> list[ast.Call]:
    imported = program.modules.with_imports(own)
    found: list[ast.Call] = []
    for read in program.reads_of(catalogue.BINARY_CROSS_ENTROPY, ("BCELoss", "binary_cross_entropy")):
        file, call = file_of(read), call_of(read)
        is_another_script = file not in imported and file.attributes.get("backward")
        if is_another_script or not program.index.may_run_with(own, file):
            continue
        if call and last_name(read) != "BCELoss" and not program.callee_name(call).endswith("BCELoss"):
            found.append(call)
            continue
        flow = flow_from(program, call or read)
        # An object from an unknown caller may have an attribute of the same name; that is no call of ours.
        if not call or any(not _is_only_read(node) for node in flow.escapes):
            raise CannotFix(
                f"autocast refuses the binary cross entropy at {place(read)}, which the loop may run"
            )
        found += [use for node in flow.found if (use := call_of(node))]
    return list(dict.fromkeys(found))


def _is_only_read(escape: ast.AST) -> bool:
    return (
        isinstance(escape, ast.Attribute)
        and is_load(escape)
        and not call_of(escape)
        and not call_taking(escape)
    )


def _is_float32(tensor: ast.expr) -> bool:
    inner = receiver(tensor, *TENSOR_METHODS)
    return inner is not None and (last_name(tensor) == "float" or _is_float32(inner))
