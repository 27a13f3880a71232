"""Brings a new value to where it is needed, along the route that the optimizer already takes.

Where the optimizer is an argument, the value becomes one; where it is stored on an object or
returned, so is the value.
"""

import ast
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from codemods.findings import CannotFix, place
from codemods.fixes.names import free_attribute, free_variable, variable_holding
from codemods.fixes.new_parameter import NewParameter
from codemods.operations import Insert, Operation, Surround
from codemods.queries import (
    Function,
    Link,
    Origin,
    Program,
    Scope,
    arguments,
    assigned_value,
    class_of_method,
    decorator_names,
    dotted,
    executed,
    flattened,
    is_none,
    may_be_called_from_outside,
    outer_scopes,
    owner_of,
    parent,
    reaching,
    scope_of,
    sole_target,
    statement_of,
)
from codemods.queries import Sequence as Unpacking
from codemods.training.roles import may_run_library

_TRANSPARENT_DECORATORS = frozenset(
    {"staticmethod", "classmethod", "no_grad", "enable_grad", "inference_mode", "profile", "record"}
)


class OutOfReach(CannotFix):
    """The value cannot follow the optimizer."""


class Carrier:
    def __init__(
        self,
        program: Program,
        homes: Mapping[Scope, str],
        optimizers: Collection[Origin],
        names: Sequence[str],
        holders: Mapping[Scope, ast.ClassDef] | None = None,
    ) -> None:
        """`homes` says what the value is called in each scope that makes it.

        `holders` has the class of the object that keeps it there, where that is not `self`.
        """
        self.holders = holders or {}
        self._program = program
        self.homes = homes
        self._optimizers = set(optimizers)
        self._names = names
        self._carried: dict[object, str | None] = {}
        self._parameters: dict[Function, str] = {}
        self.operations: list[Operation] = []
        self.needs: dict[Scope, list[ast.AST]] = defaultdict(list)
        """Where in its homes the value must exist already."""
        self.read_from_outside: dict[Scope, list[ast.AST]] = defaultdict(list)
        """The other scopes' nodes that read a home's variable or attribute."""
        self.optional: dict[Function, str] = {}
        """The new parameters that may be None, because some caller cannot be given the value."""
        self.readers: set[Scope] = set()
        """The scopes that use the value, and do not merely pass it on."""

    def name_at(self, optimizer: str | None, at: ast.AST) -> str:
        """How to spell the value at a node where the optimizer is spelt `optimizer`."""
        self.readers.update((scope_of(at), owner_of((optimizer or "").partition(".")[0], at) or scope_of(at)))
        name = self._follow(optimizer, at)
        if name is None:
            raise self._lost(at)
        return name

    def _lost(self, at: ast.AST) -> OutOfReach:
        return OutOfReach(
            f"the {self._names[0]} cannot follow the optimizer to {place(at)}; "
            "pass the optimizer there as a plain argument or attribute"
        )

    def _follow(self, variable: str | None, at: ast.AST) -> str | None:
        """None only where the route runs in a circle."""
        scope = scope_of(at)
        if scope in self.homes:
            self.needs[scope].append(at)
            return self.homes[scope]
        if variable is None:
            return self._without_optimizer(at)
        base, _, attribute = variable.rpartition(".")
        if base:
            return f"{base}.{self._attribute_beside(base, attribute, at)}"
        owner = owner_of(variable, at)
        if owner and owner in self.homes:
            self.read_from_outside[owner].append(at)
            return self.homes[owner]
        names = {self._beside(binder) for binder in reaching(at, variable).binders} - {None}
        if len(names) > 1 or reaching(at, variable).from_entry:
            raise self._lost(at)
        return names.pop() if names else None

    def _without_optimizer(self, at: ast.AST) -> str | None:
        """In a function that never sees the optimizer: as a global or closure, else as a parameter."""
        scope = scope_of(at)
        for outer in outer_scopes(scope):
            if outer in self.homes and "." not in self.homes[outer]:
                self.read_from_outside[outer].append(at)
                return self.homes[outer]
        if not isinstance(scope, Function):
            raise self._lost(at)
        return self._add_parameter(scope, is_given_optimizer=False)

    def _beside(self, binder: ast.AST) -> str | None:
        if binder not in self._carried:
            self._carried[binder] = None
            if isinstance(binder, ast.arg):
                function = scope_of(binder)
                if not isinstance(function, Function) or binder in (
                    function.args.vararg,
                    function.args.kwarg,
                ):
                    raise self._lost(binder)
                self._carried[binder] = self._add_parameter(function, is_given_optimizer=True)
            elif scope_of(binder) is owner_of(dotted(binder) or "", binder):
                self._carried[binder] = self._with_assignment(binder)
            else:
                raise self._lost(binder)
        return self._carried[binder]

    def _with_assignment(self, target: ast.AST) -> str | None:
        value, path = assigned_value(target) or (None, ())
        if isinstance(value, Unpacking) and path and isinstance(path[0], int):
            value, path = value.elts[path[0]], path[1:]
        if isinstance(value, ast.Call):
            if self._program.calls.runs(value, lambda node: node in self.homes):
                return self._add_result(value)
            value = next((given for given in arguments(value) if self._holds_optimizer(given)), None)
        elif path:
            raise self._lost(target)
        if value is None or dotted(value) is None:
            raise self._lost(target)
        return self._follow(dotted(value), target)

    def _holds_optimizer(self, node: ast.AST) -> bool:
        return not self._optimizers.isdisjoint(self._program.values.objects(node))

    def _attribute_beside(self, base: str, attribute: str, at: ast.AST) -> str:
        classes = self._program.classes
        holders = self._program.values.origins_at(base, at)
        owners = [cls for holder in holders for cls in classes.of_instance(holder)]
        if not owners:
            raise self._lost(at)
        family = {member for cls in owners for member in classes.family(cls)}
        homes = {
            scope: name
            for scope, name in self.homes.items()
            if "." in name and (self.holders.get(scope) or class_of_method(scope)) in family
        }
        for scope in homes:
            self.read_from_outside[scope].append(at)
        if homes:
            return next(iter(homes.values())).partition(".")[2]
        name = free_attribute(self._program, self._names, owners[0])
        stores = [member for holder in holders for member in classes.members(holder, attribute, at)]
        if not stores:
            raise self._lost(at)
        for store in stores:
            if store not in self._carried:
                self._carried[store] = name
                self._store_beside(store, name)
        return name

    def _store_beside(self, store: ast.AST, name: str) -> None:
        if not isinstance(store, ast.Attribute) or not dotted(store):
            raise self._lost(store)
        if is_none((assigned_value(store) or (None,))[0]):
            return
        self.readers.add(scope_of(store))
        target = f"{dotted(store.value)}.{name}"
        value = self._follow(None, store) if scope_of(store) in self.homes else self._with_assignment(store)
        if value not in (None, target):
            self.operations.append(Insert(statement_of(store), "after", f"{target} = {value}"))

    def _add_parameter(self, function: Function, *, is_given_optimizer: bool) -> str | None:
        if function in self._parameters:
            return self._parameters[function]
        self._check_signature_is_ours(function)
        name = self._parameters[function] = free_variable(self._names, function)
        callers = self._program.calls.callers(function).found
        supplied: list[tuple[Link, str | None]] = []
        for link in callers:
            if link.preset and any(map(self._holds_optimizer, arguments(link.preset))):
                raise self._lost(link.preset)
            if not is_given_optimizer:
                supplied.append(
                    (link, variable_holding(self._program, link.call, self._optimizers.intersection))
                )
            elif given := self._optimizer_passed(link):
                supplied.append((link, dotted(given)))
        if not supplied:
            raise self._lost(function)
        is_optional = len(supplied) < len(callers) or may_be_called_from_outside(self._program, function)
        parameter = NewParameter(function, name, is_optional)
        self.operations.append(parameter.declaration())
        if is_optional:
            self.optional[function] = name
        for link, optimizer in supplied:
            if not self._runs_nothing_else(link):
                raise OutOfReach(
                    f"the call at {place(link.call)} may run other functions besides `{function.name}`"
                )
            value = self._follow(optimizer, link.call) or name
            self.operations.append(parameter.argument(link, value))
            if not is_optional:  # it must not be handed None
                self.readers.update(outer_scopes(scope_of(link.call)))
        return name

    def _runs_nothing_else(self, link: Link) -> bool:
        calls = self._program.calls
        is_by_name = link in calls.calls_by_name(link.function) and not may_run_library(
            self._program, link.call
        )
        return len(calls.links(link.call)) == 1 and (is_by_name or calls.is_seen_into(link.call))

    def _optimizer_passed(self, link: Link) -> ast.expr | None:
        return next((given for given in arguments(link.call) if self._holds_optimizer(given)), None)

    def _check_signature_is_ours(self, function: Function) -> None:
        if unknown := decorator_names(function) - _TRANSPARENT_DECORATORS:
            raise OutOfReach(
                f"`{function.name}` needs a new parameter, which `@{min(unknown)}` may not pass on"
            )
        owner = class_of_method(function)
        if owner and function.name != "__init__":
            classes = self._program.classes
            if any(
                classes.declared([cls], function.name) for cls in classes.family(owner) if cls is not owner
            ):
                raise OutOfReach(f"`{function.name}` needs a new parameter, but other classes define it too")

    def _add_result(self, call: ast.Call) -> str:
        """Make the function behind the call return the value too."""
        links = self._program.calls.links(call)
        function = links[0].function
        if len(links) > 1 or links[0].constructs:
            raise self._lost(call)
        if function not in self._carried:
            self._carried[function] = None
            if may_be_called_from_outside(self._program, function):
                raise OutOfReach(
                    f"`{function.name}` would have to return one more value, but has other callers"
                )
            sizes = {self._extend_return(node) for node in executed(function) if isinstance(node, ast.Return)}
            for link in self._program.calls.callers(function).found:
                target = sole_target(parent(link.call))
                is_plain = isinstance(parent(link.call), ast.Assign) and target is not None
                if not is_plain or target is None or sizes != {len(flattened(target))}:
                    raise self._lost(link.call)
                name = self._carried[link.call] = free_variable(self._names, scope_of(link.call))
                last = target.elts[-1] if isinstance(target, Unpacking) else target
                self.operations.append(Surround(last, suffix=f", {name}"))
        result = self._carried.get(call)
        if result is None:
            raise self._lost(call)
        return result

    def _extend_return(self, statement: ast.Return) -> int:
        value = statement.value
        forwarded = self._program.forwarded(value) if isinstance(value, ast.Call) else None
        items = forwarded if isinstance(forwarded, list) else getattr(value, "elts", [value])
        optimizer = next((item for item in items if item and self._holds_optimizer(item)), None)
        if value is None or optimizer is None:
            raise self._lost(statement)
        last = value.elts[-1] if isinstance(value, Unpacking) else value
        self.operations.append(Surround(last, suffix=f", {self._follow(dotted(optimizer), statement)}"))
        return len(items)
