"""Withholds any fix that edits or adds a call of a method which the project has replaced."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from codemods.findings import Finding, place
from codemods.operations import Delete, EditArguments, Insert, Move, Operation, Replace, Surround
from codemods.queries import (
    Origin,
    Program,
    attribute_on,
    call_of,
    calls_in,
    dotted,
    last_name,
    receiver,
    variables_in,
)
from codemods.training.patching import method_patch_of
from codemods.training.roles import objects_of

_METHODS = ("step", "update", "scale", "unscale_", "zero_grad", "state_dict", "load_state_dict")
_CALL = re.compile(rf"(?<![\w.])([A-Za-z_][\w.]*)\.({'|'.join(_METHODS)})\(")


def unless_patched(
    inspect: Callable[[Program, Any], Iterable[Finding]], program: Program, subject: Any
) -> Iterator[Finding]:
    """The findings of `inspect`, with each fix withheld that touches a call of a replaced method."""
    for finding in inspect(program, subject):
        operations = finding.fix.operations if finding.fix else ()
        for held, method in (call for operation in operations for call in _calls(program, operation)):
            if site := method_patch_of(program, held, method):
                yield finding.withheld(f"{place(site)} replaces `{method}`, so it may do something else")
                break
        else:
            yield finding


def _calls(program: Program, operation: Operation) -> Iterator[tuple[set[Origin], str]]:
    """The methods whose calls the operation changes or writes, each with what it is called on."""
    if isinstance(operation, Replace | Delete | Move | EditArguments | Surround):
        # An edit of the receiver changes whose method is called.
        for call in (*calls_in(operation.node), call_of(attribute_on(operation.node))):
            if call and (owner := receiver(call, *_METHODS)):
                yield program.values.objects(owner), last_name(call)
    if isinstance(operation, Replace | Insert):
        called = attribute_on(operation.node)
        code = f"{operation.code}.{called.attr}(" if called else operation.code
        for variable, method in _CALL.findall(code):
            yield _held_by(program, variable, operation.node), method


def _held_by(program: Program, variable: str, at: ast.AST) -> set[Origin]:
    # The statement that new code follows may be the one that binds the variable.
    bound = (node for node in variables_in(at) if dotted(node) == variable)
    return {*program.values.origins_at(variable, at), *objects_of(program.values, bound)}
