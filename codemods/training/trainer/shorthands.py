"""Two questions about a value that the passes for Trainer, Lightning and DeepSpeed all ask."""

import ast

from codemods.analysis.local.syntax import attribute_on
from codemods.analysis.program import Program
from codemods.analysis.values.uses import flow_from


def constant_value(program: Program, node: ast.AST | None) -> object:
    """The one constant that the node holds. None if there is no node or no such constant."""
    constant = program.values.constant(node) if node else None
    return constant.value if constant else None


def attributes_used(program: Program, start: ast.AST | None, *names: str) -> list[ast.Attribute]:
    """Each `value.name` in sight, read or assigned, for the value that flows from `start`."""
    members = map(attribute_on, flow_from(program, start).found if start else ())
    return [member for member in members if member and member.attr in names]
