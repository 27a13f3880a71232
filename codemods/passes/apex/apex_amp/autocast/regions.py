"""Finds the statements to run under autocast: from the forward pass to the finished loss."""

import ast
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from codemods.queries import (
    Function,
    Loop,
    Origin,
    Program,
    SourceFile,
    additions_in,
    arguments,
    assigned_in,
    attribute_on,
    callers_around,
    calls_in,
    contains,
    decorator_names,
    dotted,
    enclosing_statements,
    executed,
    is_load,
    is_pure,
    is_within,
    last_name,
    method_calls_named,
    nodes_in,
    parent,
    read_in,
    receiver,
    statements_after,
    statements_before,
)
from codemods.training.catalogue import TENSOR_METHODS
from codemods.training.models.usage import is_forward
from codemods.training.roles import is_backward, is_loss_call, takes_gradient


@dataclass(frozen=True)
class Region:
    """Consecutive statements of one block."""

    first: ast.stmt
    last: ast.stmt

    @property
    def statements(self) -> list[ast.stmt]:
        return [self.first, *statements_after(self.first, self.last)]

    def holds(self, node: ast.AST) -> bool:
        return is_within(node, self.statements)


def statements_of(regions: Iterable[Region]) -> list[ast.stmt]:
    return [statement for region in regions for statement in region.statements]


def merged(regions: Collection[Region]) -> list[Region]:
    """Joins regions that overlap, and drops those inside others."""
    found: list[Region] = []
    for region in sorted(regions, key=lambda r: (r.first.lineno, -(r.last.end_lineno or 0))):
        other = next((other for other in found if other.holds(region.first)), None)
        if other is None:
            found.append(region)
        elif not other.holds(region.last):
            found[found.index(other)] = Region(other.first, region.last)
    return found


@dataclass(frozen=True)
class RegionFinder:
    """Finds the code that runs the trained models for a loss."""

    program: Program
    models: Collection[Origin]

    def is_forward(self, node: ast.AST) -> bool:
        """Whether the node is a call that runs a model, itself or in a callee. Its arguments do not count."""
        return isinstance(node, ast.Call) and self.program.calls.runs(
            node,
            lambda inner: (
                is_forward(self.program, inner, self.models) and (inner is node or not contains(node, inner))
            ),
        )

    def may_be_model(self, node: ast.AST) -> bool:
        return not self.program.values.objects(node).isdisjoint(self.models)

    def is_model_call(self, node: ast.AST) -> bool:
        """Whether it calls a model or its `forward`, the only method that O2 patched."""
        if not isinstance(node, ast.Call) or last_name(node) in TENSOR_METHODS:
            return False
        return self.may_be_model(receiver(node, "forward") or node.func)

    def feeding(self, loss: ast.expr, seen: set[ast.expr] | None = None) -> list[Region]:
        """The regions that compute the loss, here or in the callers that pass it in."""
        needed = read_in(loss)
        found: list[Region] = []
        # The loss may be computed in a branch, from a forward pass that stands above the branch.
        for anchor in enclosing_statements(loss):
            self._collect(statements_before(anchor), needed, found)
            if isinstance(parent(anchor), Loop):
                return found
        seen = seen or {loss}
        for _, given in () if found else self._passed_as(loss, needed):
            if given not in seen:
                seen.add(given)
                found += self.feeding(given, seen)
        return found

    def can_hoist(self, loss: ast.expr) -> bool:
        """Whether the expression itself runs the model, and can do so under autocast."""
        return self._has_forward(loss) and not self._needs_own_gradients(loss)

    def computed_as_argument(self, loss: ast.expr) -> Iterator[ast.expr]:
        """`criterion(model(x), y)` in `update(criterion(model(x), y))`, if it can be computed first."""
        for call, given in self._passed_as(loss, {dotted(loss) or ""}):
            others = (node for node in (call.func, *arguments(call)) if node is not given)
            is_whole_statement = isinstance(parent(call), ast.Expr | ast.Assign | ast.Return)
            if is_whole_statement and all(map(is_pure, others)) and self.can_hoist(given):
                yield given

    def _collect(self, earlier: list[ast.stmt], needed: set[str], found: list[Region]) -> None:
        """Adds a region for each stretch between barriers that runs a model for what is needed."""
        tails: list[Region] = []
        while earlier:
            feeding, barrier = self._slice(earlier, needed)
            starts = list(filter(self._has_forward, feeding))
            if not starts and not any(map(self._has_forward, statements_of(found))):
                starts = [s for s in feeding if any(map(self._may_be_forward, calls_in(s)))]
            # What is computed below a barrier may take a model's float16 results from above it.
            computing = [
                s for s in feeding if isinstance(s, ast.Assign | ast.AugAssign | ast.For) and calls_in(s)
            ]
            if starts:
                found += [Region(starts[0], feeding[-1]), *tails]
                tails.clear()
            elif computing:
                tails.append(Region(computing[0], feeding[-1]))
            if isinstance(barrier, ast.If):
                for branch, inputs in ((barrier.body, set(needed)), (barrier.orelse, set(needed))):
                    self._collect(branch, inputs, found)
                    needed |= inputs
            earlier = earlier[: earlier.index(barrier)] if barrier else []

    def _has_forward(self, code: ast.AST) -> bool:
        return any(map(self.is_forward, calls_in(code)))

    def _slice(self, earlier: list[ast.stmt], needed: set[str]) -> tuple[list[ast.stmt], ast.stmt | None]:
        """The statements that feed what is needed, back to a barrier. Adds their inputs to `needed`."""
        found: list[ast.stmt] = []
        for statement in reversed(earlier):
            if self._is_barrier(statement):
                return found, statement
            assigned = assigned_in(statement)
            if needed & {*assigned, *dict(additions_in(statement)), *self._set_by_forward(statement)}:
                found.insert(0, statement)
                if isinstance(statement, ast.Assign):
                    needed -= assigned
                needed |= read_in(statement) | _updated_in_place(statement)
        return found, None

    def _set_by_forward(self, statement: ast.stmt) -> set[str]:
        """The attributes that a call such as `self.forward()` leaves its results in."""
        if not isinstance(statement, ast.Expr) or not self.is_forward(statement.value):
            return set()
        functions = self.program.calls.functions_run_by(statement)
        return {name for function in functions for name in assigned_in(function) if "." in name}

    def _is_barrier(self, statement: ast.stmt) -> bool:
        """Whether no region may span the statement.

        Autocast caches its float16 copies of the weights, so it must not span a change to them.
        """
        # A model may well update its own buffers as it runs; a helper such as an attack changes weights.
        is_helper = isinstance(statement, ast.Expr) and not self.is_forward(statement.value)
        run = self.program.calls.all_run_by(statement) if is_helper else executed(statement)
        interrupts = any(
            isinstance(node, ast.Yield | ast.YieldFrom) or last_name(node) in ("load_state_dict", "autocast")
            for node in executed(statement)
        )
        return any(map(_edits_weights, run)) or interrupts or self._needs_own_gradients(statement)

    def _needs_own_gradients(self, code: ast.AST) -> bool:
        """Whether the code trains, differentiates, or runs the model with gradients off."""
        runs = self.program.calls.runs
        return runs(code, _trains) or runs(
            code, lambda node: self._runs_model_without_gradients(node) or takes_gradient(self.program, node)
        )

    def _runs_model_without_gradients(self, node: ast.AST) -> bool:
        # Copies of the weights that are cached without gradients would cut the real forward pass's graph.
        if isinstance(node, ast.With):
            modes = {last_name(item.context_expr) for item in node.items}
        else:
            modes = decorator_names(node) if isinstance(node, Function) else set()
        is_off = not modes.isdisjoint(("no_grad", "inference_mode"))
        return is_off and any(map(self._runs_trained_model, calls_in(node)))

    def _runs_trained_model(self, call: ast.Call) -> bool:
        subjects = (call.func, getattr(call.func, "value", call.func), *arguments(call))
        return any(map(self.may_be_model, subjects)) and is_forward(self.program, call, self.models)

    def _may_be_forward(self, call: ast.Call) -> bool:
        """Whether it calls a variable that cannot be traced, such as a model from an unknown caller."""
        program = self.program
        is_plain_variable = isinstance(call.func, ast.Name) or (
            (dotted(call.func) or "").count(".") == 1 and "self" in read_in(call.func)
        )
        return is_plain_variable and not (
            program.callee_name(call) or program.calls.links(call) or is_loss_call(program, call)
        )

    def _passed_as(self, at: ast.AST, names: set[str]) -> Iterator[tuple[ast.Call, ast.expr]]:
        """What callers give for these parameters of the function around the node.

        A caller that is out of sight gets no region, and so runs in float32.
        """
        for link in callers_around(self.program, at).found:
            for given in arguments(link.call):
                if last_name(link.parameter_for(given)) in names:
                    yield link.call, given


def _trains(node: ast.AST) -> bool:
    return is_backward(node) or (receiver(node, "step") is not None and not getattr(node, "args", ()))


def _updated_in_place(statement: ast.stmt) -> set[str]:
    """`loss` in `loss += penalty`, which is read as well as assigned."""
    return {dotted(node.target) or "" for node in executed(statement) if isinstance(node, ast.AugAssign)}


def _edits_weights(node: ast.AST) -> bool:
    if not isinstance(node, ast.Attribute) or node.attr not in ("data", "weight"):
        return False
    above = parent(node)
    is_in_place = last_name(attribute_on(node)).endswith("_")
    return is_in_place or not is_load(node) or (isinstance(above, ast.Subscript) and not is_load(above))


def entries_under_autocast(program: Program, files: Collection[SourceFile]) -> list[Function | ast.Lambda]:
    """The functions that any region may run, since calls between layers cannot all be followed.

    They are the files' `forward` methods and forward hooks.
    """
    given = (call.args[0] for call in method_calls_named(files, "register_forward_hook") if call.args)
    hooks = (h for node in given for h in program.values.nodes(node) if isinstance(h, Function | ast.Lambda))
    return [*(f for f in nodes_in(files, ast.FunctionDef) if f.name == "forward"), *hooks]
