"""Takes a plateau scheduler back from a DeepSpeed engine, into a variable of the script's."""

import ast
from dataclasses import dataclass

from codemods.findings import CannotFix
from codemods.fixes.names import free_attribute, free_variable, spell_import
from codemods.fixes.stepping.plateau import mode_given_as, mode_of
from codemods.operations import EditArguments, Insert, Operation, Replace
from codemods.passes.deepspeed.config_edits import code_at, drop_blocks
from codemods.queries import (
    Program,
    argument,
    arguments,
    class_of_self,
    code_of,
    dotted,
    flow_from,
    holds_comments,
    last_name,
    loads,
    operand,
    parameters,
    parent,
    scope_of,
    statement_of,
)
from codemods.training.deepspeed.engines import (
    PLATEAU,
    Engine,
    configured_plateau,
    is_plateau,
    plateau_made_by,
)
from codemods.training.metrics.direction import Direction
from codemods.training.roles import optimizers_of

SCHEDULER_NAMES = ("scheduler", "lr_scheduler")


@dataclass(frozen=True)
class Handover:
    name: str
    """What holds the scheduler once the engine is made."""
    made: list[ast.Call]
    """The calls that make it, unless it is new."""
    modes: set[Direction | None]
    """None for one that is chosen at run time."""
    operations: list[Operation]
    is_new: bool
    """It is now made after the engine, on the engine's optimizer."""


def take_back(program: Program, engine: Engine) -> Handover:
    given, fourth, statement = engine.scheduler, engine.scheduler_target, statement_of(engine.call)
    if engine.target is None or dotted(engine.target) is None or (fourth and dotted(fourth) is None):
        raise CannotFix("the results of `deepspeed.initialize` are not unpacked into variables here")
    results: list[ast.expr] = getattr(parent(engine.target), "elts", [])
    if any(isinstance(rest, ast.Starred) and _is_read(program, rest.value) for rest in results):
        raise CannotFix("the other results of `deepspeed.initialize` are kept in a list; name each")
    operations: list[Operation] = []
    if engine.config and "scheduler" in engine.config.entries:
        # One that is passed in hides the config's, which must not take over.
        operations.append(drop_blocks(engine.config, "scheduler"))
    if given:
        keyword = parent(given)
        is_named = isinstance(keyword, ast.keyword)
        operations.append(
            EditArguments(engine.call, drop=(keyword,)) if keyword and is_named else Replace(given, "None")
        )
    kept = dotted(fourth) if fourth and last_name(fourth) != "_" else None
    if fourth and kept:
        operations.append(Replace(fourth, "_"))
        if loads("_", scope_of(fourth)):
            raise CannotFix("`_` is in use here, so it cannot take the fourth result")
    origins = program.values.objects(given) if given else set()
    made = [origin for origin in origins if isinstance(origin, ast.Call) and is_plateau(program, origin)]
    if given and made:
        if len(made) < len(origins):
            raise CannotFix(
                "it may be another kind too; pass `lr_scheduler` only for those, and step this one"
            )
        _check_optimizer(program, engine, made)
        name = dotted(given)
        if name is None:
            name = kept or _fresh_name(program, engine.target)
            operations.append(Insert(statement, "before", f"{name} = {_on_one_line(given)}"))
        elif fourth and kept and kept != name and _is_read(program, fourth):
            operations.append(Insert(statement, "after", f"{kept} = {name}"))
            name = kept
        elif name in map(dotted, results[:3]):
            raise CannotFix(f"`{name}` is given another value by this call")
        return Handover(name, made, {mode_of(program, call) for call in made}, operations, is_new=False)
    name = kept or _fresh_name(program, engine.target)
    # The optimizer that is returned may be a ZeRO wrapper, which torch's schedulers reject.
    code, mode, imports = _creation(program, engine, f"{dotted(engine.target)}.basic_optimizer")
    operations += [Insert(statement, "after", f"{name} = {code}"), *imports]
    return Handover(name, [], {mode}, operations, is_new=True)


def _check_optimizer(program: Program, engine: Engine, schedulers: list[ast.Call]) -> None:
    trained = program.values.objects(engine.optimizer) if engine.optimizer else set()
    for scheduler in schedulers:
        if trained.isdisjoint(optimizers_of(program, [scheduler])):
            raise CannotFix("its optimizer is not the engine's; build it on the engine's `basic_optimizer`")


def _is_read(program: Program, target: ast.expr) -> bool:
    flow = flow_from(program, target)
    return isinstance(target, ast.Attribute) or bool(flow.found or flow.escapes or flow.bindings[1:])


def _fresh_name(program: Program, engine: ast.expr) -> str:
    if isinstance(engine, ast.Attribute) and (cls := class_of_self(engine.value)):
        return f"{dotted(engine.value)}.{free_attribute(program, SCHEDULER_NAMES, cls)}"
    return free_variable(SCHEDULER_NAMES, scope_of(engine))


def _on_one_line(node: ast.expr) -> str:
    if holds_comments(node):
        raise CannotFix("moving the scheduler would lose a comment; give it a variable first")
    if isinstance(node, ast.Call):
        return f"{operand(node.func)}({', '.join(map(code_of, (*node.args, *node.keywords)))})"
    return code_of(node)


def _creation(
    program: Program, engine: Engine, optimizer: str
) -> tuple[str, Direction | None, list[Operation]]:
    """The code that makes the scheduler, its `mode`, and any import that the code needs."""
    given = engine.scheduler
    if block := configured_plateau(program, engine):
        if block.params is None:
            raise CannotFix("the scheduler's `params` are not written out in the config")
        spelling, imports = spell_import(program, PLATEAU, engine.call)
        values = [f"{key}={code_at(value, engine.call)}" for key, value in block.params.items()]
        written = block.params.get("mode")
        mode = mode_given_as(program, written) if written else Direction.FALLS
        return f"{spelling}({', '.join([optimizer, *values])})", mode, imports
    assert given
    factory, *others = program.values.origins(given)
    if others:
        raise CannotFix("`lr_scheduler` may be something else too; pass it only then, and step this one")
    made = plateau_made_by(program, factory)
    mode = mode_of(program, made) if made else Direction.FALLS
    if dotted(given):
        return f"{dotted(given)}({optimizer})", mode, []
    if made is None or not (made is given or parent(made) is given):
        raise CannotFix("the function that makes it is not kept in a variable")
    _on_one_line(given)
    callee, rest = made.args[0] if made is given else made.func, made.args[1:]
    keywords = [keyword for keyword in made.keywords if keyword.arg != "optimizer"]
    reads = [node.id for part in arguments(made) for node in ast.walk(part) if isinstance(node, ast.Name)]
    if isinstance(given, ast.Lambda):
        names = [parameter.arg for parameter in parameters(given)]
        own = argument(made, 0, "optimizer")
        if own is None or names != [dotted(own)] or reads.count(names[0]) > 1:
            raise CannotFix("the lambda does more with its parameters than build the scheduler on one")
    elif rest:
        raise CannotFix("`partial` fills the place of the optimizer")
    return f"{operand(callee)}({', '.join([optimizer, *map(code_of, (*rest, *keywords))])})", mode, []
