"""Finds models that reach their device only after their optimizer exists."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from codemods.analysis.local.conditions import conditions_of
from codemods.analysis.local.scopes import class_of_self, scope_of
from codemods.analysis.local.syntax import (
    Function,
    argument,
    arguments,
    call_taking,
    calls_in,
    is_main_guard,
    last_name,
    position,
    receiver,
    receiver_of,
    same_code,
)
from codemods.analysis.memory import remembered
from codemods.analysis.order import nodes_after, runs_after
from codemods.analysis.program import Program
from codemods.analysis.project.records import Origin, Part
from codemods.analysis.values.uses import flow_from
from codemods.findings import CannotFix
from codemods.source.file import file_of, parent
from codemods.training.devices.moves import goes_to_cpu, has_other_default, moved_by
from codemods.training.devices.undoing_moves import lies_in, undoing_moves
from codemods.training.models.usage import (
    attributes_used,
    methods_called,
    model_expressions,
    parameter_owners,
    prefixes_of,
)
from codemods.training.roles import (
    UseKind,
    is_optimizer,
    may_be_adagrad,
    objects_of,
    optimizer_creations,
    update_by,
    update_calls,
    use_kind,
)


@dataclass(frozen=True)
class LateMove:
    """A move of a model to its device that may run after the model's optimizer is made."""

    move: ast.Call
    stack: tuple[ast.Call, ...]
    """The calls through which the move is reached."""
    constructor: ast.Call
    optimizer: Origin
    """One of the optimizers that the constructor makes, if it is in a factory that has several callers."""
    creation: ast.AST
    """The call that gives this optimizer: the constructor, or the call of its factory."""
    loads: tuple[ast.Call, ...]
    """The `optimizer.load_state_dict` calls that can run before the move."""
    strands_state: bool
    """The optimizer has state by then, which stays on the old device."""
    model: Origin
    alternatives: frozenset[ast.AST]
    """The first moves under other flags, each of which gets a repair of its own."""
    updates: frozenset[ast.Call]


@remembered
def undone_by(program: Program, late: LateMove) -> list[ast.Call]:
    """The later moves that have some of the model on another device while it trains. May raise CannotFix."""
    files = (file_of(late.move), file_of(late.constructor))
    # A hoisted move may pass the creation of the optimizer's neighbours too.
    neighbours = [call for call in optimizer_creations(program) if file_of(call) in files]
    updates = late.updates.union(update_calls(program, *neighbours))
    return [
        away
        for away in undoing_moves(program, late.move, late.model, updates)
        if away not in late.alternatives
    ]


@remembered
def late_moves(program: Program, constructor: ast.Call) -> list[LateMove]:
    """The late moves of the models whose parameters this call gives to an optimizer."""
    if has_other_default(constructor, "device"):
        return []
    try:
        return [
            late
            for optimizer in _instances(program, constructor)
            for model in _models(program, constructor, optimizer)
            for late in _Search(program, constructor, optimizer, model).run()
        ]
    except CannotFix:
        return []  # the order of events cannot be told, so there is nothing to report


def _creation_of(instance: Origin) -> ast.AST | None:
    """The node that makes the instance, alone or as an item of a tuple."""
    while isinstance(instance, Part) and isinstance(instance.key, int):
        instance = instance.whole
    return instance if isinstance(instance, ast.AST) else None


def _instances(program: Program, origin: ast.AST) -> list[Origin]:
    """One origin for each call of the factory that returns this value; else the value itself."""
    own = (b for b in flow_from(program, origin).bindings if program.values.objects(b) == {origin})
    found = objects_of(program.instances, own) - {origin}
    return sorted(found, key=lambda instance: position(_creation_of(instance) or origin)) or [origin]


def _models(program: Program, constructor: ast.Call, optimizer: Origin) -> list[Origin]:
    """The model instances that belong to this optimizer instance, in source order."""
    given_to_factory = () if is_optimizer(program, constructor) else arguments(constructor)
    models = objects_of(program.instances, model_expressions(program, constructor) or given_to_factory)
    models = _narrowed(program, constructor, models)
    call = _creation_of(optimizer)
    if call is not constructor and isinstance(call, ast.Call):
        given = models & objects_of(program.instances, [receiver_of(call), *arguments(call)])
        inner = (
            each for model in models if isinstance(model, ast.AST) for each in _instances(program, model)
        )
        models = given or {instance for instance in inner if _creation_of(instance) is call}
    return sorted(
        filter(_creation_of, models), key=lambda model: position(_creation_of(model) or constructor)
    )


def _narrowed(program: Program, constructor: ast.Call, models: set[Origin]) -> set[Origin]:
    """The models, less the others that a trainer is given, if the parameters come from `self`."""
    parts = [part for owner in parameter_owners(program, constructor) for part in prefixes_of(owner)]
    roots = (prefixes_of(part)[-1] for part in parts)
    owners = {class_of_self(root.value if isinstance(root, ast.Attribute) else root) for root in roots}
    own = {model for model in models if not owners.isdisjoint(program.classes.instance_lineage(model))}
    if None in owners or not any(isinstance(model, ast.Call) for model in own):
        return models
    return own | (models & objects_of(program.instances, parts))


@remembered
def _origin_set(program: Program, node: ast.AST) -> frozenset[Origin]:
    return frozenset(program.instances.origins(node))


class _Search:
    """Follows the order of events for one optimizer and one of its models."""

    def __init__(self, program: Program, constructor: ast.Call, optimizer: Origin, model: Origin) -> None:
        self._program = program
        self._constructor = constructor
        self._optimizer = optimizer
        self._model = model
        self._creation = _creation_of(optimizer) or constructor
        self._uses = [use for use in flow_from(program, constructor).found if self._holds(use, optimizer)]
        self._updates = {update.call for use in self._uses if (update := update_by(use))}

    def run(self) -> Iterator[LateMove]:
        start = _creation_of(self._model)
        if start is None or not self._may_move_later(start):
            return
        if self._creation is not start and self._creation not in self._events_before_any_move(start, None):
            return
        if self._is_made_on_device(start):
            return
        first_moves, first_after = self._first_moves(self._creation), cache(self._first_moves)
        ahead = (
            nodes_after(self._program, start, wanted=self._is_load, until=self._is_move)
            if first_moves
            else []
        )
        for move, stack in first_moves.items():
            assert isinstance(move, ast.Call)
            before = [load for load in ahead if isinstance(load, ast.Call) and move in first_after(load)]
            events = self._events_before_any_move(start, move) if before else ()
            loads = tuple(load for event in events for load in before if load is event)
            strands = self._has_state(loads) and self._is_stepped_with_stale_state(move)
            late = LateMove(
                move,
                stack,
                self._constructor,
                self._optimizer,
                self._creation,
                loads,
                strands,
                self._model,
                frozenset(first_moves),
                frozenset(self._updates),
            )
            if not (strands and self._trains_on_cpu(late)):
                yield late

    def _holds(self, node: ast.AST | None, instance: Origin) -> bool:
        return node is not None and instance in _origin_set(self._program, node)

    def _is_move(self, node: ast.AST) -> bool:
        return self._holds(moved_by(self._program, node), self._model)

    def _is_load(self, node: ast.AST) -> bool:
        return self._holds(receiver(node, "load_state_dict"), self._optimizer)

    def _may_move_later(self, start: ast.AST) -> bool:
        """A cheap test that rules out `Net().to(device)` and models that never move."""
        if self._creation is not start and any(map(self._is_move, methods_called([start]))):
            return False
        used = attributes_used(flow_from(self._program, start).found)
        return start is not self._model or bool(used & {"to", "cuda"})

    def _is_made_on_device(self, model: ast.AST) -> bool:
        program = self._program
        if not isinstance(model, ast.Call):
            return False
        if not program.calls.links(model):
            return any("device" in (given.arg or "") for given in model.keywords)
        made = program.values.objects(model)
        subjects = filter(None, (moved_by(program, node) for node in program.calls.all_run_by(model)))
        return any(class_of_self(subject) or made & program.values.objects(subject) for subject in subjects)

    def _events_before_any_move(self, start: ast.AST, late: ast.Call | None) -> list[ast.AST]:
        """The optimizer's creation and loads, as far as they can run while the model is on the CPU.

        Without a late move, the search ends at the creation.
        """

        def is_event(node: ast.AST) -> bool:
            return node is self._creation or self._is_load(node)

        def ends(node: ast.AST) -> bool:
            if late is None and node is self._creation:
                return True
            # An earlier move that its flag skips is skipped later too, unless the later one has another flag.
            if isinstance(node, ast.If) and not any(map(is_event, calls_in(node))):
                has_same_flag = late is None or _has_same_flag(node, late)
                return has_same_flag and any(map(self._is_move, calls_in(node)))
            return self._is_move(node)

        return nodes_after(self._program, start, wanted=is_event, until=ends)

    def _first_moves(self, start: ast.AST) -> dict[ast.AST, tuple[ast.Call, ...]]:
        """The moves that can be the first after `start` and precede any update, with the calls to each."""
        visits = runs_after(
            self._program,
            start,
            wanted=self._is_move,
            until=lambda n: self._is_move(n) or n in self._updates,
            all_routes=False,
        )
        stacks = {visit.node: visit.stack for visit in reversed(visits)}
        return dict(reversed(stacks.items()))

    def _has_state(self, loads: tuple[ast.Call, ...]) -> bool:
        """Whether the optimizer holds tensors before its first update. Plain SGD never does."""
        program, constructor = self._program, self._constructor
        if program.callee_name(constructor).endswith(".SGD") and all(k.arg for k in constructor.keywords):
            momentum = argument(constructor, 2, "momentum")
            if momentum is None or (isinstance(momentum, ast.Constant) and not momentum.value):
                return False
        return may_be_adagrad(program, constructor) or bool(loads)

    def _is_stepped_with_stale_state(self, move: ast.Call) -> bool:
        """Whether the optimizer may be stepped after the move, with nothing that brings its state along."""
        program = self._program
        unknown_uses = (use for use in self._uses if use_kind(program, use) is UseKind.UNKNOWN)
        escapes = set(filter(None, map(call_taking, unknown_uses)))
        if any(map(_may_move_state, escapes)) or "state" in attributes_used(self._uses):
            return False

        def reloads(node: ast.AST) -> bool:
            if isinstance(node, ast.If) and self._holds(getattr(node.test, "left", None), self._optimizer):
                return any(map(self._is_load, calls_in(node)))  # `if optimizer is not None:`
            if isinstance(node, ast.Call) and last_name(node) == "prepare" and not program.calls.links(node):
                return True
            return node is self._creation or self._is_load(node)

        # A nested function is often handed to an engine, whose calls of it cannot be seen.
        closures = {s for s in map(scope_of, self._updates) if isinstance(parent(s), Function)}
        steps = self._updates | escapes | closures
        return bool(nodes_after(program, move, wanted=steps.__contains__, until=reloads))

    def _trains_on_cpu(self, late: LateMove) -> bool:
        """Whether all of the optimizer's weights are back beside their state before any update."""
        program = self._program
        owners = parameter_owners(program, self._constructor)
        returns = {
            away
            for away in undone_by(program, late)
            if goes_to_cpu(program, away) and all(lies_in(program, o, receiver_of(away)) for o in owners)
        }
        return bool(returns) and not nodes_after(
            program, late.move, wanted=self._updates.__contains__, until=returns.__contains__
        )


def _may_move_state(call: ast.Call) -> bool:
    """Whether a call that takes the optimizer looks like `optimizer_to(optimizer, device)`."""
    given = arguments(call)
    return len(given) == 2 and any("device" in last_name(node) for node in given)


def _has_same_flag(earlier: ast.If, late: ast.Call) -> bool:
    """Whether the earlier `if` surely takes a branch when the late move's own condition holds."""
    tests = [condition.test for condition in conditions_of(late)[-1:]]
    return bool(earlier.orelse) or all(same_code(test, earlier.test) or is_main_guard(test) for test in tests)
