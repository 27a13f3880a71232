"""The scaler as a global, where no argument or attribute can bring it to its users."""

import ast

from codemods.findings import CannotFix, place
from codemods.fixes.names import OutOfReach, free_variable, spell_module
from codemods.fixes.threading import at_start
from codemods.operations import Insert, Operation, Replace
from codemods.passes.apex.apex_amp.draft import Draft
from codemods.passes.apex.apex_amp.groups import SCALE_LOSS, Group
from codemods.passes.apex.apex_amp.options import AmpOptions
from codemods.passes.apex.apex_amp.scaler.naming import NAMES
from codemods.passes.apex.apex_amp.scaler.threaded import ScalerThreader
from codemods.queries import (
    Function,
    Imported,
    Program,
    Scope,
    SourceFile,
    binders,
    call_sites,
    calls_leading_to,
    class_of_method,
    contains,
    enclosing_loops,
    file_of,
    in_path_order,
    is_main_guard,
    known_at,
    may_be_called_from_outside,
    scope_of,
)
from codemods.training.roles import is_optimizer


def global_scaler(program: Program, group: Group, options: list[AmpOptions]) -> "GlobalScaler | None":
    """A global in the one file that the group's others import, if it serves only what amp was given."""
    modules = program.modules
    run = [Imported(program, [file_of(call)]) for call in group.initializers]
    for other in group.optimizers - group.managed(program):
        if (
            isinstance(other, ast.AST)
            and is_optimizer(program, other)
            and any(file_of(other) in r for r in run)
        ):
            return None
    for scope in map(scope_of, group.initializers):
        if not isinstance(scope, ast.Module | Function):
            return None
        # Some instances may train without amp, and would be given the scaler of the others.
        owner = class_of_method(scope)
        if owner and not _is_made_once(program, owner) and any(map(known_at, group.calls(SCALE_LOSS))):
            return None
        # Each user of a library's helper would replace the scaler of the one before.
        if (
            isinstance(scope, Function)
            and may_be_called_from_outside(program, scope)
            and not _is_entry_point(program, scope)
        ):
            return None
    for home in in_path_order(group.files):
        others = group.files - {home}
        # A script that is imported as well would exist twice, each with a global of its own.
        if all(home in modules.imports(other) for other in others) and not Imported(program, [home]).has_any(
            others
        ):
            return GlobalScaler(program, group, options, home)
    return None


def _is_made_once(program: Program, cls: ast.ClassDef) -> bool:
    """Whether each script makes at most one instance, outside any loop."""
    made = [
        call for kind in program.classes.with_descendants(cls) for call in program.calls.constructions(kind)
    ]
    files = list(map(file_of, made))
    routes = (call for creation in made for call in (creation, *calls_leading_to(program, creation)))
    is_repeated = any(enclosing_loops(call) or len(call_sites(program, call)) > 1 for call in routes)
    return bool(made) and len(set(files)) == len(files) and not is_repeated


def _is_entry_point(program: Program, function: Function) -> bool:
    """Whether the function's own file runs it as a script."""
    guards = (s for s in file_of(function).nodes(ast.If) if is_main_guard(s.test))
    return any(program.calls.reaches(guard, function.body[0]) for guard in guards)


class GlobalScaler(ScalerThreader):
    """Spells the scaler as one module's global, and so changes no signature.

    apex's own loss scale was global too, and the latest `initialize` set it for the whole process.
    """

    def __init__(self, program: Program, group: Group, options: list[AmpOptions], home: SourceFile) -> None:
        self._file = home
        self._name = free_variable(NAMES, home.tree)
        self._imports: list[Operation] = []
        self._program = program
        super().__init__(
            program, group, options, {scope_of(call): self._spelt(call) for call in group.initializers}
        )

    def owner_in(self, scope: Scope) -> None:
        return None

    def _spelt(self, at: ast.AST) -> str:
        if file_of(at) is self._file:
            return self._name
        found = spell_module(self._program, self._file, at)
        if found is None:
            raise OutOfReach(f"{place(at)} would need the scaler, and does not import its module")
        self._imports += found[1]
        return f"{found[0]}.{self._name}"

    def _follow(self, variable: str | None, at: ast.AST) -> str:
        for scope in self.defined_in:
            (self.needs if scope is scope_of(at) else self.read_from_outside)[scope].append(at)
        return self._spelt(at)

    def _add_defaults(self, draft: Draft) -> None:
        """Adds `global` to the functions that make the scaler, and a disabled one until they have run."""
        if list(self.defined_in) != [self._file.tree]:
            functions = (s for s in self.defined_in if isinstance(s, Function) and file_of(s) is self._file)
            draft.add(*map(self._global_statement, functions), *self._default(), *self._imports)

    def _global_statement(self, function: Function) -> Operation:
        for statement in function.body:
            if isinstance(statement, ast.Global) and statement.lineno == statement.end_lineno:
                return Replace(statement, f"global {', '.join([*statement.names, self._name])}")
        return at_start(function, f"global {self._name}")

    def _default(self) -> list[Operation]:
        """Sets the global to a disabled scaler, ahead of the first definition that uses it."""
        body = self._file.tree.body
        users = [*self.defined_in, *(at for reads in self.read_from_outside.values() for at in reads)]
        first = next((s for s in body if any(contains(s, user) for user in users)), body[-1])
        earlier = [s for s in body[: body.index(first)] if not isinstance(s, Function | ast.ClassDef)]
        following = body[body.index(earlier[-1]) + 1] if earlier else first
        needed = Draft(self._program)
        scaler, imports = needed.disabled("GradScaler", following), needed.operations
        if not earlier:
            raise CannotFix("the scaler has to be a global; import torch at the top of the file first")
        opening = body[ast.get_docstring(self._file.tree) is not None]
        opens_with_import = isinstance(opening, ast.Import | ast.ImportFrom)
        if imports and (not opens_with_import or binders("torch", self._file.tree)):
            raise CannotFix("the scaler has to be a global; import torch at the top of the file first")
        gap = "" if isinstance(earlier[-1], ast.Assign | ast.AnnAssign) else "\n"
        # The import may go after the same statement, and has to come first.
        return [*imports, Insert(earlier[-1], "after", f"{gap}{self._name} = {scaler}")]
