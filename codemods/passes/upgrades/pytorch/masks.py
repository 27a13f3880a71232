"""Where torch takes a mask."""

import ast
import re

from codemods.operations import Operation
from codemods.passes.upgrades.pytorch.sites import files_with, method_added, method_renamed
from codemods.queries import Program, argument, call_taking, last_name, may_be_module, receiver, receiver_of
from codemods.training.catalogue import names
from codemods.training.tensors.evaluating import forms_of
from codemods.training.tensors.forms import Form, Kind

MASKED = names("masked_fill masked_fill_ masked_select masked_scatter masked_scatter_")
_BYTE_MASK = re.compile(
    r"\bbyte[\s\\]*\(|ByteTensor"
    r"|^[ \t]*uint8"  # the end of a call that is broken over lines
    r"|(?:mask|pad|ones|zeros|eye|tri[ul]).*uint8|(?:to|type)\(.*torch\.uint8",
    re.MULTILINE,
)


def makes_byte_masks(program: Program) -> bool:
    """Whether any line looks as if it made one. Tracing every mask of a project would take seconds."""
    return any(_BYTE_MASK.search(file.text) for file in files_with(program, "uint8", ".byte(", "ByteTensor"))


def possible_masks(program: Program, node: ast.expr) -> list[Form]:
    """The node's forms apart from `None`. Only what is named as a mask is followed out of its function."""
    forms = forms_of(program, node, nearby="mask" not in ast.unparse(node).lower())
    return [form for form in forms if form.kind is not Kind.NONE]


def mask_in(program: Program, call: ast.Call) -> ast.expr | None:
    """The mask that is given to `masked_fill` or its kin, as a method or as torch's function."""
    name = last_name(call)
    if name not in MASKED or (program.snapshot.may_define(name) and program.calls.links(call)):
        return None
    # Tracing a local receiver is slow, and shows no module.
    callee = program.callee_name(call) if may_be_module(receiver_of(call)) else ""
    is_torchs = not callee or callee.startswith("torch.")
    return argument(call, 1 if callee else 0, "mask") if is_torchs else None


def is_mask_argument(program: Program, node: ast.AST) -> bool:
    """Whether the node is the mask of `masked_fill` or its kin."""
    call = call_taking(node)
    return call is not None and mask_in(program, call) is node


def as_bool(mask: ast.expr) -> Operation:
    """The edit that converts the mask. It takes the place of a final `.byte()`."""
    if isinstance(mask, ast.Call) and receiver(mask, "byte"):
        return method_renamed(mask, "bool")
    return method_added(mask, "bool")
