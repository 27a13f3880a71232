"""A comparison's result is inverted with `1 - mask`, which fails since torch 1.2.

Symptom
    ``RuntimeError: Subtraction, the `-` operator, with a bool tensor is not supported``.

Cause
    Comparisons gave uint8, and now give bool. Where the result is added to, subtracted from or filled with
    other numbers, the fix keeps it a number.

Example
    ```diff
     def hide_padding(scores, ids):
         real = ids.ne(0).unsqueeze(1)
    -    return scores.masked_fill(1 - real, -1e9)
    +    return scores.masked_fill(~real, -1e9)
    ```

Withheld
    Never. A value that may be something else than a bool tensor is reported only if the result is the mask of
    `masked_fill` or its kin. The fix is for review if the result goes out of sight, and is neither cast nor
    used as a mask before.

Reference
    https://github.com/pytorch/pytorch/releases/tag/v1.2.0
"""

import ast
from collections.abc import Iterator
from dataclasses import replace

from codemods.api import Pass
from codemods.findings import Finding, Fix, Grade, place
from codemods.operations import Replace
from codemods.passes.upgrades.pytorch.masks import is_mask_argument, possible_masks
from codemods.passes.upgrades.pytorch.sites import files_with, method_added
from codemods.passes.upgrades.releases import Change
from codemods.queries import (
    Flow,
    Program,
    attribute_on,
    flow_from,
    last_name,
    nodes_in,
    operand_as_written,
    parent,
)
from codemods.training.catalogue import names
from codemods.training.tensors.forms import BYTES, Kind

NAME = "removed-mask-subtraction"
_CHANGE = Change("torch", "1.2", repair_since="1.2")
_CASTS = names("float long byte bool type_as")
_ONLY_ON_TENSORS = _CASTS | names("unsqueeze to cuda")


def _subjects(program: Program) -> list[ast.BinOp]:
    files = files_with(program, "1 -", "1. -", "1.0 -", rare="masked_fill(1 -")
    differences = (node for node in nodes_in(files, ast.BinOp) if isinstance(node.op, ast.Sub))
    return [node for node in differences if isinstance(node.left, ast.Constant) and node.left.value == 1]


def _inspect(program: Program, node: ast.BinOp) -> Iterator[Finding]:
    forms = possible_masks(program, node.right)
    kinds = {form.kind for form in forms}
    if not (Kind.BOOL in kinds or is_mask_argument(program, node)) or kinds <= BYTES:
        return
    flow = flow_from(program, node)
    uses = flow.ends
    is_tensor = all(form.is_tensor for form in forms) or any(
        is_mask_argument(program, use) or last_name(attribute_on(use)) in _ONLY_ON_TENSORS for use in uses
    )
    if kinds == {Kind.BOOL} and is_tensor:
        message = f"Since {_CHANGE} a comparison gives a bool tensor, which cannot be subtracted."
        fix = _fix(program, node, flow)
    elif uses and all(is_mask_argument(program, use) for use in uses):
        message = f"A bool mask cannot be subtracted since {_CHANGE}, and no other is accepted since 2.1."
        fix = Fix("Invert the mask with `~`", [Replace(node, f"~{operand_as_written(node.right)}.bool()")])
    else:
        return
    if _CHANGE.concerns(program, node):
        yield _CHANGE.finding(program, NAME, node, message, lambda: fix)


def _fix(program: Program, node: ast.BinOp, flow: Flow) -> Fix:
    # The sum of two bools is their `or`.
    if any(_is_counted(use) or _takes_numbers(use) for use in flow.ends):
        return Fix("Subtract integers", [method_added(node.right, "long")])
    fix = Fix("Invert the mask with `~`", [Replace(node, f"~{operand_as_written(node.right)}")])
    is_cast = any(last_name(attribute_on(use)) in _CASTS for use in flow.found)
    if flow.gaps and not is_cast and not any(is_mask_argument(program, use) for use in flow.found):
        note = (
            f"It is now a bool tensor. Check that nothing adds it to another after {place(flow.escapes[0])}."
        )
        return replace(fix, grade=Grade.REVIEW, notes=[note])
    return fix


def _is_counted(use: ast.AST) -> bool:
    above = parent(use)
    is_summed = isinstance(getattr(above, "op", None), ast.Add | ast.Sub | ast.USub)
    return is_summed or last_name(attribute_on(use)) in ("argmax", "argmin", "topk", "abs")


def _takes_numbers(use: ast.AST) -> bool:
    """Whether something other than 0 or 1 may be stored in it, which a bool tensor would clamp."""
    item = parent(use)
    if not isinstance(item, ast.Subscript) or item.value is not use or isinstance(item.ctx, ast.Load):
        return False
    store = parent(item)
    stored = store.value if isinstance(store, ast.Assign) else None
    return not (isinstance(stored, ast.Constant) and stored.value in (0, 1))


PASS = Pass(NAME, _subjects, _inspect, errors=(r"Subtraction, the `?-`? operator, with a bool tensor",))
