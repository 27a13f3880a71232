"""The queries that the analyses of values and calls put to the model of unseen code."""

import ast
from collections.abc import Collection

from codemods.analysis.answers import Answer, Gap
from codemods.analysis.local.definitions import Selector
from codemods.analysis.local.syntax import Function
from codemods.analysis.program import Program
from codemods.analysis.project.records import Item, Link
from codemods.analysis.unseen import callers, escapes, loading, stores
from codemods.source.file import SourceFile


class Routes:
    """Implements `program.unseen`. The model rests on those analyses, so they cannot import it."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._is_on = not program.budget.is_screening
        """Screening follows no such route. It may thus find too much, which the full analysis sorts out."""

    def callers(self, function: Function) -> Answer[Link]:
        return callers.indirect_callers(self._program, function) if self._is_on else Answer()

    def arguments(self, parameter: ast.arg, function: Function) -> list[ast.AST]:
        return callers.unseen_arguments(self._program, parameter, function)

    def attribute_reads(self, name: str, owners: Collection[ast.ClassDef]) -> list[Gap]:
        return escapes.unseen_reads(self._program, name, tuple(owners)) if self._is_on else []

    def may_be_instance(self, node: ast.expr, classes: Collection[ast.ClassDef]) -> bool:
        return self._is_on and escapes.may_be_lost_instance(self._program, node, classes)

    def global_reads(self, home: SourceFile, name: str) -> Answer[ast.expr]:
        return loading.reads_and_lookups(self._program, home, name) if self._is_on else Answer()

    def global_stores(self, home: SourceFile, name: str) -> list[ast.AST]:
        return stores.patches_of(self._program, home, name) if self._is_on else []

    def item_stores(self, container: ast.expr, key: Selector) -> list[Item]:
        return stores.items_put_into(self._program, container, key) if self._is_on else []

    def computed_stores(self, cls: ast.ClassDef, name: str) -> list[ast.expr]:
        return stores.set_by_computed_name(self._program, cls, name) if self._is_on else []
