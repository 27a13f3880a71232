"""Hugging Face Trainers: what each is given, and what its TrainingArguments hold."""

import ast
from dataclasses import dataclass
from functools import partial

from codemods.analysis.local.containers import Write
from codemods.analysis.local.graphs import reachable
from codemods.analysis.local.syntax import argument, attribute_on, call_taking, is_load, last_name
from codemods.analysis.memory import remembered
from codemods.analysis.program import Program
from codemods.analysis.unseen.exposure import unknown_calls_given
from codemods.analysis.values.constants import constant_value
from codemods.analysis.values.dicts import Options, add_writes, keywords_of
from codemods.analysis.values.uses import attributes_on, flow_from
from codemods.analysis.values.writes import attribute_writes_by
from codemods.source.file import parent
from codemods.training.trainer.classes import (
    TRAINERS,
    TRAINING_ARGUMENTS,
    classes_made,
    constructions,
    is_from_trl,
    makes,
)

EVAL_STRATEGIES = ("eval_strategy", "evaluation_strategy")
SCHEDULER_STEP_WORDS = ("scheduler.step", '"].step', "'].step")
"""Text by which a file shows that it may step a scheduler itself."""


@dataclass(frozen=True)
class Trainer:
    """One call of Trainer or of a subclass."""

    call: ast.Call
    options: Options
    """The call's keywords."""
    model: ast.expr | None
    arguments_call: ast.Call | None
    """Where its TrainingArguments are made, if that is one call in sight."""
    arguments: Options
    """The fields of its TrainingArguments."""

    @property
    def may_use_deepspeed(self) -> bool:
        return any(getattr(s.value, "value", True) for s in self.arguments.named("deepspeed"))


@remembered
def trainers(program: Program) -> list[Trainer]:
    return [_trainer(program, call) for call in constructions(program, TRAINERS)]


def _trainer(program: Program, call: ast.Call) -> Trainer:
    options = keywords_of(program, call)

    def given(index: int, name: str) -> ast.expr | None:
        for link in program.calls.links(call):
            if named := [p for p in link.function.args.args if p.arg == name]:
                return options.value(name) or link.argument_for(named[0])
            if len(link.function.args.args) > 1:
                return options.value(name)
        return options.value(name) or argument(call, index, name)

    model, args = given(0, "model"), given(1, "args")
    match list(program.values.objects(args)) if args else []:
        case [ast.Call() as made] if makes(program, made, TRAINING_ARGUMENTS):
            return Trainer(call, options, model, made, _fields_of(program, made, call))
    has_defaults = args is None and options.lacks("args") and not program.classes.made_by(call)
    return Trainer(call, options, model, None, Options(has_unknown_source=not has_defaults))


def other_trainers(program: Program, trainer: Trainer) -> list[Trainer]:
    return [other for other in trainers(program) if other is not trainer]


def trainer_sharing_arguments(program: Program, trainer: Trainer) -> Trainer | None:
    """Another Trainer that is given the same TrainingArguments."""
    return next(
        (t for t in other_trainers(program, trainer) if t.arguments_call is trainer.arguments_call), None
    )


def optimizer_pair(program: Program, trainer: Trainer) -> tuple[ast.expr, ast.expr] | None:
    """The two items of `optimizers=`, if they are written out in one place."""
    given = trainer.options.value("optimizers")
    match list(program.values.origins(given)) if given else []:
        case [ast.Tuple(elts=[first, second]) | ast.List(elts=[first, second])]:
            return first, second
    return None


def trains_whole_model(program: Program, trainer: Trainer, optimizer: ast.Call) -> bool:
    """Whether it is given what Trainer would give it: all the model's weights, or all that are trainable."""
    given = argument(optimizer, 0, "params")
    for weights in reachable([given] if given else [], partial(_before_filtering, program)):
        match program.values.origins(weights):
            case [ast.Call(func=ast.Attribute(value=model, attr="parameters"))] if trainer.model:
                return program.values.objects(model) == program.values.objects(trainer.model)
    return False


def _before_filtering(program: Program, weights: ast.expr) -> list[ast.expr]:
    """What the weights are taken from, if that only copies them or picks those that require a gradient."""
    match program.values.origins(weights):
        case [ast.Call(ast.Name("list"), [inner])]:
            return [inner]
        case [ast.Call(ast.Name("filter"), [ast.Lambda(body=ast.Attribute(attr="requires_grad")), inner])]:
            return [inner]
        case [ast.ListComp(ast.Name(), [loop]) | ast.GeneratorExp(ast.Name(), [loop])]:
            if all(getattr(test, "attr", "") == "requires_grad" for test in loop.ifs):
                return [loop.iter]
    return []


def _fields_of(program: Program, call: ast.Call, trainer: ast.Call) -> Options:
    """What a TrainingArguments is made with, and what is assigned to it afterwards."""
    options = keywords_of(program, call)
    # A subclass may change any default.
    is_subclass = any(
        isinstance(c, ast.ClassDef) or is_from_trl(program, c) for c in classes_made(program, call)
    )
    options.has_unknown_source |= len(call.args) > 1 or is_subclass
    flow = flow_from(program, call)
    for use in flow.ends:
        writes = attribute_writes_by(program, use)
        # Where the trail is lost at an attribute, as in `run.args.seed = 1`, the object may be another.
        is_lost = use not in flow.found and any(write.key is write.at for write in writes)
        add_writes(program, options, [] if is_lost else writes)
        options.has_unknown_source |= is_lost or last_name(attribute_on(use)).startswith("set_")
    for unknown in unknown_calls_given(program, call):
        options.escapes = True
        if isinstance(parent(unknown), ast.Expr):  # called for its effect, which may be on any field
            options.overwrites.append(Write(unknown))
    # As in `setattr(trainer.args, ...)`.
    for read in filter(is_load, attributes_on(program, trainer, "args")):
        for use in flow_from(program, read).found:
            add_writes(program, options, (w for w in attribute_writes_by(program, use) if w.key is not w.at))
    return options


def is_customised(program: Program, trainer: Trainer, *names: str) -> bool:
    """Whether a subclass takes, assigns or steps one of these, so that Trainer's own rules may not hold."""
    for node in (node for cls in program.classes.instance_lineage(trainer.call) for node in ast.walk(cls)):
        if isinstance(node, ast.Attribute) and node.attr in names:
            if not is_load(node) or last_name(attribute_on(node)) == "step":
                return True
        elif isinstance(node, ast.Name) and node.id in names and is_load(node):
            if last_name(call_taking(node)) != "__init__":
                return True
    return False


def is_plateau_type(program: Program, given: ast.expr | None) -> bool:
    """Whether this value of `lr_scheduler_type` asks for a plateau scheduler."""
    member = (given and program.values.external_name(given)) or last_name(given)
    return member.endswith("REDUCE_ON_PLATEAU") or constant_value(program, given) == "reduce_lr_on_plateau"
