"""Text is measured with `textsize` or `getsize`, which Pillow has removed.

Symptom
    `AttributeError: 'ImageDraw' object has no attribute 'textsize'`, or `'FreeTypeFont' object has no
    attribute 'getsize'`.

Cause
    Pillow 10 gives a box instead. The old size was the box's right and bottom edge.

Example
    ```diff
     from PIL import ImageFont
     font = ImageFont.load_default()
    -width, height = font.getsize("cat")
    +width, height = font.getbbox("cat")[2:]
    ```

Withheld
    Where further options are given by position, since their order has changed.

Reference
    https://pillow.readthedocs.io/en/stable/deprecations.html#font-size-and-offset-methods
"""

import ast
from collections.abc import Iterator
from functools import partial

from codemods.api import Pass
from codemods.findings import CannotFix, Finding, Fix
from codemods.operations import EditArguments, Operation, Replace, Surround
from codemods.passes.upgrades.releases import Change
from codemods.passes.upgrades.scientific.brackets import has_bracketed_argument
from codemods.passes.upgrades.scientific.receivers import comes_from, graded_by_receiver, may_be_method_of
from codemods.queries import (
    Program,
    code_of,
    has_unpacking,
    holds_comments,
    last_name,
    method_calls,
    receiver_of,
    spliced,
)

NAME = "removed-text-size"
_CHANGE = Change("pillow", "10.0", "9.2")
_NEW_NAMES = {"getsize": "getbbox", "textsize": "textbbox", "multiline_textsize": "multiline_textbbox"}


def _subjects(program: Program) -> list[ast.Call]:
    return method_calls(program, *_NEW_NAMES) if program.snapshot.mentions("ImageFont", "ImageDraw") else []


def _inspect(program: Program, call: ast.Call) -> Iterator[Finding]:
    name, holder = last_name(call), receiver_of(call)
    is_likely = name != "getsize" or "font" in last_name(holder).lower() or comes_from(program, holder, "PIL")
    if is_likely and may_be_method_of(program, call, "PIL") and _CHANGE.concerns(program, call, "size|bbox"):
        message = f"`{name}` is gone from {_CHANGE}."
        yield _CHANGE.finding(program, NAME, call, message, partial(_fix, program, call, name))


def _fix(program: Program, call: ast.Call, name: str) -> Fix:
    new, is_font = _NEW_NAMES[name], name == "getsize"
    if has_unpacking(call) or not 1 <= len(call.args) <= (1 if is_font else 2):
        raise CannotFix(f"`{new}` takes its options in another order; call it with keywords")
    operations: list[Operation] = [
        Replace(call.func, spliced(call.func, {}).removesuffix(name) + new),
        Surround(call, suffix="[2:]"),
    ]
    if not is_font and has_bracketed_argument(call):
        if holds_comments(call):
            raise CannotFix(f"call `{new}` with `(0, 0)` ahead of the text, and take `[2:]` of its result")
        given = (*call.args, *call.keywords)
        operations.append(EditArguments(call, ("(0, 0)", *map(code_of, given)), given))
    elif not is_font:
        operations.append(Surround(call.args[0], prefix="(0, 0), "))
    kind = "a font" if is_font else "an `ImageDraw`"
    return graded_by_receiver(program, call, "PIL", kind, Fix(f"Use `{new}`", operations))


PASS = Pass(
    NAME,
    _subjects,
    _inspect,
    errors=(r"(?:Font|ImageDraw)' object has no attribute '(?:getsize|\w*textsize)'",),
)
