"""Finds models and layers that are replaced while an optimizer still holds the old weights."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from codemods.analysis.local.conditions import conditions_of
from codemods.analysis.local.definitions import reaching
from codemods.analysis.local.placement import innermost_loop, statements_after
from codemods.analysis.local.scopes import class_of_self, parameters, scope_of
from codemods.analysis.local.syntax import (
    arguments,
    assigned_in,
    calls_in,
    contains,
    dotted,
    enclosing_loops,
    executed,
    last_name,
    position,
    sole_target,
    statement_of,
    variables_in,
)
from codemods.analysis.order import runs_after
from codemods.analysis.program import Program
from codemods.analysis.project.records import Link, Origin
from codemods.analysis.values.uses import flow_from
from codemods.findings import CannotFix
from codemods.training.models.other_updaters import has_own_optimizer, is_updated_otherwise, weight_uses
from codemods.training.models.usage import (
    changes_groups,
    is_forward,
    is_layer,
    may_be_layer,
    methods_called,
    parameter_owners,
    parameter_sources,
    prefixes_of,
)
from codemods.training.roles import is_optimizer, objects_of, update_calls
from codemods.training.trainer.trainers import optimizer_pair, trainers

_WEIGHTED = re.compile(
    r"torch\.nn\.(Linear|Bilinear|Conv\w+|Embedding\w*|LayerNorm|GroupNorm|BatchNorm\w+|LSTM|GRU|RNN"
    r"|MultiheadAttention|Transformer\w*|Parameter)"
)
_NEW_MODEL = re.compile(
    r"torch\.load|timm\.create_model|torchvision\.models\.[\w.]+"
    r"|transformers\.\w*(Model|For[A-Z])\w*(\.from_pretrained|\.from_config)?"
)
_FREEZES = re.compile(r"requires_grad( = |_\()False")
_AVERAGES = re.compile(r"\.(lerp_|mul_|copy_)\(|\.data = ")
_NEW_WEIGHTS_FROM_OLD = frozenset({"copy.deepcopy", "peft.get_peft_model"})


@dataclass(frozen=True)
class Replacement:
    """An assignment that gives a model, or one of its layers, weights that its optimizer lacks."""

    assignment: ast.Assign
    statement: ast.stmt
    """The assignment, or the call that runs it, in the scope that builds the optimizer."""
    building: ast.stmt
    """The statement of that scope which binds the optimizer."""
    model: str
    """How that scope spells the model."""
    uses: tuple[ast.AST, ...]
    """Where the new weights end up, by themselves or with the rest of the model."""

    @property
    def target(self) -> ast.expr:
        return self.assignment.targets[0]


def replacements(program: Program, optimizer: ast.Call) -> list[Replacement]:
    """The replacements after which the optimizer trains on, with no new one built."""
    found: list[Replacement] = []
    for binding in flow_from(program, optimizer).bindings:
        if dotted(binding) and calls_in(statement_of(binding)):
            try:
                found += _Search(program, optimizer, binding).run()
            except CannotFix:
                continue  # the order of events cannot be told, so there is nothing to report
    return found


class _Search:
    """Looks for replacements in the scope of one variable that holds the optimizer."""

    def __init__(self, program: Program, optimizer: ast.Call, binding: ast.AST) -> None:
        self._program = program
        self._optimizer = optimizer
        self._binding = binding
        self._variable = dotted(binding)
        self._building = statement_of(binding)
        self._scope = scope_of(binding)
        self._sources = parameter_sources(program, optimizer)
        self._owners = parameter_owners(program, optimizer)

    def run(self) -> Iterator[Replacement]:
        """Yields the replacements whose new weights nothing trains."""
        program = self._program
        for model in self._model_variables():
            for statement, assignment, name in self._assignments(model):
                if not self._is_built_here():
                    return
                target, new = assignment.targets[0], program.values.objects(assignment.value)
                is_whole = dotted(target) == model and statement is assignment
                if is_whole:
                    is_new = self._is_new_model(new, model)
                else:
                    is_new = self._is_optimized(target, name) and all(map(self._has_new_weights, new))
                already_held = new & objects_of(program.values, self._owners)
                if not new or not is_new or already_held or not self._is_still_bound_at(statement):
                    continue
                if self._trains_on(statement, new if is_whole else None):
                    layer = model + ast.unparse(target).removeprefix(name)
                    own = [] if is_whole else weight_uses(program, statement, layer, assignment.value)
                    uses = [*own, *weight_uses(program, statement, model)]
                    if not (
                        has_own_optimizer(program, own, self._optimizer)
                        or is_updated_otherwise(program, uses)
                    ):
                        yield Replacement(assignment, statement, self._building, model, tuple(uses))

    def _is_built_here(self) -> bool:
        """Whether the statement that binds the variable makes the optimizer, and does not merely copy it."""
        if contains(self._building, self._optimizer):
            return True
        return scope_of(self._optimizer) in self._program.calls.functions_run_by(self._building)

    def _is_still_bound_at(self, statement: ast.stmt) -> bool:
        """Whether the variable may hold this optimizer there. A local of another branch does not."""
        if not isinstance(self._binding, ast.Name):
            return True
        return self._binding in reaching(statement, self._binding.id).binders

    def _model_variables(self) -> list[str]:
        """The variables that hold the optimizer's model where it is built."""
        wholes = [prefixes_of(owner)[-1] for owner in self._owners]
        models = objects_of(self._program.values, wholes)
        passed = (given for call in calls_in(self._building) for given in arguments(call) if dotted(given))
        nodes = [whole for whole in wholes if scope_of(whole) is self._scope]
        nodes = nodes or [given for given in passed if self._program.values.objects(given) & models]
        return sorted({dotted(node) or "" for node in nodes} - {""})

    def _assignments(self, model: str) -> Iterator[tuple[ast.stmt, ast.Assign, str]]:
        """Later assignments to the model or into it, made in this scope or by a direct callee.

        Each comes with the statement of this scope that runs it, and with the model's name where it stands.
        """
        holders = (model, model.rpartition(".")[0])
        statements = (statement_of(node) for node in variables_in(self._scope) if dotted(node) in holders)
        for statement in dict.fromkeys(s for s in statements if position(s) > position(self._building)):
            if isinstance(statement, ast.Assign) and _is_assigned_into(statement, model):
                yield statement, statement, model
            call = getattr(statement, "value", None)
            for link in self._program.calls.links(call) if isinstance(call, ast.Call) else ():
                name = _name_in_callee(link, model)
                if name and name not in assigned_in(link.function):
                    inner = [
                        s
                        for s in link.function.body
                        if isinstance(s, ast.Assign)
                        and (_is_assigned_into(s, name) or _replaces_own_layer(self._program, s, name))
                    ]
                    if inner and not self._program.calls.runs(link.function, self._renews_optimizer):
                        yield from ((statement, assignment, name) for assignment in inner)

    def _is_optimized(self, target: ast.expr, name: str) -> bool:
        """Whether the optimizer has the weights of the layer that the target names."""
        path = ast.unparse(target).removeprefix(name)
        for owner in self._owners:
            held = ast.unparse(owner).removeprefix(ast.unparse(prefixes_of(owner)[-1]))
            if re.match(rf"{re.escape(held)}($|[.\[])", path) or held.startswith((f"{path}.", f"{path}[")):
                return not _is_frozen_or_tied(target)
        return False

    def _has_new_weights(self, origin: Origin) -> bool:
        program = self._program
        if not isinstance(origin, ast.Call) or not is_layer(program, origin) or origin in self._sources:
            return False
        if "requires_grad" in (keyword.arg for keyword in origin.keywords):
            return False
        return program.calls.runs(origin, lambda node: _WEIGHTED.fullmatch(program.callee_name(node)))

    def _is_new_model(self, made: set[Origin], model: str) -> bool:
        """Whether all that is made has new weights, and the old model lives on under no other name."""
        program = self._program
        old = set(program.values.origins_at(model, self._building))
        if not all(isinstance(o, ast.Call) and self._makes_model(o, old) for o in made):
            return False
        aliases = (b for o in old if isinstance(o, ast.AST) for b in flow_from(program, o).bindings)
        return not any(dotted(b) not in (None, model) and scope_of(b) is self._scope for b in aliases)

    def _makes_model(self, call: ast.Call, old: set[Origin]) -> bool:
        program = self._program
        name = program.callee_name(call) or program.values.external_name(call.func) or ""
        if name in _NEW_WEIGHTS_FROM_OLD:
            return True
        parts = (w for given in arguments(call) if last_name(given) != "config" for w in prefixes_of(given))
        wraps_old = old & objects_of(program.values, parts)
        return not wraps_old and bool(_NEW_MODEL.fullmatch(name) or self._has_new_weights(call))

    def _renews_optimizer(self, node: ast.AST) -> bool:
        """Whether the node builds another optimizer, or gives this one other parameters."""
        if isinstance(node, ast.Assign) and scope_of(node) is self._scope:
            return self._variable in assigned_in(node)
        if isinstance(node, ast.If | ast.Match) and scope_of(node) is self._scope:
            return self._chooses_optimizer(node)
        return changes_groups(node) or is_optimizer(self._program, node)

    def _chooses_optimizer(self, choice: ast.If | ast.Match) -> bool:
        """Whether each branch builds the optimizer or raises.

        `if kind == "sgd": ... elif kind == "adam": ...` is meant to cover every case, `else` or not.
        """
        if isinstance(choice, ast.Match):
            branches = [case.body for case in choice.cases]
        elif choice.orelse:
            branches = [choice.body, choice.orelse]
        else:
            pair = [choice, *statements_after(choice)[:1]]
            branches = [each.body for each in pair if isinstance(each, ast.If)]
        return len(branches) > 1 and all(
            any(self._variable in assigned_in(s) or isinstance(s, ast.Raise) for s in branch)
            for branch in branches
        )

    def _trains_on(self, statement: ast.stmt, new_model: set[Origin] | None) -> bool:
        """Whether the same optimizer may be stepped after the statement."""
        steps = set(self._training_calls(new_model))
        if not steps:
            return False
        # Two flags may exclude each other, as `if args.test:` and `if args.train:` do.
        flags = conditions_of(statement)
        for visit in runs_after(
            self._program, statement, wanted=steps.__contains__, until=self._renews_optimizer
        ):
            at = visit.stack[0] if visit.stack else visit.node
            tests = conditions_of(at) if scope_of(at) is self._scope else []
            if set(flags) <= set(tests) or all(test in flags or enclosing_loops(test.test) for test in tests):
                return True
        return False

    def _training_calls(self, new_model: set[Origin] | None) -> Iterator[ast.Call]:
        """The calls that step the optimizer, by hand or in a Trainer; with a new model, those that run it."""
        program = self._program
        for update in update_calls(program, self._optimizer):
            around = innermost_loop(update) or scope_of(update)
            if new_model is None or any(is_forward(program, call, new_model) for call in calls_in(around)):
                yield update
        for trainer in trainers(program):
            pair = optimizer_pair(program, trainer)
            if pair and trainer.model and self._optimizer in program.values.origins(pair[0]):
                if new_model is None or new_model & program.values.objects(trainer.model):
                    yield trainer.call
                    calls = methods_called(flow_from(program, trainer.call).found)
                    yield from (call for call in calls if last_name(call) == "train")


def _name_in_callee(link: Link, model: str) -> str:
    """What the callee calls the model: a parameter, its `self`, or an attribute of that."""
    if given := next((node for node in arguments(link.call) if dotted(node) == model), None):
        return last_name(link.parameter_for(given))
    owner = dotted(link.call.func.value) if isinstance(link.call.func, ast.Attribute) else None
    own = [parameter for parameter in parameters(link.function)[:1] if class_of_self(parameter)]
    is_inside = owner and own and not link.constructs and f"{model}.".startswith(f"{owner}.")
    return own[0].arg + model.removeprefix(owner or "") if is_inside else ""


def _is_assigned_into(statement: ast.Assign, model: str) -> bool:
    target = sole_target(statement)
    return target is not None and model in map(dotted, prefixes_of(target))


def _replaces_own_layer(program: Program, statement: ast.Assign, model: str) -> bool:
    """Whether a method assigns to an attribute of `self` that holds a layer already.

    A layer that a method only adds, such as a target network, may be meant to stay untrained.
    """
    target = sole_target(statement)
    layer = prefixes_of(target)[-1] if target else None
    if not isinstance(layer, ast.Attribute) or dotted(layer.value) != model:
        return False
    cls = class_of_self(layer.value)
    stores = program.classes.stores(cls, layer.attr) if cls else ()
    return any(store is not layer and may_be_layer(program, store) for store in stores)


def _is_frozen_or_tied(layer: ast.expr) -> bool:
    """Whether later code shows that the new layer's own weights are not meant to be trained."""
    for node in executed(scope_of(layer)):
        if isinstance(node, ast.Assign | ast.Expr | ast.For) and node.lineno >= layer.lineno:
            code, name = ast.unparse(node), ast.unparse(layer)
            if (name in code and _FREEZES.search(code)) or code.startswith(f"{name}.weight ="):
                return True
            is_paired = isinstance(node, ast.For) and last_name(node.iter) == "zip" and enclosing_loops(node)
            if is_paired and f"{name}.parameters()" in code and _AVERAGES.search(code):
                return True
    return False
