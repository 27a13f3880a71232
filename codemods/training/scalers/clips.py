"""Gradient clips: their kinds and thresholds, the steps that they serve, and the tests around those."""

import ast
from collections.abc import Iterable
from itertools import takewhile

from codemods.analysis.local.conditions import is_pure
from codemods.analysis.local.definitions import reaching, value_assigned_to
from codemods.analysis.local.graphs import reachable
from codemods.analysis.local.syntax import (
    argument,
    arguments,
    call_of,
    dotted,
    enclosing_statements,
    executed,
    is_binary,
    is_none,
    last_name,
    position,
    receiver,
)
from codemods.analysis.memory import remembered
from codemods.analysis.program import Program
from codemods.analysis.project.records import Origin
from codemods.analysis.project.references import reads_named
from codemods.analysis.values.slices import backward_slice
from codemods.source.file import parent
from codemods.training.loops.zeroing import update_at
from codemods.training.models.parameter_reach import may_reach_parameters
from codemods.training.models.usage import PARAMETER_METHODS, models_of, parameter_owners, prefixes_of
from codemods.training.roles import is_backward, objects_of
from codemods.training.scalers.calls import SCALE_READS, is_clip, is_zeroing, optimizers_used_by
from codemods.training.scalers.gradient_reads import reads_gradient

_CLIP_METHODS = ("clip_grad_norm_", "clip_grad_value_")
_BOUNDS_IN_PLACE = ("clamp_", "clip_", "mul_")
_DEFAULT_SCALE = 2**16
_VERDICTS = ast.Compare | ast.BoolOp | ast.UnaryOp | ast.Attribute


def is_any_clip(program: Program, node: ast.AST) -> bool:
    """Whether it is torch's or timm's clip, or a library's method of that name, as of FSDP or accelerate."""
    if not isinstance(node, ast.Call):
        return False
    if last_name(node).endswith("_clip_grad"):
        return program.callee_name(node).startswith("timm.")
    return is_clip(program, node) or bool(receiver(node, *_CLIP_METHODS) and not program.calls.links(node))


def clip_calls(program: Program) -> list[ast.Call]:
    """Every call in the project that `is_any_clip`."""
    files = program.snapshot.files_mentioning("clip_grad_")
    reads = (
        r for file in files for name in (*_CLIP_METHODS, "clip_grad_norm") for r in reads_named(file, name)
    )
    return sorted({call for call in map(call_of, reads) if call and is_any_clip(program, call)}, key=position)


def clips_by_hand(program: Program, node: ast.AST) -> bool:
    """Whether it calls a function of the project that is named for clipping, and bounds `.grad` in place."""
    if (
        not isinstance(node, ast.Call)
        or "clip" not in last_name(node)
        or not program.calls.is_seen_into(node)
    ):
        return False
    run = [inner for link in program.calls.links(node) for inner in program.calls.all_run_by(link.function)]
    bounded = filter(None, (receiver(inner, *_BOUNDS_IN_PLACE) for inner in run))
    knows_scaler = any("scaler" in last_name(inner) or last_name(inner) in SCALE_READS for inner in run)
    return not knows_scaler and any(reads_gradient(part) for tensor in bounded for part in executed(tensor))


def only_clips(program: Program, statement: ast.stmt) -> bool:
    """Whether the statement does nothing but clip or unscale, perhaps under a test or in a loop."""
    if isinstance(statement, ast.If | ast.For):
        header = statement.test if isinstance(statement, ast.If) else statement.iter
        is_plain = is_pure(header) or receiver(header, "values", "items", *PARAMETER_METHODS) is not None
        return is_plain and all(only_clips(program, s) for s in (*statement.body, *statement.orelse))
    value = statement.value if isinstance(statement, ast.Expr | ast.Assign) else statement
    return is_any_clip(program, value) or receiver(value, "unscale_") is not None


def clipping_statement(program: Program, clip: ast.Call) -> ast.stmt:
    """The largest statement around the clip that `only_clips`, or else the clip's own."""
    around = list(enclosing_statements(clip))
    return [around[0], *takewhile(lambda statement: only_clips(program, statement), around)][-1]


def threshold_of(clip: ast.Call) -> ast.expr | None:
    """The bound. It follows the parameters, except in a method of the model itself."""
    named = argument(clip, None, "max_norm") or argument(clip, None, "clip_value")
    given = arguments(clip)
    is_own = len(given) == 1 and receiver(clip, *_CLIP_METHODS)
    return named or next(iter(given if is_own else given[1:]), None)


def threshold_sources(program: Program, clip: ast.Call) -> list[ast.AST]:
    """What the bound is computed from, without the other settings of a configuration that holds it."""

    def is_holder(node: ast.AST) -> bool:
        return isinstance(above := parent(node), ast.Attribute | ast.Subscript) and above.value is node

    threshold = threshold_of(clip)
    roots = [threshold, *program.values.nodes(threshold)] if threshold else []
    return backward_slice(program, *roots, opaque=is_holder)


def numbers_in(nodes: Iterable[ast.AST]) -> set[float]:
    return {n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, int | float)}


def only_measures_norm(program: Program, clip: ast.Call) -> bool:
    """Whether the clip has no bound, or a vast one, so that it is there for its result."""
    sources = threshold_sources(program, clip)
    words = {str(node.value) if isinstance(node, ast.Constant) else last_name(node) for node in sources}
    is_vast = "inf" in words or max(numbers_in(sources), default=0) >= _DEFAULT_SCALE
    return is_vast or not sources or is_none(sources[0])


def allows_for_scale(program: Program, clip: ast.Call) -> bool:
    """Whether the bound is computed from a scaler's scale."""
    return any(last_name(source) in SCALE_READS for source in threshold_sources(program, clip))


def is_weight_update(program: Program, node: ast.AST) -> bool:
    return receiver(node, "step") is not None and update_at(program, node) is not None


def may_touch_gradients(program: Program, clip: ast.Call, node: ast.AST) -> bool:
    """Whether the node may apply, take out or fill what the clip bounds, by a step or in any other way."""
    if not isinstance(node, ast.Call):
        return isinstance(node, ast.Attribute) and node.attr == "grad"
    if "step" in last_name(node) and not program.calls.links(node):
        return "sched" not in ast.unparse(node.func).lower()
    if not isinstance(parent(node), ast.Expr) or is_any_clip(program, node) or is_zeroing(node):
        return False
    return not is_backward(node) and may_reach_parameters(program, node, _clipped_models(program, clip))


@remembered
def _clipped_models(program: Program, clip: ast.Call) -> set[Origin]:
    return objects_of(program.values, parameter_owners(program, clip))


def trains_clipped(program: Program, step: ast.Call, clip: ast.Call) -> bool:
    """Whether the step's optimizer is seen to hold parameters of a model that the clip is given."""
    owners = parameter_owners(program, clip)
    clipped = objects_of(program.values, (whole for owner in owners for whole in prefixes_of(owner)))
    made = (o for o in optimizers_used_by(program, step) if isinstance(o, ast.Call))
    return any(clipped & models_of(program, optimizer) for optimizer in made)


def counts_micro_batches(program: Program, test: ast.expr) -> bool:
    """Whether the test holds on every so many rounds, as `(index + 1) % accumulate == 0` does."""

    def definitions(node: ast.AST) -> list[ast.AST]:
        found = reaching(node, variable).binders if (variable := dotted(node)) else ()
        values = filter(None, map(value_assigned_to, found))
        return [*ast.iter_child_nodes(node), *(v for v in values if isinstance(v, _VERDICTS))]

    parts = list(reachable(list[ast.AST]([test]), definitions))
    if periods := [part.right for part in parts if is_binary(part, ast.Mod)]:
        return not all(is_always_one(program, period) for period in periods)
    # A flag, or `accumulate > 1`, says that there are micro-batches, not which one this is.
    counts = any(
        isinstance(p, ast.Call)
        or (isinstance(p, ast.Compare) and not isinstance(p.comparators[0], ast.Constant))
        for p in parts
    )
    names = {last_name(part) for part in parts}
    return "sync_gradients" in names or (counts and any("accum" in name.lower() for name in names))


def is_always_one(program: Program, node: ast.expr) -> bool:
    constant = program.values.constant(node)
    return constant is not None and constant.value == 1
