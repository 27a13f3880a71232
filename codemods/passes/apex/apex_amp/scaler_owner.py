"""Gives the scaler to the class that runs the loop, where it cannot travel there from `initialize`.

A library's set-up function hands the optimizer to users, who hand it to its trainer. Neither signature can
change, but the trainer knows by its own flag whether amp is on.
"""

import ast
from collections.abc import Sequence
from dataclasses import dataclass, replace

from codemods.fixes.names import free_attribute
from codemods.passes.apex.apex_amp.groups import INITIALIZE, SCALE_LOSS, Group
from codemods.passes.apex.apex_amp.options import Options, enabled_code
from codemods.passes.apex.apex_amp.scaler import NAMES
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
    self_name,
    statement_of,
)
from codemods.training.models.usage import wholes_of


@dataclass(frozen=True)
class Keeper:
    constructor: Function
    name: str
    after: ast.stmt
    enabled: str


def find_keeper(program: Program, group: Group, every: Sequence[Options]) -> Keeper | None:
    sites = group.calls(SCALE_LOSS)
    owner = class_of_method(scope_of(sites[0]))
    constructor = next(iter(program.classes.declared([owner], "__init__")), None) if owner else None
    flags = [[term for condition in conditions_of(site) for term in condition.terms()] for site in sites]
    if not owner or not isinstance(constructor, Function) or len(every) > 1 or every[0].enabled:
        return None
    is_alike = (
        len(
            {
                (class_of_method(scope_of(s)), *map(Condition.code, f))
                for s, f in zip(sites, flags, strict=True)
            }
        )
        == 1
    )
    stores = [_sole_store(program, owner, constructor, term.test) for term in flags[0]]
    if not is_alike or not stores or not all(stores):
        return None
    level = every[0].level
    if level and not isinstance(level, ast.Constant):
        level = next((term.test for term in flags[0] if last_name(term.test) == last_name(level)), None)
        if level is None:
            return None
    name = f"{self_name(sites[0])}.{free_attribute(program, NAMES, program.classes.lineage(owner)[-1])}"
    enabled = enabled_code(program, replace(every[0], level=level), flags[0]) or "True"
    after = max(filter(None, stores), key=position)
    opening = constructor.body[: constructor.body.index(after)]
    uses = {use.node for use in group.uses if use.name != INITIALIZE}
    is_needed_earlier = any(program.calls.runs(statement, uses.__contains__) for statement in opening)
    return None if is_needed_earlier else Keeper(constructor, name, after, enabled)


def _sole_store(
    program: Program, owner: ast.ClassDef, constructor: Function, flag: ast.expr
) -> ast.stmt | None:
    """The constructor's statement that settles `self.flag` or `self.options.flag` for good."""
    attribute = wholes_of(flag)[-1]
    if not isinstance(attribute, ast.Attribute) or not class_of_self(attribute.value):
        return None
    classes = program.classes
    stores = [statement_of(s) for cls in classes.family(owner) for s in classes.stores(cls, attribute.attr)]
    return stores[0] if len(stores) == 1 and stores[0] in constructor.body else None
