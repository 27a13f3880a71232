"""Where in the project's code a call is made."""

from __future__ import annotations

import ast
import functools
import sys
from pathlib import Path
from types import FrameType
from typing import Any

from ..mirror import Mirror


def current_site(mirror: Mirror) -> dict[str, Any]:
    """The innermost line of the project on the stack, and the number of the project's loops around it."""
    lines = []
    frame: FrameType | None = sys._getframe()
    while frame:
        if mirror.holds(frame.f_code.co_filename):
            lines.append((frame.f_code.co_filename, frame.f_lineno))
        frame = frame.f_back
    site = [mirror.original(lines[0][0]), lines[0][1]] if lines else None
    return {"site": site, "loops": sum(_loops_around(path, line) for path, line in lines)}


@functools.cache
def _loops_around(path: str, line: int) -> int:
    loops = (node for node in ast.walk(_tree(path)) if isinstance(node, (ast.For, ast.While)))
    return sum(loop.body[0].lineno <= line <= (loop.body[-1].end_lineno or 0) for loop in loops)


@functools.cache
def _tree(path: str) -> ast.AST:
    return ast.parse(Path(path).read_bytes() if Path(path).is_file() else b"")
