"""Keeps in float32 what apex had in float32, where autocast's float16 would matter.

O1 left `einsum` and its kin alone, and ran `var` and `std` in float32. O2 and O3 cast nothing but the model,
and handed its results on as float32; so all that follows it, the loss above all, ran in float32.
"""

import ast
from collections.abc import Collection
from functools import cache

from codemods.findings import CannotFix, place
from codemods.operations import Operation
from codemods.passes.apex.apex_amp.autocast.dtypes import (
    ARRAY_LIBRARIES,
    LOWERED_ONLY_NATIVELY,
    NOT_FLOATS,
    PRODUCTS,
    VIEWS,
    is_float32_under_autocast,
    is_lowered,
    layers_called,
    operation_of,
    tensors_given,
    type_givers,
)
from codemods.passes.apex.apex_amp.autocast.fragile import (
    cast_to_destination,
    fragile_operands,
    survives_float16,
)
from codemods.passes.apex.apex_amp.autocast.outputs import as_float32
from codemods.passes.apex.apex_amp.autocast.regions import Region
from codemods.passes.apex.apex_amp.autocast.results import Results, is_cast
from codemods.passes.apex.apex_amp.autocast.statistics import Statistics
from codemods.passes.apex.apex_amp.autocast.trails import TensorTrails
from codemods.passes.apex.apex_amp.options import Levels
from codemods.queries import (
    Function,
    Lead,
    Link,
    Origin,
    Program,
    SourceFile,
    ancestors,
    call_of,
    calls_in,
    contains,
    executed,
    last_name,
    position,
    receiver,
    scope_of,
)
from codemods.training.catalogue import TENSOR_METHODS
from codemods.training.roles import is_loss_call

_ONLY_PASS_ON = VIEWS | NOT_FLOATS | {"float", "to", "max", "min", "topk", "append", "print", "format"}


class Widening:
    def __init__(
        self, program: Program, models: Collection[Origin], levels: Levels, regions: Collection[Region]
    ) -> None:
        self._program = program
        self._models = models
        self._levels = levels
        self._results = Results(program)
        self._casts = cache(self._results.casts)
        self._regions = regions
        self._type_givers = cache(lambda lead: list(type_givers(program, lead)))
        self._around = {
            region: self._around_the_model(region.statements) if levels.may_cast_outputs else {}
            for region in regions
        }
        self._outside = {node: None for nodes in self._around.values() for node in nodes}
        self._fixes: dict[ast.AST, list[Operation]] = {}
        self.notes: list[str] = []
        self.ahead: list[ast.expr] = []
        """The model's calls that are to be taken out of their statements, which leave the regions."""
        self.widened: set[ast.AST] = set()
        """The calls, operations and targets that now give float32."""

    @property
    def operations(self) -> list[Operation]:
        return [operation for operations in self._fixes.values() for operation in operations]

    def plan(self, files: Collection[SourceFile]) -> None:
        """Raises CannotFix if float16 would reach code that cannot take it."""
        statistics = Statistics(self._program, self._levels, self._regions, files)
        statistics.check_no_hidden_product()
        links = [link for node in self._outside for link in self._links(node)]
        trails = TensorTrails(self._program, links, self._is_model_call)
        for node in self._outside:
            fragile = fragile_operands(self._program, node)
            for operand in fragile or self._computed_with(node):
                for end in self._ends(trails, operand):
                    if self._is_model_call(end.node) or (
                        fragile and self._is_lowered_tensor(end.node, node, trails)
                    ):
                        if not self._widen(end) and fragile:
                            self._cast_at(node, operand, end.node)
        for file in sorted(files, key=lambda file: file.path):
            self._plan_within(file, files)
        for call, operand in list(statistics.spreads(self.widened)):
            self._fixes.setdefault(operand, [as_float32(operand)])
            self.widened.add(call)

    def _cast_at(self, site: ast.AST, operand: ast.expr, source: ast.AST) -> None:
        """For a value that cannot be cast where it is made."""
        if cast := cast_to_destination(site, operand):
            self._fixes[operand] = [cast]
        elif not survives_float16(self._program, site):
            raise _refusal(source, site)

    def narrowed(self, region: Region) -> Region | None:
        """Up to the model's last call, if autocast would lower the rest and all that it takes is float32."""
        statements, around = region.statements, self._around[region]
        lowered = list(filter(self._is_lowered_outside, around))
        is_wanted = self._levels.casts_outputs or any(fragile_operands(self._program, n) for n in around)
        runs_model = [any(map(self._is_model_call, self._around_the_model([s]))) for s in statements]
        if not (lowered and is_wanted and any(runs_model)):
            return region
        end = len(statements) - runs_model[::-1].index(True)
        if any(map(self._reads_the_model, around)):
            self._note(lowered)
            return region
        ahead = self._separable_call(statements[end - 1])
        end -= ahead is not None
        head = self._around_the_model(statements[:end])
        results = list(filter(self._is_model_call, head))
        if any(node in head for node in lowered) or not all(
            self._results.casts(r, whole=True) for r in results
        ):
            self._note(lowered)
            return region
        for node in set(lowered).intersection(self._fixes):
            if not any(node in nodes for other, nodes in self._around.items() if other != region):
                del self._fixes[node]
        for result in results:
            self._widen(Lead(result), whole=True)
        if ahead:
            self._fixes.pop(ahead, None)
            self.ahead.append(ahead)
        return Region(region.first, statements[end - 1]) if end else None

    def _reads_the_model(self, node: ast.AST) -> bool:
        """What a forward pass leaves on the model is float16, and needs autocast to meet float32."""
        is_state = (
            isinstance(node, ast.Attribute) and not call_of(node) and node.attr not in ("module", "training")
        )
        return is_state and not self._program.values.objects(getattr(node, "value", node)).isdisjoint(
            self._models
        )

    def _note(self, lowered: list[ast.AST]) -> None:
        if self._levels.casts_outputs:
            self.notes.append(f"The code at {place(lowered[0])} now runs in float16; O2 cast only the model.")

    def _is_lowered_outside(self, node: ast.AST) -> bool:
        is_lowering = is_lowered(self._program, node) or self._runs_other_layers(node)
        return is_lowering and not self._is_model_call(node)

    def _separable_call(self, statement: ast.stmt) -> ast.Call | None:
        """`model(x)` in `loss = criterion(model(x), y)`, if the criterion has to leave the region."""
        around = self._around_the_model([statement])
        runs = [node for node in around if self._is_model_call(node)]
        call = runs[0]
        if (
            len(runs) > 1
            or not isinstance(statement, ast.Assign)
            or not any(map(self._is_lowered_outside, around))
        ):
            return None
        if not isinstance(call, ast.Call) or not contains(statement, call):
            return None
        outer = (above for above in ancestors(call) if contains(statement.value, above))
        earlier = (c for c in calls_in(statement) if position(c) < position(call) and not contains(c, call))
        is_first = all(
            isinstance(above, ast.Call | ast.BinOp | ast.Attribute | ast.keyword) for above in outer
        ) and not any(earlier)
        return call if is_first and self._results.is_float_tensor(call) else None

    def _is_model_call(self, node: ast.AST) -> bool:
        """O2 patched `forward` alone."""
        if not isinstance(node, ast.Call):
            return False
        callee = getattr(node.func, "value", node.func) if last_name(node) == "forward" else node.func
        is_candidate = last_name(node) not in TENSOR_METHODS
        return is_candidate and not self._program.values.objects(callee).isdisjoint(self._models)

    def _runs_other_layers(self, node: ast.AST) -> bool:
        """A second model that cannot be seen into."""
        if not isinstance(node, ast.Call) or self._is_model_call(node) or is_loss_call(self._program, node):
            return False
        is_known = self._program.calls.is_seen_into(node) or layers_called(self._program, node)
        return not is_known and any(isinstance(c, ast.Call) for c in self._program.values.callees(node))

    def _links(self, node: ast.AST) -> list[Link]:
        is_followed = isinstance(node, ast.Call) and not self._is_model_call(node)
        return self._program.calls.links(node) if is_followed and isinstance(node, ast.Call) else []

    def _around_the_model(self, statements: list[ast.stmt]) -> dict[ast.AST, None]:
        """All that the statements run, but for the inside of the model."""
        parts: list[ast.AST] = list(statements)
        for part in parts:
            functions = (link.function for call in calls_in(part) for link in self._links(call))
            parts += [function for function in dict.fromkeys(functions) if function not in parts]
        return {node: None for part in parts for node in executed(part)}

    def _computed_with(self, node: ast.AST) -> list[ast.expr]:
        """The operands of a computation that autocast would do in float16."""
        if self._is_model_call(node) or self._links(node) or is_float32_under_autocast(self._program, node):
            return []
        if is_lowered(self._program, node):
            return []  # autocast would undo a cast
        is_passed_on = operation_of(self._program, node) in _ONLY_PASS_ON
        given = [] if is_passed_on or isinstance(node, ast.UnaryOp) else tensors_given(node)
        # A loss that the model itself computes is float32 already.
        return [operand for operand in given if not _is_called_a_loss(operand)]

    def _ends(self, trails: TensorTrails, operand: ast.expr) -> list[Lead]:
        return trails.ends(Lead(operand), self._type_givers)

    def _is_lowered_tensor(self, node: ast.AST, site: ast.AST, trails: TensorTrails) -> bool:
        """Arrays have `@` too, and no `.float()`."""
        program = self._program
        if not is_lowered(program, node):
            return False
        if isinstance(node, ast.Call) or last_name(site).startswith(("masked_fill", "clamp", "fill_")):
            return True

        def is_array(made: ast.AST) -> bool:
            return last_name(made) == "numpy" or program.callee_name(made).startswith(ARRAY_LIBRARIES)

        def is_tensor(made: ast.AST) -> bool:
            is_layer = isinstance(made, ast.Call) and bool(layers_called(program, made))
            return is_layer or self._is_model_call(made) or program.callee_name(made).startswith("torch.")

        def operands(lead: Lead) -> list[Lead]:
            is_told = is_array(lead.node) or is_tensor(lead.node)
            return [] if is_told else list(map(lead.operand, tensors_given(lead.node)))

        ends = [end.node for end in trails.ends(Lead(node), operands)]
        return any(map(is_tensor, ends)) and not any(map(is_array, ends))

    def _plan_within(self, file: SourceFile, files: Collection[SourceFile]) -> None:
        """Calls between layers cannot all be followed, so any of the file's products may run in a region."""
        products = [*file.nodes(ast.BinOp), *file.nodes(ast.Call)]
        sources = {node for node in products if self._was_float32(node)}
        if not sources:
            return
        callers = [other for other in files if other is file or self._are_neighbours(file, other)]
        calls = (call for other in callers for call in other.nodes(ast.Call))
        trails = TensorTrails(
            self._program, (link for call in calls for link in self._program.calls.links(call))
        )
        for other in sorted(callers, key=lambda other: other.path):
            for node in other.nodes(ast.Call, ast.BinOp, ast.Assign, ast.AugAssign):
                for operand in fragile_operands(self._program, node):
                    for end in self._ends(trails, operand):
                        if end.node in sources and self._is_lowered_tensor(end.node, node, trails):
                            self._widen(end)

    def _are_neighbours(self, one: SourceFile, other: SourceFile) -> bool:
        imports = self._program.modules.with_imports
        return other in imports([one]) or one in imports([other])

    def _was_float32(self, node: ast.AST) -> bool:
        """Whether apex may have computed it in float32, though it is in a layer, and autocast will not."""
        name = "matmul" if isinstance(getattr(node, "op", None), ast.MatMult) else last_name(node)
        if isinstance(getattr(node, "func", None), ast.Name):  # it may be imported under another name
            name = operation_of(self._program, node)
        if name not in LOWERED_ONLY_NATIVELY | PRODUCTS or not is_lowered(self._program, node):
            return False
        if is_cast(node) or not self._may_run_in_a_region(node):
            return False
        if name in LOWERED_ONLY_NATIVELY and not self._levels.casts_only_the_model:
            return True
        ends = (
            e
            for given in tensors_given(node)
            for e in TensorTrails(self._program).ends(Lead(given), self._type_givers)
        )
        return self._levels.may_cast_outputs and any(
            last_name(end.node) == "float" and scope_of(end.node) is scope_of(node) for end in ends
        )

    def _may_run_in_a_region(self, node: ast.AST) -> bool:
        if isinstance(scope_of(node), Function | ast.Lambda) and not any(
            scope_of(region.first) is scope_of(node) for region in self._regions
        ):
            return True
        return any(region.holds(node) for region in self._regions)

    def _widen(self, end: Lead, *, whole: bool = False) -> bool:
        node = end.node
        assert isinstance(node, ast.expr)
        if self._is_model_call(node) or (isinstance(node, ast.Call) and layers_called(self._program, node)):
            casts = self._casts(node, whole=whole, keys=end.path[:1])
        else:
            casts = {node: [as_float32(node)]}
        self._fixes |= casts
        self.widened |= casts.keys()
        return bool(casts)


def _is_called_a_loss(node: ast.expr) -> bool:
    return "loss" in last_name(receiver(node, "mean", "sum") or node).lower()


def _refusal(source: ast.AST, site: ast.AST) -> CannotFix:
    return CannotFix(
        f"the code at {place(site)} needs float32, and the result of the call at {place(source)} "
        "would be float16; cast that with `.float()`"
    )
