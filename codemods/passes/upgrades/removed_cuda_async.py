"""A tensor is moved with `async=`, which has been a syntax error since Python 3.7.

Symptom
    `SyntaxError: invalid syntax` at `.cuda(async=True)`.

Cause
    `async` became a keyword, and torch 0.4 renamed the argument to `non_blocking`.

Example
    ```diff
    -labels = labels.cuda(async=True)
    +labels = labels.cuda(non_blocking=True)
    ```

Withheld
    In a call of anything but a tensor's `cuda`, `to`, `type` or `copy_`.

Reference
    https://pytorch.org/docs/stable/generated/torch.Tensor.cuda.html
"""

import ast
import re
from collections.abc import Iterator
from functools import partial

from codemods.api import Pass
from codemods.findings import CannotFix, Finding, Fix
from codemods.operations import Replace
from codemods.queries import ASYNC_STAND_IN, Program, code_of, file_of, parent, receiver

NAME = "removed-cuda-async"
_ARGUMENT = re.compile(rb"async\s*=")


def _subjects(program: Program) -> list[ast.keyword]:
    snapshot = program.snapshot
    paths = (path for path in snapshot.mentioning("async") if _ARGUMENT.search(snapshot.contents[path]))
    keywords = (keyword for file in map(snapshot.file, paths) if file for keyword in file.nodes(ast.keyword))
    return [k for k in keywords if k.arg == ASYNC_STAND_IN and code_of(k).lstrip("(").startswith("async")]


def _inspect(_program: Program, keyword: ast.keyword) -> Iterator[Finding]:
    yield Finding.planned(NAME, keyword, "`async` is a keyword since Python 3.7.", partial(_fix, keyword))


def _fix(keyword: ast.keyword) -> Fix:
    if not receiver(parent(keyword) or keyword, "cuda", "to", "type", "copy_"):
        raise CannotFix("this is no method of a tensor's; look up what its argument is called now")
    file = file_of(keyword)
    start, end = file.span(keyword)
    code = "non_blocking" + file.text[start:end].removeprefix("async")
    return Fix("Use `non_blocking`", [Replace(keyword, code)])


PASS = Pass(NAME, _subjects, _inspect, errors=(r"async ?= ?\w+.*SyntaxError",))
