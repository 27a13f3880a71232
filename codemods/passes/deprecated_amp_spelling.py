"""`torch.cuda.amp` is used, and the project's torch has deprecated it.

Symptom
    "FutureWarning: `torch.cuda.amp.autocast(args...)` is deprecated".

Cause
    From torch 2.4 these live in `torch.amp` and take the device first. The new spelling fails on older
    releases, so nothing is reported unless the target is 2.4 or later.

Example
    With `--target-torch 2.4`:

    ```diff
     import torch
    -scaler = torch.cuda.amp.GradScaler(enabled=fp16)
    +scaler = torch.amp.GradScaler("cuda", enabled=fp16)
    ```

Withheld
    Where arguments are unpacked, or the project tests for the old class. A type annotation gives no
    warning and is left alone, as is a fallback for an older torch.

Reference
    https://pytorch.org/docs/stable/amp.html
"""

import ast
import re
from collections.abc import Iterator
from functools import partial
from itertools import repeat

from codemods.analysis.memory import remembered
from codemods.analysis.program import Program
from codemods.analysis.syntax import arguments, call_of, has_unpacking, is_type_test
from codemods.findings import CannotFix, Finding, Fix, place
from codemods.operations import EditArguments, Operation, Replace, Surround
from codemods.passes.base import Pass
from codemods.passes.support.names import quoted, spell_import
from codemods.source.file import ancestors, code_of, parent

NAME = "deprecated-amp-spelling"
_OLD_MODULE = "torch.cuda.amp"
_NEW_NAMES = {
    f"{_OLD_MODULE}.GradScaler": "torch.amp.GradScaler",
    f"{_OLD_MODULE}.autocast": "torch.autocast",
    f"{_OLD_MODULE}.custom_fwd": "torch.amp.custom_fwd",
    f"{_OLD_MODULE}.custom_bwd": "torch.amp.custom_bwd",
}
_TESTS_THE_RELEASE = re.compile(r"(?i)hasattr\(.*(amp|GradScaler|autocast|custom_)|version|torch\w*\d_\d")


def _subjects(program: Program) -> list[ast.expr]:
    if not program.settings.torch.at_least("2.4"):
        return []
    calls = (r for r in _old_reads(program) if call_of(r) or r in getattr(parent(r), "decorator_list", ()))
    return [read for read in calls if not _is_a_fallback(read)]


@remembered
def _old_reads(program: Program) -> list[ast.expr]:
    return program.reads_of(_NEW_NAMES, ("cuda.amp", "cuda import amp"))


def _is_a_fallback(read: ast.expr) -> bool:
    """Code that is kept for an older torch."""
    tests = (above.test for above in ancestors(read) if isinstance(above, ast.If | ast.IfExp))
    is_handler = any(isinstance(above, ast.ExceptHandler) for above in ancestors(read))
    return is_handler or any(_TESTS_THE_RELEASE.search(ast.unparse(test)) for test in tests)


def _inspect(program: Program, read: ast.expr) -> Iterator[Finding]:
    name = program.values.external_name(read) or ""
    message = f"`{name}` is deprecated from torch 2.4."
    yield Finding.planned(NAME, read, message, partial(_respell, program, read, _NEW_NAMES[name]))


def _respell(program: Program, read: ast.expr, name: str) -> Fix:
    old_name = program.values.external_name(read)
    for other in filter(is_type_test, _old_reads(program)):
        if program.values.external_name(other) == old_name:
            raise CannotFix(f"the test at {place(other)} would not recognise the new class; change it first")
    spelling, operations = spell_import(program, name, read)
    call, device = call_of(read), quoted("cuda", read)
    if call and has_unpacking(call):
        raise CannotFix("its arguments are unpacked, and their order has changed")
    if call is None:
        operations.append(Replace(read, f"{spelling}(device_type={device})"))
    elif "custom_" in name or not arguments(call):
        added = f"device_type={device}" if "custom_" in name else device
        operations += [Replace(read, spelling), EditArguments(call, (added,))]
    else:
        operations += [Replace(read, spelling), *_put_device_first(call, name, device)]
    return Fix(f"Use `{name}`", operations)


def _put_device_first(call: ast.Call, name: str, device: str) -> list[Operation]:
    if not call.args:
        return [Surround(call.keywords[0], prefix=f"{device}, ")]
    # GradScaler's parameters keep their order after the device; autocast's do not.
    names = ("enabled=", "dtype=", "cache_enabled=") if name == "torch.autocast" else repeat("")
    given = (keyword + code_of(node) for keyword, node in zip(names, call.args, strict=False))
    return [EditArguments(call, (device, *given, *map(code_of, call.keywords)), (*call.args, *call.keywords))]


PASS = Pass(NAME, _subjects, _inspect, errors=(r"torch\.cuda\.amp\.\w+\(args\.\.\.\)`? is deprecated",))
