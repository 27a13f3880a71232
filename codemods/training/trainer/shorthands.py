"""Small queries that the passes for Trainer, Lightning, DeepSpeed and upgrades share."""

import ast

from codemods.analysis.local.scopes import class_of_self
from codemods.analysis.local.syntax import attribute_on
from codemods.analysis.program import Program
from codemods.analysis.values.uses import flow_from
from codemods.source.file import file_of


def constant_value(program: Program, node: ast.AST | None) -> object:
    """The one constant that the node holds. None if there is no node or no such constant."""
    constant = program.values.constant(node) if node else None
    return constant.value if constant else None


def attributes_on(program: Program, start: ast.AST | None, *names: str) -> list[ast.Attribute]:
    """Each `value.name` in sight, read or assigned, for the value that flows from `start`."""
    members = map(attribute_on, flow_from(program, start).found if start else ())
    return [member for member in members if member and member.attr in names]


def attributes_on_self(cls: ast.ClassDef, name: str) -> list[ast.Attribute]:
    """Each `self.name` in the class's own methods, read or assigned."""
    return [member for member in file_of(cls).attributes.get(name, ()) if class_of_self(member.value) is cls]
