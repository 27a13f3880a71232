"""The backward passes and steps of a group, and what may run between them."""

import ast
from collections.abc import Callable, Iterable
from typing import TypeGuard

from codemods.fixes.names import variable_holding
from codemods.passes.apex.apex_amp.backwards import Backward
from codemods.passes.apex.apex_amp.groups import makes_a_list, with_members
from codemods.queries import (
    Origin,
    Program,
    Test,
    Visit,
    dotted,
    enclosing_loops,
    last_name,
    receiver,
    runs_after,
    scope_of,
)
from codemods.training.models.usage import models_of
from codemods.training.roles import objects_of

ScalerAt = Callable[[str | None, ast.AST], str]
"""Spells the scaler at a node, given how the optimizer is spelt there."""


class Gradients:
    """The gradients of a group's optimizers. `trace_gradients` fills in the backward passes and steps.

    Where a method takes `owned`, it is asked about those of the optimizers only.
    """

    def __init__(self, program: Program, optimizers: set[Origin]) -> None:
        self.program = program
        self.optimizers = optimizers
        self.owners = self.with_models(optimizers)
        """The optimizers and their models."""
        self.backwards: dict[ast.Call, Backward] = {}
        self.steps: dict[ast.Call, ast.expr] = {}
        """Each step with its optimizer."""

    @property
    def blocks(self) -> list[ast.With]:
        """The `scale_loss` blocks."""
        return [backward.block for backward in self.backwards.values() if backward.block]

    @property
    def calls(self) -> list[ast.Call]:
        """The backward passes and the steps."""
        return [*self.backwards, *self.steps]

    def with_models(self, optimizers: set[Origin]) -> set[Origin]:
        return optimizers.union(*(models_of(self.program, o) for o in optimizers if isinstance(o, ast.Call)))

    def held(self, *nodes: ast.AST) -> set[Origin]:
        """The optimizers that the nodes may hold."""
        return with_members(self.program, *nodes) & self.optimizers

    def stepped(self, node: ast.AST) -> set[Origin]:
        """The optimizers that the node steps."""
        subject = node.args[0] if self.is_tpu_step(node) else receiver(node, "step")
        return self.held(subject) if subject else set()

    def is_tpu_step(self, node: ast.AST) -> TypeGuard[ast.Call]:
        """Whether it is `xm.optimizer_step(optimizer)`, which stays: without CUDA the scaler is disabled."""
        is_step = isinstance(node, ast.Call) and last_name(node) == "optimizer_step" and bool(node.args)
        return is_step and self.program.callee_name(node).startswith("torch_xla.")

    def uses_up(self, node: ast.AST, owned: set[Origin]) -> bool:
        """Whether the node steps one of the optimizers or clears its gradients."""
        return bool(self.stepped(node) & owned) or self._clears(node, owned)

    def _clears(self, node: ast.AST, owned: set[Origin]) -> bool:
        cleared = objects_of(self.program.values, [receiver(node, "zero_grad")])
        return bool(cleared and cleared & self.with_models(owned))

    def loop_over_optimizers(self, node: ast.AST) -> ast.For | None:
        """The `for optimizer in optimizers` that is the innermost loop around the node."""
        match enclosing_loops(node):
            case [ast.For(iter=items) as loop, *_]:
                return (
                    loop
                    if any(map(makes_a_list, self.program.values.objects(items) & self.optimizers))
                    else None
                )
        return None

    def before_step(
        self, start: ast.AST, owned: set[Origin], wanted: Test, *, again: bool = False
    ) -> list[Visit]:
        """As `runs_after`, up to a step of one of the optimizers."""
        return runs_after(
            self.program, start, wanted=wanted, until=lambda node: self.stepped(node) & owned, again=again
        )

    def steps_without_backward(self, start: ast.AST) -> list[ast.Call]:
        """The steps that can run after `start` with no new gradients in between."""
        visits = runs_after(
            self.program, start, wanted=self.steps.__contains__, until=self.backwards.__contains__
        )
        # In a loop over optimizers, the same call steps the next one.
        repeated = start if self.loop_over_optimizers(start) else None
        return [call for call in calls_among(visits) if call is not repeated]

    def may_miss_step(self, start: ast.AST, owned: set[Origin]) -> bool:
        """Whether another backward pass for the optimizers can follow `start` before their step."""
        ours = {call for call, backward in self.backwards.items() if self.held(*backward.optimizers) & owned}
        return bool(self.before_step(start, owned, ours.__contains__, again=True))

    def may_accumulate(self, start: ast.AST) -> bool:
        """Whether a backward pass can follow `start` with neither a step nor a `zero_grad` in between."""

        def ends(node: ast.AST) -> bool:
            return node in self.steps or self._clears(node, self.optimizers)

        return bool(
            runs_after(self.program, start, wanted=self.backwards.__contains__, until=ends, again=True)
        )


def calls_among(visits: list[Visit]) -> list[ast.Call]:
    return [visit.node for visit in visits if isinstance(visit.node, ast.Call)]


def call_chain(visit: Visit) -> list[ast.AST]:
    """The calls that lead to the visited node, outermost first, and then the node."""
    return [*visit.stack, visit.node]


def optimizer_name(
    program: Program, at: ast.AST, optimizers: set[Origin], known: Iterable[ast.expr] = ()
) -> str | None:
    """A variable for one of the optimizers at the node: the first of `known` in its scope, or else any."""
    spelt = (dotted(node) for node in known if scope_of(node) is scope_of(at))
    return next(spelt, None) or variable_holding(program, at, lambda held: held & optimizers)
