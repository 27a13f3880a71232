"""Follows gradients from each backward pass to the step that uses them.

apex unscales after every backward; GradScaler does so once per step. The plan treats every backward,
gradient read and step of the optimizers alike, whatever flags they stand under. A disabled scaler
makes all of them plain again, so the flags never have to agree with one another.
"""

import ast
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import partial

from codemods.findings import CannotFix, place
from codemods.passes.apex.apex_amp.doubts import batch_loops, check_wrappers, check_yield, is_doubtful
from codemods.passes.apex.apex_amp.groups import loop_over_optimizers, with_members
from codemods.queries import (
    Origin,
    Program,
    SourceFile,
    Visit,
    arguments,
    assigned_in,
    call_of,
    calls_in,
    conditions_of,
    contains,
    dotted,
    enclosing_loops,
    file_of,
    flow_from,
    last_name,
    parent,
    position,
    read_in,
    receiver,
    remembered,
    runs_after,
    scope_of,
    statement_of,
)
from codemods.training.models.usage import models_of
from codemods.training.roles import is_backward, is_optimizer, scheduler_kind, update_by, updates_of
from codemods.training.scalers.gradient_reads import (
    is_gradient_read,
    owners_of_parameters,
    reads_input_gradient,
)
from codemods.training.scalers.scale_degree import is_scale_blind


@dataclass
class Backward:
    call: ast.Call
    optimizers: list[ast.expr]
    """The optimizers whose gradients it fills, spelt as at the nearest site that names them."""
    block: ast.With | None = None
    steps: list[ast.Call] = field(default_factory=list)
    reads: list[tuple[Visit, ast.expr]] = field(default_factory=list)
    """What looks at the gradients before they are stepped, and whose they are."""

    @property
    def statement(self) -> ast.stmt:
        return self.block or statement_of(self.call)


class Gradients:
    def __init__(self, program: Program, optimizers: Collection[Origin], seeds: Iterable[Backward]) -> None:
        self._program = program
        self._optimizers = set(optimizers)
        self.owners = self._with_models(self._optimizers)
        """The optimizers and their models."""
        self.backwards = {seed.call: seed for seed in seeds}
        self.steps: dict[ast.Call, ast.expr] = {}
        """Each step with its optimizer."""
        pending = list(self.backwards.values())
        while pending:
            for backward in pending:
                self._follow(backward)
            pending = self._other_backwards()
            self.backwards.update((backward.call, backward) for backward in pending)
        if not self.steps:
            raise CannotFix("no `step()` of this optimizer can be traced; call it directly")
        self._check_steps()

    def _held(self, node: ast.AST) -> set[Origin]:
        return with_members(self._program, node) & self._optimizers

    def stepped(self, node: ast.AST) -> set[Origin]:
        """The optimizers that the node steps."""
        subject = (
            node.args[0] if isinstance(node, ast.Call) and self._is_on_tpu(node) else receiver(node, "step")
        )
        return self._held(subject) if subject else set()

    def loop_over_optimizers(self, node: ast.AST) -> ast.For | None:
        return loop_over_optimizers(self._program, node, self._optimizers)

    def _is_on_tpu(self, call: ast.Call) -> bool:
        """Without CUDA the scaler is disabled, so such a step stays as it is."""
        is_step = last_name(call) == "optimizer_step" and bool(call.args)
        return is_step and self._program.callee_name(call).startswith("torch_xla.")

    def _clears(self, node: ast.AST, owned: set[Origin]) -> bool:
        subject = receiver(node, "zero_grad")
        return subject is not None and bool(self._program.values.objects(subject) & self._with_models(owned))

    def _follow(self, backward: Backward) -> None:
        for optimizer in backward.optimizers:
            owned = self._held(optimizer)
            visits = self._until_stepped(backward.call, owned)
            steps = [v.node for v in visits if isinstance(v.node, ast.Call) and self.stepped(v.node) & owned]
            for visit in visits:
                self._check_is_no_hidden_step(visit.node)
                if _yields(visit.node) and not visit.stack:
                    check_yield(self._program, visit.node, self.owners)
                # Inside a block, apex too showed the gradients scaled.
                sites = (*visit.stack, visit.node)
                blocks = (other.block for other in self.backwards.values() if other.block)
                is_inside = any(contains(block, site) for block in blocks for site in sites)
                if not is_inside and self._is_read_of(visit.node, owned):
                    backward.reads.append((visit, optimizer))
            if not steps and (backward.reads or not self._input_reads(backward.call)):
                raise CannotFix(
                    f"no `step()` can be traced after the backward pass at {place(backward.call)}; "
                    "call the optimizer's `step()` directly"
                )
            check_wrappers(self._program, backward.call, steps)
            steps = [step for step in steps if not self._is_on_tpu(step)]
            backward.steps += steps
            self.steps.update((step, receiver(step, "step") or optimizer) for step in steps)

    def _input_reads(self, backward: ast.Call) -> list[ast.AST]:
        is_read = partial(reads_input_gradient, self._program)
        return [
            visit.node for visit in runs_after(self._program, backward, wanted=is_read, until=is_backward)
        ]

    def _until_stepped(self, start: ast.AST, owned: set[Origin]) -> list[Visit]:
        def is_wanted(node: ast.AST) -> bool:
            is_step = isinstance(node, ast.Call) and "step" in last_name(node)
            return is_step or _yields(node) or self._may_read(node)

        def ends(node: ast.AST) -> bool:
            return bool(self.stepped(node) & owned) or self._clears(node, owned)

        return runs_after(self._program, start, wanted=is_wanted, until=ends)

    def _check_is_no_hidden_step(self, node: ast.AST) -> None:
        program = self._program
        if not isinstance(node, ast.Call) or "step" not in last_name(node) or self.stepped(node):
            return
        made = program.values.objects(node.func.value) if isinstance(node.func, ast.Attribute) else set()
        wrappers = [o for o in made if isinstance(o, ast.Call) and not scheduler_kind(program, o)]
        is_given = any(self._held(given) for call in (node, *wrappers) for given in arguments(call))
        is_schedule = any(
            re.search("(?i)sched|warmup|LR$", name)
            for name in (dotted(node.func) or "", *map(last_name, wrappers))
        )
        if is_given and not is_schedule and not program.calls.is_seen_into(node):
            raise CannotFix(f"the call at {place(node)} may step the optimizer out of sight of the scaler")

    def _may_read(self, node: ast.AST) -> bool:
        program = self._program
        return is_gradient_read(program, node) or (
            not self.stepped(node) and is_doubtful(program, node, self.owners)
        )

    def _is_read_of(self, node: ast.AST, owned: set[Origin]) -> bool:
        """Whether the node reads gradients that are not surely another optimizer's."""
        if not self._may_read(node):
            return False
        given = arguments(node) if isinstance(node, ast.Call) else []
        owners = {
            origin for parameters in given for origin in owners_of_parameters(self._program, parameters)
        }
        return not owners or not owners <= self._with_models(self._optimizers - owned) - self._with_models(
            owned
        )

    def _with_models(self, optimizers: set[Origin]) -> set[Origin]:
        return optimizers.union(*(models_of(self._program, o) for o in optimizers if isinstance(o, ast.Call)))

    def _other_backwards(self) -> list[Backward]:
        """Plain backward passes whose gradients reach one of the steps: they have to be scaled too."""
        files = {file_of(node) for node in (*self.backwards, *self.steps)}
        feeding = [_backwards_by_step(self._program, file) for file in files]
        calls = {call for known in feeding for step in (*self.steps, None) for call in known.get(step, ())}
        loops = {loop for node in (*self.backwards, *self.steps) for loop in enclosing_loops(node)}
        loops.update(loop for step in self.steps for loop in batch_loops(self._program, step) if loop)
        for loop in loops:
            calls.update(
                n for n in self._program.calls.all_run_by(loop) if isinstance(n, ast.Call) and is_backward(n)
            )
        found = []
        plain = (c for c in calls if c not in self.backwards and not self._program.calls.is_seen_into(c))
        for call in sorted(plain, key=position):
            visits = runs_after(
                self._program, call, wanted=self._is_any_step, until=self._ends_plain_backward
            )
            fed = [
                self.steps[v.node] for v in visits if isinstance(v.node, ast.Call) and v.node in self.steps
            ]
            if not fed or "Function" in map(last_name, getattr(scope_of(scope_of(call)), "bases", ())):
                continue
            if len(fed) < len(visits) and not all(self.stepped(visit.node) for visit in visits):
                raise CannotFix(
                    f"the backward pass at {place(call)} also feeds an optimizer that apex did not manage"
                )
            subject = receiver(call, "backward")
            if call.args or (subject and receiver(subject, "scale")):
                raise CannotFix(f"another kind of backward pass, at {place(call)}, leads to the same step")
            for read in self._input_reads(call):
                if not is_scale_blind(
                    [other for other in self._input_reads(call) if scope_of(other) is scope_of(read)]
                ):
                    raise CannotFix(
                        f"the backward pass at {place(call)} has to be scaled too, which would change the "
                        f"gradient read at {place(read)}; get that one from `torch.autograd.grad`"
                    )
            found.append(Backward(call, list({frozenset(self._held(node)): node for node in fed}.values())))
        return found

    def _is_any_step(self, node: ast.AST) -> bool:
        subject = receiver(node, "step")
        objects = self._program.values.objects(subject) if subject else ()
        return any(origin in self._optimizers or is_optimizer(self._program, origin) for origin in objects)

    def _ends_plain_backward(self, node: ast.AST) -> bool:
        return self._is_any_step(node) or receiver(node, "zero_grad") is not None

    def follows_without_backward(self, start: ast.AST) -> list[ast.Call]:
        """The steps that can run after `start` with no new gradients in between."""
        visits = runs_after(
            self._program, start, wanted=self.steps.__contains__, until=self.backwards.__contains__
        )
        is_next_in_list = self.loop_over_optimizers(start) is not None
        return [
            v.node
            for v in visits
            if isinstance(v.node, ast.Call) and not (v.node is start and is_next_in_list)
        ]

    def may_miss_step(self, start: ast.AST, owned: set[Origin]) -> bool:
        """Whether another backward pass for these optimizers can follow `start` before their step."""

        def is_ours(node: ast.AST) -> bool:
            backward = self.backwards.get(node) if isinstance(node, ast.Call) else None
            return backward is not None and any(self._held(given) & owned for given in backward.optimizers)

        return bool(
            runs_after(
                self._program,
                start,
                wanted=is_ours,
                until=lambda node: self.stepped(node) & owned,
                again=True,
            )
        )

    def may_accumulate(self, start: ast.AST) -> bool:
        """Whether a backward pass can follow `start` with neither a step nor a `zero_grad` in between."""

        def ends(node: ast.AST) -> bool:
            return node in self.steps or self._clears(node, self._optimizers)

        return bool(
            runs_after(self._program, start, wanted=self.backwards.__contains__, until=ends, again=True)
        )

    def _check_steps(self) -> None:
        for step in self.steps:
            if arguments(step):
                raise CannotFix(
                    f"the step at {place(step)} takes a closure or other arguments, which GradScaler refuses"
                )
            if not isinstance(parent(step), ast.Expr):
                raise CannotFix(f"the step at {place(step)} is part of a larger expression")
            if any(b.block and contains(b.block, step) for b in self.backwards.values()):
                raise CannotFix(f"the step at {place(step)} is inside the `scale_loss` block; move it below")
            feeders = [backward.call for backward in self.backwards.values() if step in backward.steps]
            if all(scope_of(call) is scope_of(step) and position(call) > position(step) for call in feeders):
                raise CannotFix(
                    f"the step at {place(step)} can run before any backward pass, where GradScaler raises"
                )
            for later in self.follows_without_backward(step):
                if self.stepped(later) & self.stepped(step) and not _flushes_a_remainder(later, step):
                    raise CannotFix(
                        f"the step at {place(later)} may run with no new gradients, and GradScaler raises"
                    )
        nodes = (origin for origin in self._optimizers if isinstance(origin, ast.AST))
        lost = {escape for node in nodes for escape in flow_from(self._program, node).escapes}
        unsure = (update_by(read) for read in sorted(lost, key=position) if isinstance(read, ast.Attribute))
        for update in (*updates_of(self._program, self._optimizers), *filter(None, unsure)):
            if not (
                update.call in self.steps
                or self._is_on_tpu(update.call)
                or self._is_idle_or_plain(update.call)
            ):
                raise CannotFix(f"it cannot be told which gradients the step at {place(update.call)} uses")

    def _is_idle_or_plain(self, step: ast.Call) -> bool:
        """A dummy step ahead of training, or one that has a plain backward pass of its own."""
        scope = scope_of(step)
        later = runs_after(
            self._program, step, wanted=self.backwards.__contains__, until=self.backwards.__contains__
        )
        has_own = any(is_backward(call) and call not in self.backwards for call in calls_in(scope))
        is_ahead = any(scope_of(v.stack[0] if v.stack else v.node) is scope for v in later)
        return has_own or is_ahead


def _yields(node: ast.AST) -> bool:
    return isinstance(node, ast.stmt) and isinstance(getattr(node, "value", None), ast.Yield | ast.YieldFrom)


def _flushes_a_remainder(step: ast.Call, earlier: ast.Call) -> bool:
    """Whether the step stands under a test of the count of batches, which the earlier step does not share."""
    counters = {name for loop in enclosing_loops(earlier) for name in assigned_in(loop)}
    tests = [c.test for c in conditions_of(step) if c not in conditions_of(earlier)]
    has_modulo = any(isinstance(node, ast.Mod) for test in tests for node in ast.walk(test))
    is_elsewhere = bool(tests) and scope_of(step) is not scope_of(earlier)
    return has_modulo or is_elsewhere or any(read_in(test) & counters for test in tests)


@remembered
def _backwards_by_step(program: Program, file: SourceFile) -> dict[ast.AST | None, list[ast.Call]]:
    """The file's backward passes by the steps that may come next; under None if that cannot be told."""

    def ends(node: ast.AST) -> bool:
        stepped = receiver(node, "step")
        held = program.values.objects(stepped) if stepped else ()
        return (
            any(is_optimizer(program, origin) for origin in held) or receiver(node, "zero_grad") is not None
        )

    found: dict[ast.AST | None, list[ast.Call]] = {}
    for call in filter(None, map(call_of, file.attributes.get("backward", ()))):
        if not program.calls.is_seen_into(call):
            try:
                visits = runs_after(program, call, wanted=lambda node: receiver(node, "step"), until=ends)
                steps: list[ast.AST | None] = [visit.node for visit in visits]
            except CannotFix:
                steps = [None]
            for step in steps:
                found.setdefault(step, []).append(call)
    return found
