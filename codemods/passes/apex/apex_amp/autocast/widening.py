"""Keeps in float32 what apex had in float32, where autocast's float16 would matter. To widen is to cast so.

O1 left `einsum` and the like alone, and ran `var` and `std` in float32. O2 and O3 cast nothing but the model,
and handed its results on as float32; so all that follows it, the loss above all, ran in float32.
"""

import ast
import itertools
from collections.abc import Collection, Iterable, Iterator
from functools import cache, partial

from codemods.findings import place
from codemods.operations import Operation
from codemods.passes.apex.apex_amp.autocast.definitions import any_as_float32
from codemods.passes.apex.apex_amp.autocast.dtypes import (
    LOWERED_ONLY_NATIVELY,
    NOT_FLOATS,
    PRODUCTS,
    IsFloatTensor,
    dtype_sources,
    is_float32_under_autocast,
    is_lowered,
)
from codemods.passes.apex.apex_amp.autocast.fragile import (
    cast_to_destination,
    fragile_operands,
    only_reads,
    survives_float16,
)
from codemods.passes.apex.apex_amp.autocast.model_results import Casts, ModelResults, is_cast
from codemods.passes.apex.apex_amp.autocast.reach import Reach
from codemods.passes.apex.apex_amp.autocast.regions import Region, RegionFinder
from codemods.passes.apex.apex_amp.autocast.statistics import Statistics
from codemods.passes.apex.apex_amp.options import Levels
from codemods.passes.apex.suffixes import as_float32
from codemods.queries import (
    Function,
    Imported,
    Lead,
    SourceFile,
    ancestors,
    call_of,
    calls_in,
    contains,
    executed,
    file_of,
    last_name,
    nodes_in,
    position,
    reachable,
    receiver,
    scope_of,
)
from codemods.training.catalogue import names
from codemods.training.roles import is_loss_call
from codemods.training.tensors.operations import (
    VIEWS,
    TensorTrails,
    calls_an_instance,
    layers_called,
    makes_array,
    operands_of,
    operation_of,
    trails_called_from,
)

_ONLY_PASS_ON = VIEWS | NOT_FLOATS | names("float to max min topk append print format")


class Widening:
    """Collects the casts: call `plan` first, and then `narrowed` for each region."""

    def __init__(
        self, finder: RegionFinder, levels: Levels, regions: Collection[Region], reach: Reach
    ) -> None:
        self._program = program = finder.program
        self._finder = finder
        self._is_model_call = finder.is_model_call
        self._levels = levels
        self._reach = reach
        self._results = ModelResults(program)
        self._result_casts = cache(self._results.casts)
        self._around = {
            region: self._around_the_model(region.statements) if levels.may_cast_outputs else {}
            for region in regions
        }
        self._casts: Casts = {}
        self._plain_trails = TensorTrails(self._program)
        self._arrays: dict[ast.expr, bool] = {}
        self.notes: list[str] = []
        self.hoisted: list[ast.expr] = []
        """The model's calls that are to be taken out of their statements, which leave the regions."""
        self.widened: set[ast.AST] = set()
        """The calls, operations and targets that give float32 after the fix."""

    @property
    def operations(self) -> list[Operation]:
        return [operation for operations in self._casts.values() for operation in operations]

    def plan(self, files: list[SourceFile], statistics: Statistics) -> None:
        self._widen_around_the_model()
        self._widen_products(files)
        for call, operand in list(statistics.spreads(self.widened)):
            self._casts.setdefault(operand, [as_float32(operand)])
            self.widened.add(call)

    def narrowed(self, region: Region) -> Region | None:
        """The region up to the model's last call, if autocast would lower the rest and O2 did not.

        All that the rest takes from the model has to be float32 then. None if no statement is left.
        """
        statements, around = region.statements, self._around[region]
        lowered = list(filter(self._is_lowered_outside_model, around))
        is_wanted = self._levels.casts_outputs or any(fragile_operands(self._program, n) for n in around)
        running = [statement for statement in statements if self._model_calls([statement])]
        if not (lowered and is_wanted and running):
            return region
        if any(map(self._reads_model_state, around)):
            return self._left_whole(region, lowered[0])
        hoisted = self._hoistable_call(running[-1])
        head = statements[: statements.index(running[-1]) + (hoisted is None)]
        if not self._around_the_model(head).keys().isdisjoint(lowered):
            return self._left_whole(region, lowered[0])
        results = [self._result_casts(call) for call in self._model_calls(head)]
        if not all(results):
            return self._left_whole(region, lowered[0])
        for node in lowered:
            if not any(node in nodes for other, nodes in self._around.items() if other != region):
                self._casts.pop(node, None)
        for casts in results:
            self._add(casts)
        if hoisted:
            self._casts.pop(hoisted, None)
            self.hoisted.append(hoisted)
        return Region(region.first, head[-1]) if head else None

    def _left_whole(self, region: Region, lowered: ast.AST) -> Region:
        if self._levels.casts_outputs:
            self.notes.append(f"The code at {place(lowered)} now runs in float16; O2 cast only the model.")
        return region

    def _widen_around_the_model(self) -> None:
        """Widens the model's results that the regions compute with, and what reaches a fragile operation."""
        outside = {node: None for nodes in self._around.values() for node in nodes}
        callers = itertools.filterfalse(self._is_model_call, outside)
        trails = trails_called_from(self._program, callers, self._is_model_call)
        fragile = {site: fragile_operands(self._program, site) for site in outside}
        plain = (operand for site in outside if not fragile[site] for operand in self._computed_with(site))
        for end in dtype_sources(trails, *plain):
            if self._is_model_call(end.node):
                self._widen(end)
        for site, operands in fragile.items():
            for operand in operands:
                for end in dtype_sources(trails, operand):
                    is_half = self._is_model_call(end.node) or self._is_lowered_tensor(
                        end.node, trails, is_tensor=_takes_only_tensors(site)
                    )
                    if is_half and not self._widen(end):
                        self._widen_unknown(site, operand, end.node)

    def _widen_products(self, files: list[SourceFile]) -> None:
        """Widens the products that were float32, and reach a fragile operation."""
        products = set(filter(self._was_float32, nodes_in(files, ast.BinOp, ast.Call)))
        homes, imports = set(map(file_of, products)), partial(Imported, self._program)
        neighbours = [
            file for file in files if file in imports(homes).followed or homes & imports([file]).followed
        ]
        trails = trails_called_from(self._program, nodes_in(neighbours, ast.Call))
        operands: dict[bool, list[ast.expr]] = {True: [], False: []}
        for site in nodes_in(neighbours, ast.Call, ast.BinOp, ast.Assign, ast.AugAssign):
            operands[_takes_only_tensors(site)] += fragile_operands(self._program, site)
        for is_tensor, values in operands.items():
            for end in dtype_sources(trails, *values):
                if end.node in products and self._is_lowered_tensor(end.node, trails, is_tensor=is_tensor):
                    if self._reach.includes(end.node):
                        self._widen(end)

    def _widen(self, end: Lead) -> bool:
        """Casts a value where it is made. Returns whether that can be done."""
        node = end.node
        assert isinstance(node, ast.expr)
        is_result = self._is_model_call(node) or layers_called(self._program, node)
        casts: Casts = self._result_casts(node, end.path[:1]) if is_result else {node: [as_float32(node)]}
        self._add(casts)
        return bool(casts)

    def _add(self, casts: Casts) -> None:
        self._casts |= casts
        self.widened |= casts.keys()

    def _widen_unknown(self, site: ast.AST, operand: ast.expr, source: ast.AST) -> None:
        """Keeps float16 from a fragile site, where the source of its operand may give no tensor of floats."""
        program = self._program
        assert isinstance(source, ast.expr)
        if cast := cast_to_destination(site, operand):
            self._casts[operand] = [cast]
        elif survives_float16(program, site) or self._is_array(operand):
            return
        elif not only_reads(site):
            self._add({source: any_as_float32(program, source)})
        elif (
            IsFloatTensor(program).of(operand) or receiver(site, "clamp", "clamp_min", "clamp_max") is operand
        ):
            self._add({operand: [as_float32(operand)]})
        else:
            self._add({operand: any_as_float32(program, operand)})

    def _is_array(self, operand: ast.expr) -> bool:
        """Whether it has become a NumPy array. The tensor is then cast where that happens."""
        if operand not in self._arrays:
            ends = dtype_sources(self._plain_trails, operand, is_final=partial(makes_array, self._program))
            self._arrays[operand] = any(last_name(end.node) == "numpy" for end in ends)
        return self._arrays[operand]

    def _around_the_model(self, statements: Iterable[ast.AST]) -> dict[ast.AST, None]:
        """All that the statements run, but for the inside of the model."""

        def callees(part: ast.AST) -> Iterator[Function]:
            calls = itertools.filterfalse(self._is_model_call, calls_in(part))
            return (link.function for call in calls for link in self._program.calls.links(call))

        return {node: None for part in reachable(statements, callees) for node in executed(part)}

    def _model_calls(self, statements: list[ast.stmt]) -> list[ast.Call]:
        around = self._around_the_model(statements)
        return [node for node in around if isinstance(node, ast.Call) and self._is_model_call(node)]

    def _reads_model_state(self, node: ast.AST) -> bool:
        # What a forward pass leaves on the model is float16, and needs autocast to meet float32.
        if not isinstance(node, ast.Attribute) or call_of(node) or node.attr in ("module", "training"):
            return False
        return self._finder.may_be_model(node.value)

    def _is_lowered_outside_model(self, node: ast.AST) -> bool:
        is_lowering = is_lowered(self._program, node) or self._calls_unknown_layer(node)
        return is_lowering and not self._is_model_call(node)

    def _calls_unknown_layer(self, node: ast.AST) -> bool:
        program = self._program
        if not isinstance(node, ast.Call) or is_loss_call(program, node):
            return False
        is_known = program.calls.is_seen_into(node) or layers_called(program, node)
        return not is_known and calls_an_instance(program, node)

    def _hoistable_call(self, statement: ast.stmt) -> ast.Call | None:
        """`model(x)` in `loss = criterion(model(x), y)`, if the criterion has to leave the region."""
        call, *others = self._model_calls([statement])
        if others or not isinstance(statement, ast.Assign) or not contains(statement, call):
            return None
        if not any(map(self._is_lowered_outside_model, self._around_the_model([statement]))):
            return None
        outer = (above for above in ancestors(call) if contains(statement.value, above))
        is_always_run = all(isinstance(a, ast.Call | ast.BinOp | ast.Attribute | ast.keyword) for a in outer)
        is_first = all(position(c) >= position(call) or contains(c, call) for c in calls_in(statement))
        return call if is_always_run and is_first and self._results.is_float_tensor(call) else None

    def _computed_with(self, node: ast.AST) -> list[ast.expr]:
        """The operands of a computation that autocast would do in float16, and that a cast can change."""
        program = self._program
        if isinstance(node, ast.Call) and (self._is_model_call(node) or program.calls.links(node)):
            return []
        is_cast_by_autocast = is_float32_under_autocast(program, node) or is_lowered(program, node)
        if (
            is_cast_by_autocast
            or operation_of(program, node) in _ONLY_PASS_ON
            or isinstance(node, ast.UnaryOp)
        ):
            return []
        # A loss that the model itself computes is float32 already.
        return [operand for operand in operands_of(node) if not _is_named_as_loss(operand)]

    def _is_lowered_tensor(self, node: ast.AST, trails: TensorTrails, *, is_tensor: bool) -> bool:
        """Whether autocast lowers the operation, and its result is a tensor. Arrays have `@` too."""
        program = self._program
        if not is_lowered(program, node):
            return False
        if isinstance(node, ast.Call) or is_tensor:
            return True

        def makes_tensor(made: ast.AST) -> bool:
            is_torch = program.callee_name(made).startswith("torch.")
            return is_torch or bool(layers_called(program, made)) or self._is_model_call(made)

        def operands(lead: Lead) -> Iterable[Lead]:
            is_known = makes_array(program, lead.node) or makes_tensor(lead.node)
            return () if is_known else map(lead.operand, operands_of(lead.node))

        ends = [end.node for end in trails.ends(Lead(node), operands)]
        return any(map(makes_tensor, ends)) and not any(makes_array(program, end) for end in ends)

    def _was_float32(self, node: ast.AST) -> bool:
        """Whether apex may have computed the product in float32, even in a layer, and autocast will not."""
        name = "matmul" if isinstance(getattr(node, "op", None), ast.MatMult) else last_name(node)
        if isinstance(getattr(node, "func", None), ast.Name):  # it may be imported under another name
            name = operation_of(self._program, node)
        if name not in LOWERED_ONLY_NATIVELY | PRODUCTS or not is_lowered(self._program, node):
            return False
        if is_cast(node):
            return False
        if name in LOWERED_ONLY_NATIVELY and not self._levels.casts_only_the_model:
            return True
        trails = TensorTrails(self._program)
        ends = (end.node for given in operands_of(node) for end in dtype_sources(trails, given))
        return self._levels.may_cast_outputs and any(
            last_name(end) == "float" and scope_of(end) is scope_of(node) for end in ends
        )


def _takes_only_tensors(site: ast.AST) -> bool:
    return last_name(site).startswith(("masked_fill", "clamp", "fill_"))


def _is_named_as_loss(node: ast.expr) -> bool:
    return "loss" in last_name(receiver(node, "mean", "sum") or node).lower()
