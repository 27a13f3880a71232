"""Finds models that reach their device only after their optimizer exists."""

import ast
from dataclasses import dataclass

from codemods.analysis.local.conditions import conditions_of
from codemods.analysis.local.scopes import class_of_self
from codemods.analysis.local.syntax import (
    argument,
    arguments,
    attribute_on,
    call_of,
    call_taking,
    calls_in,
    is_main_guard,
    last_name,
    position,
    receiver,
    same_code,
)
from codemods.analysis.memory import remembered
from codemods.analysis.order import Visit, runs_after
from codemods.analysis.program import Program
from codemods.analysis.project.records import Origin, Part
from codemods.analysis.values.uses import flow_from
from codemods.findings import CannotFix
from codemods.source.file import file_of
from codemods.training.devices.undoing_moves import (
    are_apart,
    goes_to_host,
    lies_in,
    subject_of,
    undoing_moves,
)
from codemods.training.models.usage import moved_by, owners_of, parameter_owners
from codemods.training.roles import (
    Treatment,
    may_be_adagrad,
    optimizer_creations,
    treatment,
    update_by,
    updates_of,
)


@dataclass(frozen=True)
class LateMove:
    move: ast.Call
    stack: tuple[ast.Call, ...]
    """The calls through which the move is reached."""
    constructor: ast.Call
    optimizer: Origin
    """Told apart from others that the same constructor call makes."""
    loads: tuple[ast.Call, ...]
    """The `optimizer.load_state_dict` calls that can run before the move."""
    strands_state: bool
    """The optimizer has state by then, which stays on the old device."""
    undone_by: tuple[ast.Call, ...]
    """Later moves that have some of the model elsewhere while it trains."""
    keeps_own_weights: bool
    """None of those touches what this optimizer holds."""


def made_at(instance: Origin) -> ast.AST | None:
    while isinstance(instance, Part) and isinstance(instance.key, int):
        instance = instance.whole
    return instance if isinstance(instance, ast.AST) else None


@remembered
def late_moves(program: Program, constructor: ast.Call) -> list[LateMove]:
    if "set_default_device" in file_of(constructor).attributes:
        return []
    found: list[LateMove] = []
    try:
        for optimizer in _instances(program, constructor):
            for model in _models(program, constructor, optimizer):
                found += _Search(program, constructor, optimizer, model).run()
    except CannotFix:
        return []  # the order of events cannot be told, so there is nothing to report
    return found


def _instances(program: Program, origin: ast.AST) -> list[Origin]:
    own = (b for b in flow_from(program, origin).bindings if program.values.objects(b) == {origin})
    found = {instance for binder in own for instance in program.instances.objects(binder)}
    return sorted(found - {origin}, key=lambda instance: position(made_at(instance) or origin)) or [origin]


def _models(program: Program, constructor: ast.Call, optimizer: Origin) -> list[Origin]:
    models = {
        model for owner in owners_of(program, constructor) for model in program.instances.objects(owner)
    }
    call = made_at(optimizer)
    if call is not constructor and isinstance(call, ast.Call):
        given = {instance for node in arguments(call) for instance in program.instances.objects(node)}
        inner = (
            instance
            for model in models
            if isinstance(model, ast.AST)
            for instance in _instances(program, model)
        )
        models = (models & given) or {instance for instance in inner if made_at(instance) is call}
    return sorted(
        (m for m in models if made_at(m)), key=lambda model: position(made_at(model) or constructor)
    )


class _Search:
    def __init__(self, program: Program, constructor: ast.Call, optimizer: Origin, model: Origin) -> None:
        self._program = program
        self._constructor = constructor
        self._optimizer = optimizer
        self._model = model
        self._creation = made_at(optimizer) or constructor
        self._uses = [use for use in flow_from(program, constructor).found if self._is(use, optimizer)]
        self._updates = {update.call for use in self._uses if (update := update_by(use))}

    def _is(self, node: ast.AST | None, instance: Origin) -> bool:
        return node is not None and instance in self._program.instances.origins(node)

    def run(self) -> list[LateMove]:
        start = made_at(self._model)
        if start is None or self._is_moved_at_once(start) or not self._is_moved_anywhere(start):
            return []
        if self._creation is not start and self._creation not in self._events_before_any_move(start, None):
            return []
        if self._is_made_on_device(start):
            return []
        found = []
        visits = self._first_moves(self._creation)
        # A move under another flag is an alternative, which gets a repair of its own.
        firsts = {visit.node for visit in visits}
        for visit in visits:
            move = visit.node
            assert isinstance(move, ast.Call)
            on_host = self._events_before_any_move(start, move)
            loads = tuple(
                n for n in on_host if isinstance(n, ast.Call) and self._is_load(n) and self._leads_to(n, move)
            )
            strands = self._has_state(loads) and self._is_left_to_fail(move)
            later = undoing_moves(self._program, move, self._model, self._updates_near(move))
            undoing = tuple(away for away in later if away not in firsts)
            if not self._trains_on_host(move, undoing):
                keeps = all(map(self._spares_own_weights, undoing))
                found.append(
                    LateMove(
                        move, visit.stack, self._constructor, self._optimizer, loads, strands, undoing, keeps
                    )
                )
        return found

    def _updates_near(self, move: ast.Call) -> set[ast.Call]:
        """With those of other optimizers, whose creation a hoisted move may pass as well."""
        files = (file_of(move), file_of(self._constructor))
        others = [call for call in optimizer_creations(self._program) if file_of(call) in files]
        return self._updates | {update.call for update in updates_of(self._program, others)}

    def _trains_on_host(self, move: ast.Call, undoing: tuple[ast.Call, ...]) -> bool:
        """Whether all of the optimizer's weights are back beside their state before any update."""
        program = self._program
        owners = parameter_owners(program, self._constructor)
        returns = {
            away
            for away in undoing
            if goes_to_host(program, away)
            and all(lies_in(program, owner, subject_of(away) or away) for owner in owners)
        }
        return bool(returns) and not runs_after(
            program, move, wanted=self._is_update, until=returns.__contains__
        )

    def _spares_own_weights(self, away: ast.Call) -> bool:
        owners = parameter_owners(self._program, self._constructor)
        return bool(owners) and all(are_apart(self._program, o, subject_of(away) or away) for o in owners)

    def _is_moved_at_once(self, model: ast.AST) -> bool:
        """`Net().to(device)`, which spares following the model anywhere."""
        move = call_of(attribute_on(model))
        return self._creation is not model and move is not None and self._is_move(move)

    def _is_moved_anywhere(self, model: ast.AST) -> bool:
        flow = flow_from(self._program, model)
        return model is not self._model or any(
            last_name(attribute_on(use)) in ("to", "cuda") for use in flow.found
        )

    def _is_made_on_device(self, model: ast.AST) -> bool:
        program = self._program
        if not isinstance(model, ast.Call):
            return False
        if not program.calls.links(model):
            return any("device" in (given.arg or "") for given in model.keywords)
        made = program.values.objects(model)
        subjects = (moved_by(program, node) for node in program.calls.all_run_by(model))
        return any(
            class_of_self(subject) or made & program.values.objects(subject)
            for subject in subjects
            if subject
        )

    def _is_move(self, node: ast.AST) -> bool:
        return self._is(moved_by(self._program, node), self._model)

    def _is_load(self, node: ast.AST) -> bool:
        return self._is(receiver(node, "load_state_dict"), self._optimizer)

    def _is_update(self, node: ast.AST) -> bool:
        return node in self._updates

    def _events_before_any_move(self, start: ast.AST, late: ast.Call | None) -> list[ast.AST]:
        """Without a late move, only as far as the optimizer's creation."""

        def is_event(node: ast.AST) -> bool:
            return node is self._creation or self._is_load(node)

        def settles(node: ast.AST) -> bool:
            if late is None and node is self._creation:
                return True
            # An earlier move that its flag skips is skipped later too, unless the later one has another flag.
            if isinstance(node, ast.If) and not any(map(is_event, calls_in(node))):
                return (late is None or _has_same_flag(node, late)) and any(
                    map(self._is_move, calls_in(node))
                )
            return self._is_move(node)

        return [visit.node for visit in runs_after(self._program, start, wanted=is_event, until=settles)]

    def _first_moves(self, start: ast.AST) -> list[Visit]:
        def ends(node: ast.AST) -> bool:
            return self._is_move(node) or self._is_update(node)

        visits = runs_after(self._program, start, wanted=self._is_move, until=ends)
        return list({visit.node: visit for visit in reversed(visits)}.values())[::-1]

    def _leads_to(self, load: ast.Call, move: ast.Call) -> bool:
        return any(visit.node is move for visit in self._first_moves(load))

    def _has_state(self, loads: tuple[ast.Call, ...]) -> bool:
        kind = self._program.callee_name(self._constructor).rpartition(".")[2]
        if kind == "SGD" and not any(given.arg is None for given in self._constructor.keywords):
            momentum = argument(self._constructor, 2, "momentum")
            if momentum is None or (isinstance(momentum, ast.Constant) and not momentum.value):
                return False
        return may_be_adagrad(self._program, self._constructor) or bool(loads)

    def _is_left_to_fail(self, move: ast.Call) -> bool:
        """Whether the optimizer may be stepped after the move, with nothing that brings its state along."""
        program = self._program
        handed_on = [call_taking(use) for use in self._uses if treatment(program, use) is Treatment.UNKNOWN]
        movers = [
            call
            for call in handed_on
            if call and len(arguments(call)) == 2 and any("device" in last_name(a) for a in arguments(call))
        ]
        if movers or any(last_name(attribute_on(use)) == "state" for use in self._uses):
            return False

        def reloads(node: ast.AST) -> bool:
            is_prepare = (
                isinstance(node, ast.Call) and last_name(node) == "prepare" and not program.calls.links(node)
            )
            if isinstance(node, ast.If) and self._is(getattr(node.test, "left", None), self._optimizer):
                return any(map(self._is_load, calls_in(node)))  # `if optimizer is not None:`
            return node is self._creation or is_prepare or self._is_load(node)

        return bool(
            runs_after(program, move, wanted=lambda n: self._is_update(n) or n in handed_on, until=reloads)
        )


def _has_same_flag(earlier: ast.If, late: ast.Call) -> bool:
    tests = [condition.test for condition in conditions_of(late)[-1:]]
    return bool(earlier.orelse) or all(same_code(test, earlier.test) or is_main_guard(test) for test in tests)
