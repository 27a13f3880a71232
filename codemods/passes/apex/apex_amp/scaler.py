"""Creates the scaler where `amp.initialize` stood, in a place that all its users can reach."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass

from codemods.findings import CannotFix, place
from codemods.fixes.names import free_attribute, free_variable, quoted, spell_import
from codemods.fixes.pruning import Pruner
from codemods.fixes.threading import Carrier
from codemods.operations import Insert, Operation, Replace
from codemods.passes.apex.apex_amp.groups import INITIALIZE, Group, optimizers_given
from codemods.passes.apex.apex_amp.options import Options, enabled_code
from codemods.passes.apex.availability import availability
from codemods.queries import (
    Function,
    Program,
    Scope,
    ancestors,
    argument,
    assigned_in,
    binders,
    block_of,
    bound_on_every_path,
    calls_in,
    class_of_method,
    class_of_self,
    code_of,
    conditions_of,
    contains,
    dotted,
    enclosing_loops,
    enclosing_statements,
    file_of,
    flattened,
    flow_from,
    is_none,
    is_pure,
    last_name,
    parameters,
    parent,
    position,
    reaching,
    read_in,
    same_code,
    scope_of,
    self_name,
    sole_target,
    statement_in,
    statement_of,
)
from codemods.queries import Sequence as Unpacking
from codemods.training.roles import updates_of

NAMES = ("scaler", "grad_scaler")


def native_call(
    program: Program, what: str, at: ast.AST, *options: str | None
) -> tuple[str, list[Operation]]:
    """A call of `GradScaler`, `autocast` or `custom_fwd` in the spelling of the target version."""
    if program.settings.torch.at_least("2.4"):
        name = "torch.autocast" if what == "autocast" else f"torch.amp.{what}"
        options = (("device_type=" if what == "custom_fwd" else "") + quoted("cuda", at), *options)
    else:
        name = f"torch.cuda.amp.{what}"
    spelling, imports = spell_import(program, name, at)
    return f"{spelling}({', '.join(filter(None, options))})", imports


def holders_of(program: Program, group: Group) -> dict[Scope, ast.ClassDef]:
    """Where amp is given `wrapper.optimizer`, the wrapper's class, if that steps the optimizer itself."""
    steppers = {class_of_method(scope_of(update.call)) for update in updates_of(program, group.optimizers)}
    found: dict[Scope, ast.ClassDef] = {}
    for call in group.initializers:
        wrapper = _wrapper_in(call)
        made = program.values.objects(wrapper) if wrapper else ()
        classes = {cls for origin in made for cls in program.classes.of_instance(origin)}
        if len(classes) == 1 and not steppers.isdisjoint(program.classes.lineage(cls := classes.pop())):
            found[scope_of(call)] = cls
            for binder in binders(last_name(wrapper), scope_of(call)):
                if position(binder) > position(call):
                    raise CannotFix(f"the wrapper is replaced at {place(binder)}, and would lose its scaler")
    return found


def _wrapper_in(call: ast.Call) -> ast.Name | None:
    match optimizers_given(call, INITIALIZE):
        case [ast.Attribute(value=ast.Name() as wrapper)] if not class_of_self(wrapper):
            return wrapper
    return None


def homes_of(program: Program, group: Group, holders: Mapping[Scope, ast.ClassDef]) -> dict[Scope, str]:
    """The scaler's name in each scope that initializes: on `self` if the optimizer is."""
    homes: dict[Scope, str] = {}
    stores = [b for o in group.optimizers if isinstance(o, ast.AST) for b in flow_from(program, o).bindings]
    for call in group.initializers:
        scope = scope_of(call)
        owner = class_of_method(scope)
        family = program.classes.family(owner) if owner else []
        given = [node for node in optimizers_given(call, INITIALIZE) if isinstance(node, ast.Attribute)]
        if scope in holders:
            homes[scope] = f"{last_name(_wrapper_in(call))}.{free_attribute(program, NAMES, holders[scope])}"
        elif owner and any(
            isinstance(n, ast.Attribute) and class_of_self(n.value) in family for n in (*stores, *given)
        ):
            homes[scope] = (
                f"{self_name(call)}.{free_attribute(program, NAMES, program.classes.lineage(owner)[-1])}"
            )
        else:
            homes[scope] = free_variable(NAMES, scope)
    return homes


def remaining_binding(call: ast.Call) -> str | None:
    """What is left of the statement once the call is gone. apex returned the objects that it was given."""
    statement = statement_of(call)
    models, optimizers = argument(call, 0, "models"), argument(call, 1, "optimizers")
    given = [node for node in (models, optimizers) if node and not is_none(node)]
    target = sole_target(statement)
    if parent(call) is not statement or not (target or isinstance(statement, ast.Expr | ast.Return)):
        raise CannotFix(f"`amp.initialize` at {place(call)} is part of a larger expression")
    if isinstance(statement, ast.Return):
        return ", ".join(map(code_of, given))
    if target is None:
        return (
            "; ".join(code_of(leaf) for node in given for leaf in flattened(node) if not dotted(leaf)) or None
        )
    targets = list(target.elts) if isinstance(target, Unpacking) and len(given) > 1 else [target]
    if len(targets) != len(given):
        return f"{code_of(target)} = {', '.join(map(code_of, given))}"
    pairs = [pair for one, other in zip(targets, given, strict=True) for pair in _changed(one, other)]
    return " = ".join(", ".join(map(code_of, side)) for side in zip(*pairs, strict=True)) or None


def _changed(target: ast.expr, value: ast.expr) -> list[tuple[ast.expr, ast.expr]]:
    if isinstance(target, Unpacking) and isinstance(value, Unpacking) and len(target.elts) == len(value.elts):
        return [
            pair for one, other in zip(target.elts, value.elts, strict=True) for pair in _changed(one, other)
        ]
    return [] if same_code(target, value) else [(target, value)]


def drop_initialize(options: Options, pruner: Pruner) -> list[Operation]:
    call = options.call
    for store in options.stores:
        pruner.remove(store)
    statement, binding = statement_of(call), remaining_binding(call)
    if binding is None:
        pruner.remove(statement)
        return []
    return [Replace(call if isinstance(statement, ast.Return) else statement, binding)]


@dataclass(frozen=True)
class Placement:
    options: Options
    top: ast.stmt
    """The outermost statement around the call that some user of the scaler does not stand under."""
    enabled: str | None
    is_hoisted: bool
    """The scaler is made ahead of `top`, with the conditions in between folded into `enabled`."""
    needs_default: bool = False
    """Some path passes no `initialize`, and needs a disabled scaler."""

    def repeats(self, other: "Placement") -> bool:
        """Whether `other` has made the same scaler just before."""
        is_next = other.top in block_of(self.top) and position(other.options.call) < position(
            self.options.call
        )
        return (
            is_next
            and self.is_hoisted
            and other.is_hoisted
            and self.enabled == other.enabled
            and not self._follows_a_loop(other)
        )

    def _follows_a_loop(self, other: "Placement") -> bool:
        block = block_of(self.top)
        return any(
            isinstance(s, ast.For | ast.While) for s in block[block.index(other.top) : block.index(self.top)]
        )

    @property
    def is_always_on(self) -> bool:
        return self.enabled is None and self.is_hoisted


def placement_of(program: Program, options: Options, carrier: Carrier) -> Placement:
    call = options.call
    scope = scope_of(call)
    needs = list(carrier.needs[scope])
    if carrier.read_from_outside[scope]:
        # Other scopes may run wherever the optimizer exists.
        given = [node for node in optimizers_given(call, INITIALIZE) if dotted(node)]
        given += filter(None, [_wrapper_in(call)] if scope in carrier.holders else [])
        made = [
            b for node in given for b in reaching(node, dotted(node) or "").binders if scope_of(b) is scope
        ]
        needs += [b for b in made if not contains(statement_of(call), b)] or [scope]
    around = list(enclosing_statements(call))
    top = next((s for s in around if all(statement_in(block_of(s), need) for need in needs)), around[-1])
    if not all(contains(top, need) or bound_on_every_path(need, [top]) for need in carrier.needs[scope]):
        raise CannotFix(f"the scaler would be needed before `amp.initialize` at {place(call)} runs")
    conditions = conditions_of(call, within=top)
    wrapper = _wrapper_in(call) if scope in carrier.holders else None
    sources = [c.test for c in conditions] + list(filter(None, (options.enabled, options.level, wrapper)))
    is_hoistable = (
        all(isinstance(s, ast.If | ast.Try) for s in around[1 : around.index(top) + 1])
        and not any(isinstance(above, ast.ExceptHandler) for above in ancestors(call))
        and all(is_pure(node) or availability(program, node) is not None for node in sources)
        and assigned_in(top).isdisjoint(name for node in sources for name in read_in(node))
        and not any(assigned_in(loop) & read_in(c.test) for loop in enclosing_loops(top) for c in conditions)
        and sum(program.callee_name(node) == INITIALIZE for node in ast.walk(top)) == 1
    )
    if top is around[0] or is_hoistable:
        return Placement(options, top, enabled_code(program, options, conditions), True)
    siblings = [node for node in calls_in(top) if program.callee_name(node) == INITIALIZE]
    is_covered = not carrier.read_from_outside[scope] and all(
        bound_on_every_path(need, siblings) for need in needs
    )
    return Placement(options, top, enabled_code(program, options, []), False, not is_covered)


def create_scaler(program: Program, placement: Placement, name: str, pruner: Pruner) -> list[Operation]:
    options, top = placement.options, placement.top
    statement = statement_of(options.call)
    scaler, operations = new_scaler(program, top, options, placement.enabled)
    code = f"{name} = {scaler}"
    if placement.needs_default and "." not in name:
        # Outside any loop, or it would replace the scaler of an `initialize` that runs only once.
        first = [top, *enclosing_loops(top)][-1]
        operations.append(Insert(first, "before", f"{name} = {disabled_scaler(program, first)[0]}"))
    for store in options.stores:
        pruner.remove(store)
    if remaining_binding(options.call) is None and (top is statement or not placement.is_hoisted):
        return [*operations, Replace(statement, code)]
    comment = file_of(statement).comments.get(statement.end_lineno or 0)
    if comment and remaining_binding(options.call) is None:
        code += f"  {comment}"
    anchor = top if placement.is_hoisted else statement
    return [*operations, Insert(anchor, "before", code), *drop_initialize(options, pruner)]


def new_scaler(
    program: Program, at: ast.AST, options: Options, enabled: str | None
) -> tuple[str, list[Operation]]:
    first_scale = options.first_scale and f"init_scale={options.first_scale}"
    return native_call(program, "GradScaler", at, first_scale, enabled and f"enabled={enabled}")


def disabled_scaler(program: Program, at: ast.AST) -> tuple[str, list[Operation]]:
    return native_call(program, "GradScaler", at, "enabled=False")


def defaults(program: Program, carrier: Carrier, placements: list[Placement]) -> list[Operation]:
    """Disabled scalers for the callers and instances that never pass an `initialize`."""
    operations: list[Operation] = []
    for function, name in carrier.optional.items():
        if function in carrier.readers:
            scaler, imports = disabled_scaler(program, function.body[-1])
            operations += [at_start(function, f"if {name} is None:\n\t{name} = {scaler}"), *imports]
    for scope, name in carrier.homes.items():
        owner = carrier.holders.get(scope) or class_of_method(scope)
        if "." not in name or not owner:
            continue
        may_skip = any(p.needs_default and scope_of(p.top) is scope for p in placements)
        if may_skip or scope in carrier.holders or not _always_runs_first(program, scope, carrier):
            lineage = program.classes.lineage(owner)
            constructor = next(iter(program.classes.declared(lineage[::-1], "__init__")), None)
            if not isinstance(constructor, Function):
                raise CannotFix(
                    f"`{name}` would be missing until amp is set up; give `{owner.name}` a constructor"
                )
            scaler, imports = disabled_scaler(program, constructor.body[-1])
            attribute = f"{parameters(constructor)[0].arg}.{name.partition('.')[2]}"
            operations += [at_start(constructor, f"{attribute} = {scaler}"), *imports]
    return operations


def _always_runs_first(program: Program, method: Scope, carrier: Carrier) -> bool:
    """Whether no instance can reach a use of the scaler without having run the method."""
    classes = program.classes
    owner = class_of_method(method)
    assert owner and isinstance(method, Function)
    users = {scope_of(node) for node in carrier.read_from_outside[method]}
    if not users:
        return True
    strangers = {
        cls for user in users if (cls := class_of_method(user)) and owner not in classes.lineage(cls)
    }
    if method.name == "__init__":
        return strangers.isdisjoint(classes.family(owner))
    if strangers:
        return False
    if any(classes.declared([cls], method.name) for cls in classes.descendants(owner)):
        return False
    run_by_it = {method, *program.calls.functions_run_by(method)}
    callers = [
        link.call
        for user in users
        if isinstance(user, Function)
        for link in program.calls.callers(user).found
    ]
    return (
        users <= run_by_it and all(scope_of(call) in run_by_it for call in callers)
    ) or _is_called_by_constructor(program, method)


def _is_called_by_constructor(program: Program, method: Function) -> bool:
    calls = (link.call for link in program.calls.callers(method).found)
    return any(getattr(parent(statement_of(call)), "name", "") == "__init__" for call in calls)


def at_start(function: Function, code: str) -> Insert:
    """After any docstring and call of the base constructor."""
    opening = function.body[ast.get_docstring(function) is not None :]
    if opening and "__init__" in ast.unparse(opening[0]) and isinstance(opening[0], ast.Expr):
        return Insert(opening[0], "after", code)
    return Insert(opening[0], "above", code) if opening else Insert(function.body[0], "after", code)
