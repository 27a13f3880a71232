"""Other homes for the scaler, where it cannot follow the optimizer from `amp.initialize`."""

import ast
from dataclasses import replace

from codemods.findings import CannotFix
from codemods.fixes.names import free_variable
from codemods.operations import Insert, Operation, Replace
from codemods.passes.apex.apex_amp.draft import Draft
from codemods.passes.apex.apex_amp.groups import INITIALIZE, SCALE_LOSS, Group
from codemods.passes.apex.apex_amp.initialize import drop_initialize
from codemods.passes.apex.apex_amp.options import AmpOptions, enabled_code
from codemods.passes.apex.apex_amp.scaler.naming import NAMES, name_on_self
from codemods.passes.apex.apex_amp.scaler.placement import Placement
from codemods.passes.apex.apex_amp.scaler.threaded import ScalerThreader, at_start, new_scaler
from codemods.queries import (
    Condition,
    Function,
    Program,
    binders,
    class_of_method,
    class_of_self,
    conditions_of,
    contains,
    file_of,
    last_name,
    may_be_called_from_outside,
    position,
    scope_of,
    statement_of,
)
from codemods.training.models.usage import prefixes_of


class OwnedScaler(ScalerThreader):
    """A scaler that the class which runs the loop makes in its constructor.

    A library's set-up function hands the optimizer to users, who hand it to its trainer. Neither signature
    can change, but the trainer knows by its own flag whether amp is on.
    """

    def __init__(
        self, program: Program, group: Group, options: AmpOptions, after: ast.stmt, name: str, enabled: str
    ) -> None:
        """`after` is the constructor's statement by which all the flags in `enabled` are set."""
        super().__init__(program, group, [options], {scope_of(after): name})
        self._after, self._name, self._enabled = after, name, enabled

    def create(self, draft: Draft) -> None:
        super().create(draft)
        code = new_scaler(draft, self._after, self.options[0], self._enabled)
        draft.add(Insert(self._after, "after", f"{self._name} = {code}"))
        drop_initialize(draft, self.options[0])
        draft.notes.append(f"The scaler lives in `{self._name}`, and follows that object's own flag.")

    def _placements(self) -> list[Placement]:
        return []


def owned_scaler(program: Program, group: Group, options: AmpOptions) -> OwnedScaler | None:
    """A scaler for the one class that calls `scale_loss`, if it always tests the same attributes first."""
    sites = group.calls(SCALE_LOSS)
    owner, flags = class_of_method(scope_of(sites[0])), _flags_at(sites[0])
    constructor = next(iter(binders("__init__", owner)), None) if owner else None
    if not owner or not isinstance(constructor, Function) or options.enabled:
        return None
    kinds = {(class_of_method(scope_of(site)), *map(Condition.code, _flags_at(site))) for site in sites}
    stores = [_sole_store(program, owner, constructor, flag.test) for flag in flags]
    if len(kinds) > 1 or not stores or not all(stores):
        return None
    level = options.level
    if level and not isinstance(level, ast.Constant):
        level = next((flag.test for flag in flags if last_name(flag.test) == last_name(level)), None)
        if level is None:
            return None
    name = name_on_self(program, owner, sites[0])
    enabled = enabled_code(program, replace(options, level=level), flags) or "True"
    after = max(filter(None, stores), key=position)
    opening = constructor.body[: constructor.body.index(after)]
    uses = {use.node for use in group.uses if use.name != INITIALIZE}
    is_needed_earlier = any(program.calls.runs(statement, uses.__contains__) for statement in opening)
    return None if is_needed_earlier else OwnedScaler(program, group, options, after, name, enabled)


def _flags_at(site: ast.Call) -> list[Condition]:
    return [term for condition in conditions_of(site) for term in condition.terms()]


def _sole_store(
    program: Program, owner: ast.ClassDef, constructor: Function, flag: ast.expr
) -> ast.stmt | None:
    """The constructor's statement that settles `self.flag` or `self.options.flag` for good."""
    attribute = prefixes_of(flag)[-1]
    if not isinstance(attribute, ast.Attribute) or not class_of_self(attribute.value):
        return None
    classes = program.classes
    stores = [statement_of(s) for cls in classes.family(owner) for s in classes.stores(cls, attribute.attr)]
    return stores[0] if len(stores) == 1 and stores[0] in constructor.body else None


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


class GlobalScaler(ScalerThreader):
    """Spells the scaler as one global throughout the group's file, and so changes no signature.

    apex's own loss scale was global too, and the latest `initialize` set it for the whole process.
    """

    def __init__(self, program: Program, group: Group, options: list[AmpOptions]) -> None:
        (self._file,) = group.files
        self._name = free_variable(NAMES, self._file.tree)
        super().__init__(program, group, options, {scope_of(call): self._name for call in group.initializers})

    def _follow(self, variable: str | None, at: ast.AST) -> str:
        if file_of(at) is not self._file:
            raise self._out_of_reach(at)
        for scope in self.defined_in:
            (self.needs if scope is scope_of(at) else self.read_from_outside)[scope].append(at)
        return self._name

    def _add_defaults(self, draft: Draft) -> None:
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
        needed = Draft(self._program)
        scaler, imports = needed.disabled("GradScaler", following), needed.operations
        opening = body[ast.get_docstring(self._file.tree) is not None]
        opens_with_import = isinstance(opening, ast.Import | ast.ImportFrom)
        if imports and (not opens_with_import or binders("torch", self._file.tree)):
            raise CannotFix("the scaler has to be a global; import torch at the top of the file first")
        gap = "" if isinstance(earlier[-1], ast.Assign | ast.AnnAssign) else "\n"
        # The import may go after the same statement, and has to come first.
        return [*imports, Insert(earlier[-1], "after", f"{gap}{self._name} = {scaler}")]
