"""Converts the `amp` module where it is handed on as a value, to a saver or a trainer."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from codemods.findings import CannotFix, place
from codemods.operations import Replace
from codemods.passes.apex.apex_amp.draft import Draft
from codemods.passes.apex.apex_amp.groups import MODULE, Group
from codemods.passes.apex.availability import availability, is_switch
from codemods.passes.apex.uses import Use, is_imported_name, is_only_apex, is_presence_test, use_at
from codemods.queries import (
    Imported,
    Program,
    attribute_on,
    attributes_named,
    call_taking,
    dotted,
    file_of,
    flow_from,
    imported_as,
    is_catalogued,
    is_load,
    is_none,
    parent,
    reaching,
    sole_target,
    statement_of,
)
from codemods.training.models.usage import attributes_used

_STATE_METHODS = ("state_dict", "load_state_dict")
_AMP_ONLY = ("initialize", "scale_loss", "master_params", "_amp_state")


def uses_through_aliases(program: Program, uses: Iterable[Use]) -> Iterator[Use]:
    """The uses of amp on the variables that it is handed to, whatever they are called."""
    for use in uses:
        for read in flow_from(program, use.node).found if use.name == MODULE else ():
            if (member := attribute_on(read)) and is_only_apex(program, read):
                yield use_at(program, member)


@dataclass
class HandedOn:
    """One place where the module becomes a value, and all that the value reaches."""

    program: Program
    source: ast.expr

    @cached_property
    def _reads(self) -> tuple[ast.expr, ...]:
        return flow_from(self.program, self.source).found

    @cached_property
    def _members(self) -> set[str]:
        return attributes_used(self._reads)

    @cached_property
    def is_shared(self) -> bool:
        """Whether it reaches code that serves other objects too, as a checkpointer does."""
        is_plain = (is_only_apex(self.program, read) and not call_taking(read) for read in self._reads)
        # A library that holds the object does not know of its new attribute.
        escapes = flow_from(self.program, self.source).escapes
        return not all(is_plain) or not all(isinstance(e, ast.Attribute) and not is_load(e) for e in escapes)

    @cached_property
    def _may_be_none(self) -> bool:
        return any(is_none(o) for read in self._reads for o in self.program.values.origins(read))

    @cached_property
    def takes_the_scaler(self) -> bool:
        """Whether the scaler takes the module's place. Otherwise only a flag is left of it."""
        if self._members <= set(_STATE_METHODS):
            return self.is_shared or bool(self._members)
        return "initialize" not in self._members and not self._may_be_none

    @property
    def carriers(self) -> list[ast.AST]:
        """The parameters and targets that will always hold the scaler."""
        bindings = flow_from(self.program, self.source).bindings
        return list(bindings) if self.takes_the_scaler and not (self.is_shared or self._may_be_none) else []

    def holds_the_scaler(self, read: ast.expr) -> bool:
        return self.takes_the_scaler and read in self._reads

    def check(self) -> None:
        """Raises CannotFix if amp may be called on the value where that call is not converted."""
        if not self.is_shared:
            return
        files = Imported(self.program, [file_of(self.source)]).with_attribute("scale_loss", "master_params")
        for member in attributes_named(files, "scale_loss", "master_params"):
            if not is_only_apex(self.program, member):
                raise CannotFix(f"{place(member)} may call `amp` as it is handed on at {place(self.source)}")
        takers = (call for call in map(call_taking, self._reads) if call)
        if not self._members.isdisjoint(_AMP_ONLY) or not all(map(self._is_saver, takers)):
            raise CannotFix(
                f"`amp` is handed on at {place(self.source)} to code that may do more than save it; "
                "call it directly"
            )

    def _is_saver(self, call: ast.Call) -> bool:
        name = self.program.callee_name(call) or dotted(call.func) or ""
        return is_catalogued(self.program, name) or bool(re.search("(?i)checkpoint|save|load|resum", name))

    def convert(self, draft: Draft, scaler_at: Callable[[ast.AST], str]) -> None:
        """Hands on the scaler, or else a flag."""
        statement, is_tested = statement_of(self.source), any(map(is_presence_test, self._reads))
        if self.takes_the_scaler:
            scaler = scaler_at(self.source)
            if is_tested and availability(self.program, self.source) is None:
                scaler = f"({scaler} if {scaler}.is_enabled() else None)"
            draft.add(Replace(self.source, scaler))
        elif sole_target(statement) and parent(self.source) is statement and self._is_only_called():
            for store in self._stores_of(statement):
                draft.pruner.remove(store)
        elif availability(self.program, self.source):
            draft.add(Replace(self.source, "True"))
        elif switches := self._switches():
            draft.add(*(Replace(statement_of(alias), f"{imported_as(alias)} = True") for alias in switches))
        else:
            raise CannotFix(f"`amp` is handed on at {place(self.source)}, and may be None; call it directly")

    def _switches(self) -> list[ast.alias]:
        """The lone imports of the source's name, if an option decides whether each runs."""
        name = dotted(self.source) or ""
        aliases = [node for node in reaching(self.source, name).binders if isinstance(node, ast.alias)]
        is_sole = all(getattr(parent(alias), "names", ()) == [alias] for alias in aliases)
        return aliases if is_sole and all(is_switch(self.program, alias) for alias in aliases) else []

    def _is_only_called(self) -> bool:
        return len(flow_from(self.program, self.source).bindings) == 1 and all(map(attribute_on, self._reads))

    def _stores_of(self, statement: ast.stmt) -> Iterator[ast.stmt]:
        """The statement, and those that set its target to None."""
        yield statement
        for origin in {o for read in self._reads for o in self.program.values.origins(read)}:
            if is_none(origin) and isinstance(origin, ast.AST):
                target = sole_target(parent(origin))
                if target and dotted(target) == dotted(sole_target(statement) or statement):
                    yield statement_of(origin)


def values_of_amp(program: Program, group: Group) -> list[HandedOn]:
    """The places where the group's code makes a value of the module."""
    return [HandedOn(program, node) for node in group.nodes(MODULE) if is_imported_name(node)]
