"""Finds the forward pass behind a loss: above it, in its callers, or in another method of its class."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field

from codemods.passes.apex.apex_amp.autocast.dtypes import has_autocast_off
from codemods.passes.apex.apex_amp.autocast.regions import (
    Region,
    RegionFinder,
    has_gradients_off,
    statements_of,
)
from codemods.queries import (
    Function,
    Link,
    Loop,
    additions_in,
    arguments,
    assigned_in,
    callers_around,
    calls_in,
    class_of_method,
    dotted,
    enclosing_statements,
    executed,
    is_pure,
    last_name,
    parent,
    read_in,
    scope_of,
    statement_of,
    statements_before,
)
from codemods.training.roles import is_backward, is_loss_call


@dataclass
class ForwardPass:
    """What computes one loss."""

    regions: list[Region] = field(default_factory=list)
    inline: list[ast.expr] = field(default_factory=list)
    """The loss, or a caller's argument for it, if that runs the model and can be computed ahead."""
    left_out: list[ast.stmt] = field(default_factory=list)
    """The statements that run a model for the loss, and that no region can hold."""
    missing: list[ast.AST] = field(default_factory=list)
    """The loss, or the calls that pass it in, where no forward pass was found."""
    is_cast_already: bool = False

    @property
    def is_found(self) -> bool:
        return bool(self.regions or self.inline or self.is_cast_already)

    def add(self, other: "ForwardPass") -> None:
        self.regions += other.regions
        self.inline += other.inline
        self.left_out += other.left_out
        self.missing += other.missing
        self.is_cast_already |= other.is_cast_already


def forward_pass_behind(finder: RegionFinder, loss: ast.expr) -> ForwardPass:
    return _Search(finder).behind(loss, [loss], read_in(loss))


class _Search:
    def __init__(self, finder: RegionFinder) -> None:
        self._finder = finder
        self._program = finder.program
        self._seen: set[ast.AST] = set()

    def behind(
        self,
        at: ast.AST,
        values: list[ast.expr],
        needed: set[str],
        *,
        is_extra: bool = False,
        is_sure: bool = False,
    ) -> ForwardPass:
        """What computes the values and the `needed` variables, as they are at the node.

        `is_extra` says that a model is known to run later, so that finding none here is no loss.
        `is_sure` says that the search has left a loop.
        """
        self._seen.add(at)
        finder = self._finder
        walk = _Walk(finder, needed, is_sure=is_sure or is_extra)
        found = walk.above(at)
        if walk.apart and not any(map(finder.has_forward, statements_of(found.regions))):
            walk = _Walk(finder, needed, is_sure=is_sure or is_extra, is_lenient=True)
            found = walk.above(at)
        for value in values:
            if finder.has_forward(value) and not is_extra:
                if not finder.is_barrier(value) and (value is at or _can_go_first(value, at)):
                    found.inline.append(value)
                else:
                    found.left_out.append(statement_of(value))
        is_known = is_extra or found.is_found or bool(found.left_out)
        found.regions += (Region(statement, statement) for statement in walk.apart)
        callers = list(self._callers(at, walk, is_extra=is_known) if walk.has_reached_entry else ())
        for each in callers:
            found.add(each)
        if not (is_known or any(each.is_found for each in callers)):
            stored = self._in_other_methods(at, walk.needed)
            found.missing = [] if stored.is_found else [at]
            found.add(stored)
        return found

    def _callers(self, at: ast.AST, walk: "_Walk", *, is_extra: bool) -> Iterator[ForwardPass]:
        """What each known caller computes for the parameters and attributes that are needed."""
        needed = walk.needed
        attributes = {name for name in needed if name.startswith("self.")}
        for link in callers_around(self._program, at).found:
            values = _given_for(link, needed)
            if link.call not in self._seen and (values or attributes):
                wanted = attributes.union(*map(read_in, values))
                yield self.behind(link.call, values, wanted, is_extra=is_extra, is_sure=walk.is_sure)

    def _in_other_methods(self, at: ast.AST, needed: set[str]) -> ForwardPass:
        """What computes the needed attributes in the other methods of the class, whoever calls those."""
        found, scope = ForwardPass(), scope_of(at)
        owner = class_of_method(scope)
        attributes = {name for name in needed if name.startswith("self.")}
        for cls in self._program.classes.lineage(owner) if owner else ():
            for method in cls.body:
                if isinstance(method, Function) and method is not scope and method.name != "__init__":
                    if attributes & assigned_in(method) and not has_gradients_off(method):
                        found.add(_Walk(self._finder, attributes, is_sure=True).through(method.body))
        return found


class _Walk:
    """Goes up through one function, and keeps track of the variables that are still `needed`."""

    def __init__(
        self, finder: RegionFinder, needed: set[str], *, is_sure: bool, is_lenient: bool = False
    ) -> None:
        """With `is_sure`, only a call of a layer starts a region. With `is_lenient`, fewer things end one."""
        self._finder = finder
        self.is_sure = is_sure
        self._is_lenient = is_lenient
        self._found = ForwardPass()
        self.needed = set(needed)
        self.apart: list[ast.stmt] = []
        """The statements that run a model, and are better off in a region of their own."""
        self.has_reached_entry = False

    def above(self, node: ast.AST) -> ForwardPass:
        # The loss may be computed in a branch, from a forward pass that stands above the branch.
        for anchor in enclosing_statements(node):
            self.through(statements_before(anchor))
            if isinstance(loop := parent(anchor), Loop):
                if self.is_sure or self._found.is_found or self._found.left_out or self.apart:
                    return self._found
                # Above a loop, much that is given a model only sets it up.
                self.is_sure = True
                if isinstance(loop, ast.For) and self.needed & assigned_in(loop.target):
                    self.needed |= read_in(loop.iter)
            elif isinstance(block := parent(anchor), ast.With) and _is_autocast(block):
                self._found.is_cast_already = True
        self.has_reached_entry = True
        return self._found

    def through(self, earlier: list[ast.stmt]) -> ForwardPass:
        """Adds a region for each stretch between barriers that runs a model for what is needed."""
        finder, found = self._finder, self._found.regions
        tails: list[Region] = []
        while earlier:
            feeding, barrier = self._slice(earlier)
            starts = list(filter(self._runs_model, feeding))
            if not starts and not self.is_sure and not any(map(finder.has_forward, statements_of(found))):
                starts = [s for s in feeding if any(map(finder.may_be_forward, calls_in(s)))]
            # What is computed below a barrier may take a model's float16 results from above it.
            computing = list(filter(self._computes, feeding))
            if starts:
                found += [Region(starts[0], feeding[-1]), *tails]
                tails.clear()
            elif computing:
                tails.append(Region(computing[0], feeding[-1]))
            count = len(found)
            if barrier:
                self._enter(barrier)
            if len(found) > count:
                found += tails
                tails.clear()
            earlier = earlier[: earlier.index(barrier)] if barrier else []
        return self._found

    def _enter(self, barrier: ast.stmt) -> None:
        """Looks for regions within a statement that none can span."""
        if isinstance(barrier, ast.If):
            before = self.needed
            after = set(before)
            for branch in (barrier.body, barrier.orelse):
                self.needed = set(before)
                self.through(branch)
                after |= self.needed
            self.needed = after
        elif not self._feeds(barrier):
            return
        elif isinstance(barrier, ast.With) and has_autocast_off(barrier.body[0]):
            self.needed |= read_in(barrier)
            self._found.left_out += filter(self._runs_model, [barrier])
        elif isinstance(barrier, ast.With) and _is_autocast(barrier):
            self._found.is_cast_already = True
        elif isinstance(barrier, ast.With | ast.Try | ast.For | ast.While) and not has_gradients_off(barrier):
            before = set(self.needed)
            self.through(barrier.body)
            self.needed |= before
        elif self._runs_model(barrier) and not self._finder.is_barrier(barrier):
            self.apart.append(barrier)
        elif self._runs_model(barrier) and not self._finder.program.calls.runs(barrier, is_backward):
            self._found.left_out.append(barrier)

    def _slice(self, earlier: list[ast.stmt]) -> tuple[list[ast.stmt], ast.stmt | None]:
        """The statements that feed what is needed, back to a barrier. Their inputs are needed in turn."""
        found: list[ast.stmt] = []
        for statement in reversed(earlier):
            if isinstance(statement, Function | ast.ClassDef):
                continue
            if self._is_barrier(statement):
                return found, statement
            if self._feeds(statement):
                found.insert(0, statement)
                if isinstance(statement, ast.Assign):
                    self.needed -= assigned_in(statement)
                self.needed |= read_in(statement) | _updated_in_place(statement)
        return found, None

    def _is_barrier(self, statement: ast.stmt) -> bool:
        finder = self._finder
        if finder.is_barrier(statement):
            return True
        is_simple = not hasattr(statement, "body")
        is_wanted = (
            self._is_lenient and is_simple and self._feeds(statement) and finder.has_forward(statement)
        )
        return not is_wanted and finder.is_better_left_out(statement)

    def _feeds(self, statement: ast.stmt) -> bool:
        written = {*assigned_in(statement), *dict(additions_in(statement)), *self._set_by_forward(statement)}
        return not self.needed.isdisjoint(written)

    def _set_by_forward(self, statement: ast.stmt) -> set[str]:
        """The attributes that a call such as `self.forward()` leaves its results in."""
        if not isinstance(statement, ast.Expr) or not self._finder.is_forward(statement.value):
            return set()
        functions = self._finder.program.calls.functions_run_by(statement)
        return {name for function in functions for name in assigned_in(function) if "." in name}

    def _runs_model(self, statement: ast.stmt) -> bool:
        finder = self._finder
        if not self.is_sure or not finder.has_forward(statement):
            return finder.has_forward(statement)
        return finder.calls_a_layer(statement) and not finder.sets_up_a_model(statement)

    def _computes(self, statement: ast.stmt) -> bool:
        if isinstance(statement, ast.If):
            return any(is_loss_call(self._finder.program, call) for call in calls_in(statement))
        return isinstance(statement, ast.Assign | ast.AugAssign | ast.For) and bool(calls_in(statement))


def _given_for(link: Link, names: set[str]) -> list[ast.expr]:
    return [given for given in arguments(link.call) if last_name(link.parameter_for(given)) in names]


def _can_go_first(value: ast.expr, call: ast.AST) -> bool:
    """Whether `criterion(model(x), y)` in `update(criterion(model(x), y))` can be computed ahead."""
    if not isinstance(call, ast.Call) or not isinstance(parent(call), ast.Expr | ast.Assign | ast.Return):
        return False
    return all(is_pure(other) for other in (call.func, *arguments(call)) if other is not value)


def _is_autocast(block: ast.With) -> bool:
    return any(last_name(item.context_expr) == "autocast" for item in block.items)


def _updated_in_place(statement: ast.stmt) -> set[str]:
    """`loss` in `loss += penalty`, which is read as well as assigned."""
    return {dotted(node.target) or "" for node in executed(statement) if isinstance(node, ast.AugAssign)}
