"""The validation values that an epoch loop has at hand."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from codemods.analysis.local.conditions import is_pure
from codemods.analysis.local.definitions import Path, assigned_value, reaching
from codemods.analysis.local.scopes import class_of_self, scope_of
from codemods.analysis.local.syntax import (
    Comprehension,
    Function,
    arguments,
    call_of,
    calls_in,
    contains,
    decorator_names,
    dotted,
    enclosing_loops,
    enclosing_statements,
    executed,
    is_load,
    last_name,
    position,
    read_in,
    receiver,
    same_code,
    statement_of,
    variables_in,
)
from codemods.analysis.program import Program
from codemods.analysis.values.slices import ingredients
from codemods.source.file import ancestors, code_of, file_of, parent
from codemods.training import catalogue
from codemods.training.loops.levels import Level, Nesting, phases_of
from codemods.training.metrics.direction import METER_READINGS, Direction, direction_of, may_be_several
from codemods.training.roles import is_backward

_VALIDATION_NAME = re.compile(
    r"(?<![a-z])(e?val(id|idat(e|ion)|uat(e|ion))?|dev)(?![a-z])|^v_?(loss|acc)", re.I
)
_OTHER_DATA = {"train": re.compile(r"train|(?<![a-z])trn?_", re.I), "test": re.compile("test", re.I)}
_NAMED_DIRECTIONS = {
    Direction.FALLS: r"loss|err|mse|mae",
    Direction.RISES: r"acc|f1|auc|iou|dice|bleu|psnr|ssim|score",
}


@dataclass(frozen=True)
class Metric:
    code: str
    """How to read it; empty if the result of `source`, a call, is thrown away."""
    source: ast.expr
    ready_after: ast.stmt
    direction: Direction
    is_traced: bool
    """Both its direction and that it is a validation value follow from the code, not from names."""
    phase: str | None = None
    """The test for the validation round of a loop over phases."""
    path: Path = ()
    """Where it is in the value of `source`."""

    @property
    def label(self) -> str:
        return self.code or last_name(self.source)

    @property
    def data(self) -> str | None:
        """ "validation", "train" or "test", by its own name or else by that of the data that it is given."""
        statement = self.ready_after
        given = (
            [statement.iter]
            if isinstance(statement, ast.For)
            else [a for c in calls_in(statement) for a in arguments(c)]
        )
        for text in (self.code, " ".join(map(ast.unparse, given)), last_name(self.source)):
            if is_named_for_validation(text):
                return "validation"
            if kind := next((kind for kind, pattern in _OTHER_DATA.items() if pattern.search(text)), None):
                return kind
        return None


def is_named_for_validation(text: str) -> bool:
    return _VALIDATION_NAME.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", text)) is not None


def validation_metrics(program: Program, nesting: Nesting, epochs: Level) -> list[Metric]:
    """The finished values, one for each variable, that describe the model after a round of `epochs`."""
    found: dict[str, Metric] = {}
    for node, code, path, statement in _candidates(program, epochs):
        metric = _as_metric(program, nesting, node, code, path, statement)
        if metric is None or _remembers_earlier_epochs(node, epochs):
            continue
        key = code or ast.dump(node)
        # A later assignment finishes the value, unless it reuses the variable for other data.
        if key not in found or metric.data in (None, "validation", found[key].data):
            found[key] = metric
    metrics = list(found.values())
    means = [m for m in metrics if any(_is_mean_of(m, other) for other in metrics)]
    derived = [m for m in metrics if m not in means and any(_is_computed_from(m, other) for other in metrics)]
    return [m for m in metrics if m not in derived and not any(_is_mean_of(mean, m) for mean in means)]


def unreduced_metric(program: Program, epochs: Level) -> ast.expr | None:
    """A value that is named for validation, but may be more than one number."""
    named = (c for c in _candidates(program, epochs) if is_named_for_validation(c[1] or last_name(c[0])))
    return next((node for node, _, path, _ in named if may_be_several(program, node, path)), None)


def _candidates(program: Program, epochs: Level) -> Iterator[tuple[ast.expr, str, Path, ast.stmt]]:
    for node in sorted((*variables_in(epochs.loop), *calls_in(epochs.loop)), key=position):
        statement = statement_of(node)
        inner = [
            loop for loop in enclosing_loops(node) if contains(epochs.loop, loop) and not phases_of(loop)
        ]
        if not inner or statement in inner:
            continue
        if len(inner) > 1:
            # Only a running total is still meaningful once its loop is over.
            if isinstance(statement, ast.AugAssign) and statement.target is node:
                yield node, dotted(node) or "", (), inner[-2]
        elif _is_summary(node):
            yield node, code_of(node), (), statement
        elif isinstance(node, ast.Call):
            if isinstance(statement, ast.Expr) and program.calls.links(node) and _runs_first(node, statement):
                yield node, "", (), statement
                yield from (
                    (store, dotted(store) or "", (), statement) for store in _attributes_set_by(program, node)
                )
        elif not is_load(node) and not isinstance(parent(node), ast.comprehension | ast.withitem):
            yield from (
                (node, f"{dotted(node)}{suffix}", path, statement)
                for suffix, path in _numbers_in(program, node)
            )


def _runs_first(call: ast.Call, statement: ast.Expr) -> bool:
    """Whether the call could be made ahead of its statement, to give its result a name."""
    around = [node for node in ancestors(call) if contains(statement, node)]
    is_always_run = not any(
        isinstance(node, ast.IfExp | ast.BoolOp | ast.Lambda | Comprehension) for node in around
    )
    earlier = (
        other for other in calls_in(statement) if other not in around and position(other) < position(call)
    )
    return is_always_run and all(map(is_pure, earlier))


def _is_summary(node: ast.expr) -> bool:
    """`meter.avg` or `np.mean(losses)`, read in a simple statement without being given a name."""
    statement = statement_of(node)
    if not isinstance(statement, ast.Expr):
        return False
    if isinstance(node, ast.Call):
        return last_name(node) == "mean" and len(node.args) == 1 and dotted(node.args[0]) is not None
    return isinstance(node, ast.Attribute) and node.attr in METER_READINGS and not call_of(node)


def _attributes_set_by(program: Program, call: ast.Call) -> list[ast.Attribute]:
    if not (isinstance(call.func, ast.Attribute) and class_of_self(call.func.value)):
        return []
    variables = (node for link in program.calls.links(call) for node in variables_in(link.function))
    return [
        n for n in variables if isinstance(n, ast.Attribute) and not is_load(n) and class_of_self(n.value)
    ]


def _numbers_in(program: Program, target: ast.expr) -> Iterator[tuple[str, Path]]:
    """The variable itself, or its items if it is a tuple or a dict."""
    origins = program.values.objects(target)
    keys: list[object] = []
    for origin in origins:
        if isinstance(origin, ast.Dict):
            keys += [key.value for key in origin.keys if isinstance(key, ast.Constant)]
        elif isinstance(origin, ast.Tuple):
            keys += range(len(origin.elts))
        elif isinstance(origin, ast.Call) and dotted(origin.func) == "dict":
            keys += [given.arg for given in origin.keywords if given.arg]
        elif isinstance(origin, ast.List | ast.ListComp) or _is_object(program, origin):
            return
    quote = file_of(target).quote if keys else ""
    for key in dict.fromkeys(keys):
        yield f"[{quote}{key}{quote}]" if isinstance(key, str) else f"[{key}]", (key,)
    if not keys and not any(isinstance(origin, ast.Dict) for origin in origins):
        yield "", ()


def _is_object(program: Program, origin: object) -> bool:
    return isinstance(origin, ast.Call) and bool(program.classes.made_by(origin))


def _as_metric(
    program: Program, nesting: Nesting, node: ast.expr, code: str, path: Path, statement: ast.stmt
) -> Metric | None:
    if isinstance(node, ast.Call) and any(
        isinstance(o, ast.Tuple | ast.Dict) for o in program.values.origins(node)
    ):
        return None
    direction = direction_of(program, node, path)
    sources = ingredients(program, node, opaque=lambda source: isinstance(source, ast.arg))
    evaluated = any(isinstance(source, ast.Call) and _is_in_evaluation(source) for source in sources)
    trained = any(_is_in_training(source, nesting) for source in sources if isinstance(source, ast.Call))
    phase = _validation_phase(statement)
    is_named = is_named_for_validation(code or last_name(node)) or phase is not None
    if (trained or not evaluated) and not is_named:
        return None
    if direction and not (trained and not evaluated):
        return Metric(code, node, statement, direction, evaluated, phase, path)
    guesses = [d for d, pattern in _NAMED_DIRECTIONS.items() if re.search(pattern, code, re.IGNORECASE)]
    is_result = isinstance((assigned_value(node) or (None,))[0], ast.Call)
    if (
        len(guesses) == 1
        and is_named
        and is_result
        and not trained
        and not may_be_several(program, node, path)
    ):
        return Metric(code, node, statement, guesses[0], False, phase, path)
    return None


def _validation_phase(statement: ast.stmt) -> str | None:
    for loop in enclosing_loops(statement):
        named = [phase for phase in phases_of(loop) if is_named_for_validation(str(phase.value))]
        named = named or [phase for phase in phases_of(loop) if phase.value == "test"]
        if len(named) == 1 and isinstance(loop, ast.For):
            quote = file_of(loop).quote
            return f"{ast.unparse(loop.target)} == {quote}{named[0].value!s}{quote}"
    return None


def _is_in_evaluation(call: ast.Call) -> bool:
    scope = scope_of(call)
    if isinstance(scope, Function) and decorator_names(scope) & catalogue.NO_GRAD:
        return True
    for statement in enclosing_statements(call):
        items = statement.items if isinstance(statement, ast.With) else []
        if any(last_name(item.context_expr) in catalogue.NO_GRAD for item in items):
            return True
    switches = [c for c in calls_in(scope) if receiver(c, "train", "eval") and position(c) < position(call)]
    return bool(switches) and (receiver(switches[-1], "eval") is not None or bool(switches[-1].args))


def _is_in_training(call: ast.Call, nesting: Nesting) -> bool:
    loop = nesting.batches.loop
    if len(nesting.levels) > 1:
        return contains(loop, call)
    backwards: list[ast.AST] = [inner for inner in calls_in(loop) if is_backward(inner)]
    backwards = backwards or [nesting.batches.statement]
    return contains(loop, call) and position(call) < position(backwards[-1]) and not _is_in_evaluation(call)


def _remembers_earlier_epochs(target: ast.expr, epochs: Level) -> bool:
    """A best, a previous or a first value, or a total that is never reset."""
    statement, variable = statement_of(target), dotted(target) or "_"
    if isinstance(statement, ast.AugAssign):
        earlier = reaching(target, variable).binders
        resets = [binder for binder in earlier if not isinstance(parent(binder), ast.AugAssign)]
        return any(scope_of(r) is scope_of(epochs.loop) and not contains(epochs.loop, r) for r in resets)
    value = (assigned_value(target) or (None,))[0]
    if isinstance(value, ast.Call) and last_name(value) in ("min", "max"):
        return True
    guards = [
        s for s in enclosing_statements(statement) if isinstance(s, ast.If) and not contains(s, epochs.loop)
    ]
    is_copy = value is not None and not calls_in(value) and not isinstance(value, ast.BinOp)
    return any(is_copy or variable in map(dotted, variables_in(guard.test)) for guard in guards)


def _is_computed_from(metric: Metric, other: Metric) -> bool:
    source = assigned_value(metric.source)
    if source is None or metric is other or metric.direction is not other.direction or not other.code:
        return False
    reads = (
        node for node in executed(source[0]) if isinstance(node, ast.Name | ast.Attribute | ast.Subscript)
    )
    return any(same_code(node, ast.parse(other.code)) for node in reads)


def _is_mean_of(metric: Metric, total: Metric) -> bool:
    value = (assigned_value(metric.source) or (None,))[0]
    divides = isinstance(value, ast.BinOp) and isinstance(value.op, ast.Div)
    divides &= isinstance(parent(total.source), ast.AugAssign) or "len" in read_in(
        statement_of(metric.source)
    )
    is_in_turn = contains(parent(metric.ready_after) or metric.ready_after, total.ready_after)
    return divides and is_in_turn and _is_computed_from(metric, total)
