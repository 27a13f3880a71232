"""Keeps the scaler in a global, where the optimizer takes a route that it cannot follow.

apex's own loss scale was global too, and the latest `initialize` set it for the whole process.
"""

import ast

from codemods.findings import CannotFix
from codemods.fixes.names import free_variable
from codemods.fixes.threading import Threader
from codemods.operations import Insert, Operation, Replace
from codemods.passes.apex.apex_amp.draft import Draft, native_call
from codemods.passes.apex.apex_amp.groups import Group
from codemods.passes.apex.apex_amp.scaler.defaults import at_start
from codemods.passes.apex.apex_amp.scaler.naming import NAMES
from codemods.queries import (
    Function,
    Program,
    binders,
    contains,
    file_of,
    may_be_called_from_outside,
    scope_of,
)


def may_be_global(program: Program, group: Group) -> bool:
    """Whether one file's global would serve no optimizer but those that amp was given."""
    return (
        len(group.files) == 1
        and group.optimizers <= group.managed(program)
        and all(
            isinstance(scope, ast.Module)
            or (isinstance(scope, Function) and not may_be_called_from_outside(program, scope))
            for scope in map(scope_of, group.initializers)
        )
    )


class GlobalThreader(Threader):
    """Spells the scaler as one global throughout the group's file, and so changes no signature."""

    def __init__(self, program: Program, group: Group) -> None:
        (self._file,) = group.files
        self._name = free_variable(NAMES, self._file.tree)
        super().__init__(program, {scope_of(call): self._name for call in group.initializers}, (), NAMES)

    def _follow(self, variable: str | None, at: ast.AST) -> str:
        if file_of(at) is not self._file:
            raise self._out_of_reach(at)
        for scope in self.defined_in:
            (self.needs if scope is scope_of(at) else self.read_from_outside)[scope].append(at)
        return self._name

    def declare(self, draft: Draft) -> None:
        """Adds `global` to the functions that make the scaler, and a disabled one until they have run."""
        if functions := [scope for scope in self.defined_in if isinstance(scope, Function)]:
            draft.add(*map(self._global_statement, functions), *self._default())

    def _global_statement(self, function: Function) -> Operation:
        for statement in function.body:
            if isinstance(statement, ast.Global) and statement.lineno == statement.end_lineno:
                return Replace(statement, f"global {', '.join([*statement.names, self._name])}")
        return at_start(function, f"global {self._name}")

    def _default(self) -> list[Operation]:
        """Sets the global to a disabled scaler, ahead of the first definition that uses it."""
        body = self._file.tree.body
        users = [*self.defined_in, *(at for reads in self.read_from_outside.values() for at in reads)]
        first = next(s for s in body if any(contains(s, user) for user in users))
        earlier = [s for s in body[: body.index(first)] if not isinstance(s, Function | ast.ClassDef)]
        following = body[body.index(earlier[-1]) + 1] if earlier else first
        scaler, imports = native_call(self._program, "GradScaler", following, "enabled=False")
        opening = body[ast.get_docstring(self._file.tree) is not None]
        opens_with_import = isinstance(opening, ast.Import | ast.ImportFrom)
        if imports and (not opens_with_import or binders("torch", self._file.tree)):
            raise CannotFix("the scaler has to be a global; import torch at the top of the file first")
        gap = "" if isinstance(earlier[-1], ast.Assign | ast.AnnAssign) else "\n"
        # The import may go after the same statement, and has to come first.
        return [*imports, Insert(earlier[-1], "after", f"{gap}{self._name} = {scaler}")]
