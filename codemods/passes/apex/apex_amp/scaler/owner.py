"""Gives the scaler to the class that runs the loop, where it cannot travel there from `initialize`.

A library's set-up function hands the optimizer to users, who hand it to its trainer. Neither signature can
change, but the trainer knows by its own flag whether amp is on.
"""

import ast
from dataclasses import dataclass, replace

from codemods.passes.apex.apex_amp.groups import INITIALIZE, SCALE_LOSS, Group
from codemods.passes.apex.apex_amp.options import AmpOptions, enabled_code
from codemods.passes.apex.apex_amp.scaler.defaults import constructor_among
from codemods.passes.apex.apex_amp.scaler.naming import name_on_self
from codemods.queries import (
    Condition,
    Function,
    Program,
    class_of_method,
    class_of_self,
    conditions_of,
    last_name,
    position,
    scope_of,
    statement_of,
)
from codemods.training.models.usage import prefixes_of


@dataclass(frozen=True)
class OwnedScaler:
    """A scaler that a class makes in its constructor."""

    name: str
    after: ast.stmt
    """The constructor's statement by which all the flags in `enabled` are set."""
    enabled: str


def owned_scaler(program: Program, group: Group, options: AmpOptions) -> OwnedScaler | None:
    """A scaler for the one class that calls `scale_loss`, if it always tests the same attributes first."""
    sites = group.calls(SCALE_LOSS)
    owner, flags = class_of_method(scope_of(sites[0])), _flags_at(sites[0])
    constructor = constructor_among(program, [owner]) if owner else None
    if not owner or not constructor or options.enabled:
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
    return None if is_needed_earlier else OwnedScaler(name, after, enabled)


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
