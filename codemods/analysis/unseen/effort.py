"""Bounds the model's questions about its own answers, which could lead through a whole project."""

import ast
import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from codemods.analysis.program import Program

_Query = TypeVar("_Query", bound=Callable[..., Any])


def cautiously(worst_case: Callable[[Any], object]) -> Callable[[_Query], _Query]:
    """For a question about one node. `worst_case` answers if it depends on itself, or is one too many."""

    def decorate(query: _Query) -> _Query:
        def counted(program: Program, node: ast.AST, _query: object) -> tuple[object]:
            with program.budget.side_question():
                return (query(program, node),)

        @functools.wraps(query)
        def bounded(program: Program, node: ast.AST) -> object:
            memory, arguments = program.memory, (node, query)
            is_allowed = arguments in memory.answers[counted] or program.budget.allows_side_question
            found = memory.recall_circular(counted, program, arguments) if is_allowed else ()
            return found[0] if found else worst_case(node)

        return cast(_Query, bounded)

    return decorate
