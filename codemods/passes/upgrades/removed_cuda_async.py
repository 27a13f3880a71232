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
from collections.abc import Iterator
from functools import partial

from codemods.api import (
    CannotFix,
    Finding,
    Fix,
    Pass,
    Program,
    RenameKeyword,
    keywords_named,
    parent,
    receiver,
)

NAME = "removed-cuda-async"


def _subjects(program: Program) -> list[ast.keyword]:
    return keywords_named(program, "async")


def _inspect(_program: Program, keyword: ast.keyword) -> Iterator[Finding]:
    yield Finding.planned(NAME, keyword, "`async` is a keyword since Python 3.7.", partial(_fix, keyword))


def _fix(keyword: ast.keyword) -> Fix:
    if not receiver(parent(keyword) or keyword, "cuda", "to", "type", "copy_"):
        raise CannotFix("this is no method of a tensor's; look up what its argument is called now")
    return Fix("Use `non_blocking`", [RenameKeyword(keyword, "non_blocking")])


PASS = Pass(NAME, _subjects, _inspect, errors=(r"async ?= ?\w+.*SyntaxError",))
