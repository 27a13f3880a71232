"""Hugging Face Trainers: where they are made, their TrainingArguments, and what each is given."""

import ast
from collections.abc import Collection
from dataclasses import dataclass

from codemods.analysis.local.containers import Write
from codemods.analysis.local.syntax import (
    argument,
    attribute_on,
    call_of,
    call_taking,
    flattened,
    is_load,
    last_name,
    position,
    receiver,
    sole_target,
    statement_of,
)
from codemods.analysis.memory import remembered
from codemods.analysis.program import Program
from codemods.analysis.project.records import Origin, Part
from codemods.analysis.unseen.exposure import unknown_takers
from codemods.analysis.values.dicts import Options, add_writes, keywords_of
from codemods.analysis.values.uses import flow_from
from codemods.analysis.values.writes import attribute_writes_by
from codemods.source.file import parent


def _spellings(**modules: str) -> frozenset[str]:
    return frozenset(
        f"transformers.{at}{name}" for name, module in modules.items() for at in ("", f"{module}.")
    )


def _from_trl(ending: str) -> frozenset[str]:
    methods = ("SFT", "DPO", "KTO", "ORPO", "Reward")
    return frozenset(f"{module}.{method}{ending}" for module in ("trl", "trl.trainer") for method in methods)


TRAINERS = _from_trl("Trainer") | _spellings(Trainer="trainer", Seq2SeqTrainer="trainer_seq2seq")
TRAINING_ARGUMENTS = _from_trl("Config") | _spellings(
    TrainingArguments="training_args", Seq2SeqTrainingArguments="training_args_seq2seq"
)
_PARSERS = _spellings(HfArgumentParser="hf_argparser")
_PARSING_METHODS = ("parse_args_into_dataclasses", "parse_json_file", "parse_yaml_file", "parse_dict")


@dataclass(frozen=True)
class Trainer:
    call: ast.Call
    options: Options
    model: ast.expr | None
    arguments_call: ast.Call | None
    """Where its TrainingArguments are made, if that is one call in sight."""
    arguments: Options

    @property
    def may_use_deepspeed(self) -> bool:
        return any(getattr(s.value, "value", True) for s in self.arguments.named("deepspeed"))


def makes(program: Program, origin: Origin, kinds: Collection[str]) -> bool:
    """Whether the origin makes one of these classes, or a subclass in the project."""
    made = classes_made(program, origin)
    return bool(made) and all(is_kind_of(program, cls, kinds) for cls in made)


def classes_made(program: Program, origin: Origin) -> tuple[Origin, ...]:
    """What a call constructs, or what an HfArgumentParser has filled in."""
    match origin:
        case ast.Call():
            return program.values.callees(origin)
        case Part(ast.Call() as parsing, int(index)) if parser := receiver(parsing, *_PARSING_METHODS):
            for made in program.values.objects(parser):
                is_parser = program.callee_name(made) in _PARSERS
                if (
                    isinstance(made, ast.Call)
                    and is_parser
                    and (given := argument(made, 0, "dataclass_types"))
                ):
                    types = program.values.origins(given)
                    is_list = any(isinstance(listed, ast.Tuple | ast.List) for listed in types)
                    return program.values.origins(given, (index,)) if is_list else () if index else types
    return ()


@remembered
def parsed_arguments(program: Program) -> list[ast.expr]:
    """The variables that take TrainingArguments from an HfArgumentParser."""
    files = program.snapshot.files_mentioning("HfArgumentParser(")
    methods = (
        found for file in files for name in _PARSING_METHODS for found in file.attributes.get(name, ())
    )
    results = (sole_target(statement_of(method)) for method in methods)
    return [
        target
        for result in filter(None, results)
        for target in flattened(result)
        if any(makes(program, origin, TRAINING_ARGUMENTS) for origin in program.values.objects(target))
    ]


def is_from_trl(program: Program, cls: Origin) -> bool:
    names = (
        program.classes.external_bases(cls) if isinstance(cls, ast.ClassDef) else [getattr(cls, "name", "")]
    )
    return any(name.startswith("trl.") for name in names)


def is_kind_of(program: Program, cls: Origin, kinds: Collection[str]) -> bool:
    if isinstance(cls, ast.ClassDef):
        return any(base in kinds for base in program.classes.external_bases(cls))
    return getattr(cls, "name", None) in kinds


@remembered
def subclasses(program: Program, kinds: frozenset[str]) -> list[ast.ClassDef]:
    children = (above for read in _reads(program, kinds) if isinstance(above := parent(read), ast.ClassDef))
    return list(dict.fromkeys(c for child in children for c in (child, *program.classes.descendants(child))))


@remembered
def _reads(program: Program, kinds: frozenset[str]) -> list[ast.expr]:
    # trl's Trainers end in "Trainer", so the search for that word finds them.
    names = {kind.rpartition(".")[2] for kind in kinds if kind.startswith("transformers.")}
    configs = {kind.rpartition(".")[2] for kind in kinds if kind.endswith("Config")}
    endings = ("(", ")", ",", " as ", " if ")
    return program.reads_of(kinds, [*configs, *(name + ending for name in names for ending in endings)])


@remembered
def constructions(program: Program, kinds: frozenset[str]) -> list[ast.Call]:
    """The calls of `TRAINERS` or of `TRAINING_ARGUMENTS`, subclasses included."""
    reads = [*_reads(program, kinds)]
    reads += [read for cls in subclasses(program, kinds) for read in program.calls.references(cls).found]
    chosen = (read for read in reads if isinstance(parent(read), ast.IfExp | ast.Assign))
    reads += [use for read in list(chosen) for use in flow_from(program, read).found]
    calls = {call for read in reads if (call := call_of(read)) and makes(program, call, kinds)}
    return sorted(calls, key=position)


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
            fields = fields_of(program, made)
            for member in map(attribute_on, flow_from(program, call).found):
                if member and member.attr == "args" and is_load(member):
                    for use in flow_from(program, member).found:
                        add_writes(
                            program,
                            fields,
                            (w for w in attribute_writes_by(program, use) if w.key is not w.at),
                        )
            return Trainer(call, options, model, made, fields)
    has_defaults = args is None and options.lacks("args") and not program.classes.made_by(call)
    return Trainer(call, options, model, None, Options(has_unknown_source=not has_defaults))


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
    seen: set[ast.expr] = set()
    while given and given not in seen:
        seen.add(given)
        match program.values.origins(given):
            case [ast.Call(func=ast.Attribute(value=model, attr="parameters"))] if trainer.model:
                return program.values.objects(model) == program.values.objects(trainer.model)
            case [ast.Call(func=ast.Name(id="list"), args=[inner])]:
                given = inner
            case [
                ast.Call(ast.Name(id="filter"), [ast.Lambda(body=ast.Attribute(attr="requires_grad")), inner])
            ]:
                given = inner
            case [ast.ListComp(ast.Name(), [loop]) | ast.GeneratorExp(ast.Name(), [loop])] if all(
                isinstance(test, ast.Attribute) and test.attr == "requires_grad" for test in loop.ifs
            ):
                given = loop.iter
            case _:
                break
    return False


def fields_of(program: Program, call: ast.Call) -> Options:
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
    for taker in unknown_takers(program, call):
        options.escapes = True
        if isinstance(parent(taker), ast.Expr):  # called for its effect, which may be on any field
            options.overwrites.append(Write(taker))
    return options


def is_customised(program: Program, trainer: Trainer, *names: str) -> bool:
    """Whether a subclass takes, assigns or steps one of these, so that Trainer's own rules may not hold."""
    for node in (node for cls in program.classes.behind(trainer.call) for node in ast.walk(cls)):
        if isinstance(node, ast.Attribute) and node.attr in names:
            if not is_load(node) or last_name(attribute_on(node)) == "step":
                return True
        elif isinstance(node, ast.Name) and node.id in names and is_load(node):
            if last_name(call_taking(node)) != "__init__":
                return True
    return False
