"""Values that are put into `.grad` ahead of a backward pass.

apex added the unscaled gradients to them. GradScaler would divide the whole sum by the scale.
"""

import ast
from collections.abc import Collection, Iterable, Iterator
from functools import partial

from codemods.findings import CannotFix, place
from codemods.passes.apex.apex_amp.autocast.dtypes import VIEWS, tensors_given
from codemods.passes.apex.apex_amp.autocast.trails import TensorTrails
from codemods.passes.apex.apex_amp.gradients import Gradients
from codemods.passes.apex.apex_amp.groups import Group, with_members
from codemods.queries import (
    EACH,
    Lead,
    Program,
    SourceFile,
    argument,
    assigned_value,
    computes_a_result,
    contains,
    enclosing_loops,
    executed,
    file_of,
    flattened,
    hooks_leading_to,
    hooks_run_by,
    last_name,
    position,
    receiver,
    runs_after,
    statement_of,
)
from codemods.training.catalogue import names
from codemods.training.models.usage import models_of
from codemods.training.scalers.gradient_reads import reads_input_gradient

_KEEP_VALUES = names("detach_ requires_grad_ share_memory_")
_SAME_VALUES = VIEWS | names("to float half type type_as Variable")
_ZEROS = names("zeros zeros_like new_zeros zero_ zeros_ _foreach_zero_")
_ONLY_SHRINK = names("mul_ div_ clamp_ clip_ nan_to_num_ masked_fill_ _foreach_mul_ _foreach_div_")


def check_nothing_is_seeded(program: Program, group: Group, gradients: Gradients) -> None:
    loops = {loop for call in gradients.backwards for loop in enclosing_loops(call)}
    run = {file_of(function) for loop in loops for function in program.calls.functions_run_by(loop)}
    files = program.modules.with_imports(group.files | run | set(map(file_of, gradients.backwards)))
    writes = _Writes(program, files)
    # What an optimizer does to the gradients is part of its step.
    stepping = {node for step in gradients.steps for node in program.calls.all_run_by(step)}
    seeds = writes.of_values - stepping
    if not seeds:
        return
    is_kept = partial(_reaches_a_backward, program, gradients, writes)
    hooks = hooks_leading_to(program, sorted((s for s in seeds if _adds(s)), key=position))

    def is_seed(node: ast.AST) -> bool:
        if not hooks or not isinstance(node, ast.Call) or node in seeds or program.calls.is_seen_into(node):
            return node in seeds
        return any(hooks_run_by(program, node, lambda: hooks, by_signature=not computes_a_result(node)))

    # Those that follow a backward pass are judged as reads, but a helper may be called in both places.
    reads = (visit.node for backward in gradients.backwards.values() for visit, _ in backward.reads)
    judged = set(map(statement_of, reads))
    blocks = [backward.block for backward in gradients.backwards.values() if backward.block]
    found: list[tuple[ast.AST, ...]] = [
        (seed,)
        for seed in sorted(seeds, key=position)
        if not any(program.calls.reaches(block, seed) for block in blocks)
        and not any(contains(statement, writes.gradient_of[seed]) for statement in judged)
    ]
    for start in (*group.initializers, *gradients.steps):
        visits = runs_after(
            program, start, wanted=is_seed, until=gradients.backwards.__contains__, again=True
        )
        found += [(*visit.stack, visit.node) for visit in visits]
    for chain in found:
        if is_kept(chain[-1], again=len(chain) > 1 or chain[0] not in seeds) and is_kept(
            chain[0], again=True
        ):
            raise CannotFix(
                f"what is written into the gradients at {place(chain[-1])} is still there at the next "
                "backward pass, and GradScaler would divide it by the scale; add it just before the step"
            )


def _adds(write: ast.AST) -> bool:
    return last_name(write) not in _ONLY_SHRINK and not isinstance(
        getattr(write, "op", None), ast.Mult | ast.Div
    )


def _reaches_a_backward(
    program: Program, gradients: Gradients, writes: "_Writes", start: ast.AST, *, again: bool
) -> bool:
    for backward in gradients.backwards.values():
        own = {origin for given in backward.optimizers for origin in with_members(program, given)}
        own = own.union(*(models_of(program, o) for o in own if isinstance(o, ast.Call)))

        def ends(node: ast.AST, own: Collection[object] = own) -> bool:
            if subject := receiver(node, "zero_grad"):
                cleared = program.values.objects(subject)
                return not cleared or not cleared.isdisjoint(own) or not cleared <= gradients.owners
            return not gradients.stepped(node).isdisjoint(own) or node in writes.clearing_loops

        if runs_after(program, start, wanted={backward.call}.__contains__, until=ends, again=again):
            return True
    return False


class _Writes:
    """The statements and calls that change a parameter's gradient, also through an alias or a view."""

    def __init__(self, program: Program, files: Iterable[SourceFile]) -> None:
        self._program = program
        self._trails = TensorTrails(program, is_end=_is_gradient)
        self.of_values: set[ast.AST] = set()
        self.gradient_of: dict[ast.AST, ast.AST] = {}
        resets = []
        for file in files:
            if not any(name in file.attributes for name in ("grad", "_grad")) and not any(
                map(_sets_by_name, file.nodes(ast.Call))
            ):
                continue
            for node in file.nodes(ast.Assign, ast.AugAssign, ast.Call):
                for gradient, is_reset in self._changed_by(node):
                    if reads_input_gradient(program, gradient):
                        continue
                    self.gradient_of[node] = gradient
                    if is_reset:
                        resets.append(node)
                    else:
                        self.of_values.add(node)
        self.clearing_loops = {
            loop
            for reset in resets
            for loop in enclosing_loops(reset)[:1]
            if not any(n in self.of_values or last_name(n) == "backward" for n in executed(loop))
        }

    def _changed_by(self, node: ast.AST) -> Iterator[tuple[ast.AST, bool]]:
        """Each gradient that the node changes, and whether it is left empty."""
        if isinstance(node, ast.Assign):
            for target in (leaf for whole in node.targets for leaf in flattened(whole)):
                inner = target.value if isinstance(target, ast.Attribute | ast.Subscript) else None
                is_part = isinstance(target, ast.Subscript) or last_name(target) == "data"
                changed: list[ast.AST] = [target] if _is_gradient(target) else []
                changed += self._gradients(Lead(inner)) if inner and is_part else []
                value = (assigned_value(target) or (node.value,))[0]
                if changed and not _only_moves(value, target):
                    yield changed[0], self._is_zero(value)
        elif isinstance(node, ast.AugAssign):
            target = node.target.value if isinstance(node.target, ast.Subscript) else node.target
            is_reset = isinstance(node.op, ast.Mult) and self._is_zero(node.value)
            yield from ((gradient, is_reset) for gradient in self._gradients(Lead(target)))
        elif isinstance(node, ast.Call):
            name, given = last_name(node), tensors_given(node)
            if _sets_by_name(node):
                yield node, self._is_zero(node.args[2])
            elif out := argument(node, None, "out"):
                yield from ((gradient, name in _ZEROS) for gradient in self._gradients(Lead(out)))
            elif name.endswith("_") and not name.endswith("__") and name not in _KEEP_VALUES and given:
                takes_zero = name in ("fill_", "mul_", "copy_", "constant_") and self._is_zero(given[-1])
                yield from (
                    (found, name in _ZEROS or takes_zero) for found in self._gradients(Lead(given[0]))
                )
                if name.startswith("_foreach_") and node.args:
                    each = Lead(node).item_of(node.args[0], EACH)
                    yield from ((found, name in _ZEROS) for found in self._gradients(each))

    def _gradients(self, lead: Lead) -> list[ast.AST]:
        ends = self._trails.ends(lead, partial(_first_operand, VIEWS - names("clone cpu cat stack")))
        return [end.node for end in ends if _is_gradient(end.node)]

    def _is_zero(self, value: ast.AST) -> bool:
        def is_zero(node: ast.AST) -> bool:
            if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
                return is_zero(node.left) or is_zero(node.right)
            return last_name(node) in _ZEROS or (isinstance(node, ast.Constant) and not node.value)

        ends = self._trails.ends(Lead(value), partial(_first_operand, _SAME_VALUES))
        return bool(ends) and all(is_zero(end.node) for end in ends)


def _first_operand(operations: Collection[str], lead: Lead) -> Iterable[Lead]:
    is_through = isinstance(lead.node, ast.Call) and last_name(lead.node) in operations
    return map(lead.operand, tensors_given(lead.node)[:1]) if is_through else ()


def _is_gradient(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and node.attr in ("grad", "_grad")


def _sets_by_name(call: ast.Call) -> bool:
    is_set = last_name(call) == "setattr" and len(call.args) == 3
    return is_set and getattr(call.args[1], "value", None) == "grad"


def _only_moves(value: ast.expr, target: ast.expr) -> bool:
    """`p.grad.data = p.grad.data.to(device)`"""
    while inner := receiver(value, *_SAME_VALUES):
        value = inner
    spellings = {
        ast.unparse(node).replace("._grad", ".grad").removesuffix(".data") for node in (value, target)
    }
    return len(spellings) == 1
