"""Callbacks that cannot be seen into. Lightning hands each the Trainer, and with that every scheduler."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace

from codemods.findings import Fix, Grade, place
from codemods.queries import (
    Program,
    arguments,
    attribute_on,
    attributes_named,
    backward_slice,
    call_of,
    is_catalogued,
    is_load,
    is_unresolved,
    keywords_named,
    keywords_of,
    last_name,
    position,
    returned_values,
)
from codemods.training.lightning.modules import constructions

_HOOK = "configure_callbacks"
_IN_SETTINGS = re.compile(
    rb"(?m)^( *)(?:trainer\.)?callbacks:.*\n(?:\1[ -].*\n)*?"
    rb"\1[ -].*class_path: *+[\"']?+(?!(pytorch_)?lightning\.)"
)
"""An entry for LightningCLI that names a callback other than Lightning's own."""


def heeding_callbacks(program: Program, fix: Fix) -> Fix:
    """The fix, which has Lightning make more steps, for review if an unknown callback may make them today."""
    snapshot = program.snapshot
    if unknown := unknown_callbacks(program):
        note = f"The callback at {place(unknown[0])} cannot be seen into; check that it steps no scheduler."
    elif snapshot.has_text("LightningCLI") and snapshot.surroundings.has_match(_IN_SETTINGS):
        note = "A settings file names a callback that is not Lightning's; check that it steps no scheduler."
    else:
        return fix
    return replace(fix, grade=Grade.REVIEW, notes=[*fix.notes, note])


def unknown_callbacks(program: Program) -> list[ast.Call]:
    """The calls that make a callback of an unknown class, or of one with an unknown base."""

    def is_last(node: ast.AST) -> bool:
        if not isinstance(node, ast.Call) or last_name(node) in ("list", "tuple", "values"):
            return False
        return bool(program.classes.made_by(node)) or not program.calls.links(node)

    def is_unknown(call: ast.Call) -> bool:
        if classes := program.classes.made_by(call):
            bases = (base for cls in classes for base in program.classes.external_bases(cls))
            return not all(is_catalogued(program, base) for base in bases)
        return is_unresolved(program, call)

    sources = backward_slice(program, *_given_callbacks(program), opaque=is_last)
    return sorted(
        (n for n in sources if isinstance(n, ast.Call) and is_last(n) and is_unknown(n)), key=position
    )


def _given_callbacks(program: Program) -> Iterator[ast.AST]:
    """What is passed as `callbacks`, put into an attribute of that name, or returned by the module's hook."""
    yield from (keyword.value for keyword in keywords_named(program, "callbacks"))
    for trainer in constructions(program, "Trainer"):
        yield from (entry.value for entry in keywords_of(program, trainer).named("callbacks"))
    for member in attributes_named(program.snapshot.files_mentioning(".callbacks"), "callbacks"):
        method = call_of(attribute_on(member))
        if method and last_name(method) in ("append", "extend", "insert"):
            yield from arguments(method)
        elif not is_load(member):
            yield member
    for file in program.snapshot.files_mentioning(f"def {_HOOK}"):
        hooks = (function for function in file.nodes(ast.FunctionDef) if function.name == _HOOK)
        yield from (value for hook in hooks for value in returned_values(hook))
