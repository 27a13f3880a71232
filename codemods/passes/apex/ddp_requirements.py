"""What apex's DistributedDataParallel put up with in a module, and torch's does not."""

import ast
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple

from codemods.findings import CannotFix, place
from codemods.passes.apex.unused_parameters import (
    forwards_of,
    opaque_results,
    read_for_losses,
    uses_every_part,
)
from codemods.queries import (
    Function,
    Origin,
    Program,
    SourceFile,
    ancestors,
    argument,
    attribute_on,
    call_of,
    calls_in,
    class_of_self,
    conditions_of,
    contains,
    enclosing_loops,
    executed,
    file_of,
    flow_from,
    ingredients,
    is_load,
    known_at,
    last_name,
    parent,
    position,
    receiver,
    scope_of,
    sole_target,
    statement_of,
)
from codemods.training.models.usage import PARAMETER_METHODS, is_layer, wholes_of
from codemods.training.roles import is_backward

_CHECKPOINTS = ("checkpoint", "checkpoint_sequential")
_ADD_PARTS = frozenset({"add_module", "register_module", "register_parameter", "setattr", "_modules"})
_WITHOUT_WEIGHTS = ("Dropout", "Pool", "ReLU", "GELU", "Tanh", "Sigmoid", "Softmax", "Identity", "Upsample")


class _Switch(NamedTuple):
    """Code that sets `requires_grad` on the module's parameters."""

    at: ast.AST
    may_freeze: bool
    is_whole: bool
    is_sure: bool
    """It always freezes, and whichever module is wrapped."""
    part: str
    """The attribute whose parameters it takes all of, if any."""


class Replica:
    """The module that one call wraps."""

    def __init__(self, program: Program, call: ast.Call, module: ast.expr) -> None:
        self._program = program
        self._call = call
        self._module = module
        self._held = program.instances.objects(module)
        made = program.values.objects(module)
        self._classes = list(dict.fromkeys(cls for o in made for cls in program.classes.behind(o)))
        homes = {file_of(node) for node in (call, *made, *self._classes) if isinstance(node, ast.AST)}
        self._files: list[SourceFile] = sorted(program.modules.with_imports(homes), key=lambda f: f.path)
        self._switches = list(self._find_switches())

    def is_frozen(self) -> bool:
        """Whether it has nothing to train when it is wrapped. Raises CannotFix if that is in doubt."""
        advice = "torch's DDP refuses a module with nothing to train, so broadcast its weights instead"
        for origin in self._held:
            name = self._program.callee_name(origin)
            if name.startswith("torch.nn.") and name.endswith("Loss"):
                raise CannotFix("torch's DDP refuses a module without parameters; leave this one unwrapped")
        earlier = [switch for switch in self._switches if not self._follows_the_call(switch.at)]
        thaws = [*(switch.at for switch in earlier if not switch.may_freeze), *self._new_layers()]
        for frozen in (switch for switch in earlier if switch.may_freeze and switch.is_whole):
            if any(self._surely_runs_between(frozen.at, thaw) for thaw in thaws):
                continue
            if frozen.is_sure and earlier == [frozen] and self._is_always_run(frozen.at) and not thaws:
                return True
            raise CannotFix(f"the module may be frozen at {place(frozen.at)}; {advice}")
        parts, still = self._parts_with_weights(), {s.part for s in earlier if s.may_freeze}
        if parts is not None and parts <= still and all(switch.may_freeze for switch in earlier):
            raise CannotFix(f"`{self._classes[0].name}` may have no layer that is not frozen; {advice}")
        return False

    def _parts_with_weights(self) -> set[str] | None:
        """The attributes that may hold parameters, if they can all be seen."""
        bases = {base for cls in self._classes for base in self._program.classes.external_bases(cls)}
        nodes = [node for cls in self._classes for node in ast.walk(cls)]
        if bases != {"torch.nn.Module"} or _ADD_PARTS & set(map(last_name, nodes)):
            return None
        stores = ((node, getattr(parent(node), "value", None)) for node in nodes if _is_own_store(node))
        return {last_name(store) for store, value in stores if not isinstance(value, ast.Constant)}

    def _is_always_run(self, node: ast.AST) -> bool:
        """Ahead of the call: in its own function, or in one that this calls directly."""
        scope, calls = scope_of(self._call), self._program.calls
        places = self._places_of(node, scope)
        if scope_of(node) is not scope:
            functions = {
                link.function for at in places if isinstance(at, ast.Call) for link in calls.links(at)
            }
            if functions != {scope_of(node)} or known_at(node) or len(places) > 1:
                return False
        granted = {(term.test, term.holds) for term in known_at(self._call)}
        return bool(places) and all((t.test, t.holds) in granted for at in places for t in known_at(at))

    def may_leave_parameters_out(self) -> bool:
        """Whether there is a sign that some get no gradient in a step."""
        is_frozen_later = any(
            s.may_freeze and not s.is_whole and self._follows_the_call(s.at) for s in self._switches
        )
        return is_frozen_later or any(self._idle_layers())

    def is_better_not_searched(self) -> bool:
        """Whether the search for unused parameters would fail, and there surely are none."""
        outside = self._read_only_for_losses
        if not (outside or self._opaque_results()):
            return False
        if not all(
            self._is_bare_parameter(read.attr) and self._is_read_in_each_step(read) for read in outside
        ):
            return False
        besides = {read.attr for read in outside}
        return all(uses_every_part(self._program, cls, besides) for cls in self._classes)

    def _is_read_in_each_step(self, read: ast.Attribute) -> bool:
        """It is under no condition, nor are the calls that lead to it."""
        places: list[ast.AST] = [read]
        for node in places:
            if known_at(node) or any(isinstance(above, ast.IfExp | ast.BoolOp) for above in ancestors(node)):
                return False
            scope = scope_of(node)
            if isinstance(scope, Function) and not any(map(is_backward, calls_in(scope))):
                calls = [link.call for link in self._program.calls.callers(scope).found]
                places += [call for call in calls if call not in places]
        return True

    def _opaque_results(self) -> list[ast.Call]:
        forwards = forwards_of(self._program, self._classes)
        return [result for forward in forwards for result in opaque_results(self._program, forward)]

    def _made_as(self, name: str) -> list[ast.Call]:
        stores = (store for cls in self._classes for store in self._program.classes.stores(cls, name))
        values = (getattr(parent(store), "value", None) for store in stores)
        origins = (origin for value in values if value for origin in self._program.values.origins(value))
        return [origin for origin in origins if isinstance(origin, ast.Call)]

    def _is_bare_parameter(self, name: str) -> bool:
        return all(last_name(made) == "Parameter" for made in self._made_as(name))

    @cached_property
    def _read_only_for_losses(self) -> list[ast.Attribute]:
        """The reads of parts that a loss is computed with, and that `forward` may not use."""
        program = self._program
        forwards = forwards_of(program, self._classes)
        if not forwards:
            return []
        run = {node for forward in forwards for node in program.calls.all_run_by(forward)}
        inside = {node.attr for node in run if isinstance(node, ast.Attribute) and not conditions_of(node)}
        uses = flow_from(program, self._call).found
        files = sorted({*self._files, *map(file_of, uses)}, key=lambda file: file.path)
        return [
            read
            for read in read_for_losses(program, files)
            if read not in run
            and read.attr not in inside
            and getattr(scope_of(read), "name", "") != "__init__"
            and any(map(self._has_weights, self._made_as(read.attr)))
            and (read.value in uses or self._is_the_module(read.value))
        ]

    def check_result_shows_all_uses(self) -> None:
        """`find_unused_parameters` goes by the graph of the result, and raises if others get gradients."""
        for call in (call for file in self._files for call in file.nodes(ast.Call)):
            if self._is_reentrant_checkpoint(call):
                raise CannotFix(
                    f"`find_unused_parameters` would fail on the reentrant checkpoint at {place(call)}; "
                    "use torch's `checkpoint` with `use_reentrant=False` first"
                )
        for result in self._opaque_results():
            raise CannotFix(
                f"`find_unused_parameters` would find no tensors in the result at {place(result)}; "
                "return them from `forward` in a tuple or a dict first"
            )
        for part in self._parts_used_outside():
            raise CannotFix(
                f"`find_unused_parameters` would fail on the use of `{part.attr}` at {place(part)}; "
                "move that into `forward` first"
            )

    def _is_the_module(self, node: ast.expr) -> bool:
        return class_of_self(node) in self._classes or not self._held.isdisjoint(self._objects(node))

    def _objects(self, node: ast.expr) -> set[Origin]:
        return self._program.instances.objects(node)

    def _find_switches(self) -> Iterator[_Switch]:
        for file in self._files:
            for name in ("requires_grad", "requires_grad_", "detach_"):
                for attribute in file.attributes.get(name, ()):
                    yield from self._switches_at(attribute)

    def _switches_at(self, attribute: ast.Attribute) -> Iterator[_Switch]:
        if call := call_of(attribute):
            value = argument(call, 0, "requires_grad") or argument(call, 0, "mode")
        elif not is_load(attribute):
            value = getattr(parent(attribute), "value", None)
        else:
            return
        given = self._program.values.origins(value) if value else ()
        may_freeze = attribute.attr == "detach_" or not all(getattr(o, "value", None) is True for o in given)
        is_off = bool(given) and all(getattr(o, "value", None) is False for o in given)
        loops = [loop for loop in enclosing_loops(attribute) if isinstance(loop, ast.For)]
        # A test or a value that depends on the parameter picks some of them.
        is_picky = bool(loops and conditions_of(attribute, within=loops[0])) or isinstance(
            value, ast.Compare | ast.Call
        )
        sources = ingredients(self._program, attribute.value, opaque=_lists_parameters)
        owners = [owner for node in sources if (owner := _lists_parameters(node))] or [attribute.value]
        for owner in owners:
            is_own_layer = class_of_self(getattr(owner, "value", None)) in self._classes
            if is_own_layer or (any(map(self._is_the_module, wholes_of(owner))) and self._may_meet(owner)):
                is_sure = is_off and self._held == self._objects(owner)
                is_whole = self._is_the_module(owner) and not is_picky
                yield _Switch(attribute, may_freeze, is_whole, is_sure, "" if is_picky else last_name(owner))

    def _may_meet(self, owner: ast.expr) -> bool:
        """A factory's other products have the same origin, but share no variable with the module."""
        is_placed = self._places_of(owner, scope_of(self._call)) or self._follows_the_call(owner)
        if is_placed or class_of_self(owner):
            return True
        trail = ingredients(self._program, owner, opaque=lambda node: isinstance(node, ast.Call))
        variables = {
            node for node in trail if isinstance(node, ast.Name | ast.Attribute) and not is_load(node)
        }
        return not variables or not variables.isdisjoint(ingredients(self._program, self._module))

    def _new_layers(self) -> Iterator[ast.AST]:
        for file in self._files:
            for statement in file.nodes(ast.Assign):
                target = sole_target(statement)
                if isinstance(target, ast.Attribute) and is_layer(self._program, statement.value):
                    is_added = self._is_the_module(target.value)
                    # What a constructor makes is there before any other code can freeze it.
                    is_original = class_of_self(target.value) and not any(
                        scope_of(switch.at) is scope_of(target) for switch in self._switches
                    )
                    yield from [statement] if is_added and not is_original else ()

    def _places_of(self, node: ast.AST, scope: ast.AST) -> list[ast.AST]:
        """The node itself if it is in the scope, or else the scope's calls that run it."""
        if scope_of(node) is scope:
            return [node]
        return [call for call in calls_in(scope) if self._program.calls.reaches(call, node)]

    def _follows_the_call(self, node: ast.AST) -> bool:
        if places := self._places_of(node, scope_of(self._call)):
            return all(position(at) > position(self._call) and not contains(self._call, at) for at in places)
        wrapping = self._places_of(self._call, scope_of(node))
        return bool(wrapping) and all(position(at) < position(node) for at in wrapping)

    def _surely_runs_between(self, frozen: ast.AST, thaw: ast.AST) -> bool:
        for scope in dict.fromkeys(map(scope_of, (frozen, thaw, self._call))):
            firsts, seconds = self._places_of(frozen, scope), self._places_of(thaw, scope)
            if firsts and seconds and max(map(position, firsts)) < max(map(position, seconds)):
                return not self._follows_the_call(thaw)
        return False

    def _idle_layers(self) -> Iterator[ast.AST]:
        """The layers that some forward pass leaves out."""
        methods = [m for cls in self._classes for m in cls.body if isinstance(m, Function)]
        forwards = [method for method in methods if method.name == "forward"]
        run = [node for forward in forwards for node in self._program.calls.all_run_by(forward)]
        if not forwards or {"getattr", "children", "_modules", "named_children"} & set(map(last_name, run)):
            return
        for store in (n for m in methods if m.name == "__init__" for n in executed(m) if _is_own_store(n)):
            value = getattr(parent(store), "value", None)
            if not isinstance(value, ast.Call) or not self._has_weights(value) or conditions_of(store):
                continue
            reads = [n for n in run if isinstance(n, ast.Attribute) and n.attr == last_name(store)]
            # What the constructor reads may be part of another layer, or share its weights.
            built_on = (n for n in executed(scope_of(store)) if last_name(n) == last_name(store))
            is_part = any(is_load(n) and isinstance(statement_of(n), ast.Assign) for n in built_on)
            if not is_part and _may_all_be_skipped(reads) and not self._is_read_outside(store):
                yield store

    def _has_weights(self, made: ast.Call) -> bool:
        is_bare = any(word in last_name(made) for word in _WITHOUT_WEIGHTS)
        return is_layer(self._program, made) and not is_bare

    def _is_read_outside(self, store: ast.AST) -> bool:
        return any(last_name(read) == last_name(store) for read in self._parts_used_outside())

    def _parts_used_outside(self) -> Iterator[ast.Attribute]:
        """`model.module.head`, where the code that trains computes with it."""
        for use in flow_from(self._program, self._call).found:
            part = attribute_on(use)
            if not part or last_name(use) != "module" or not any(map(is_backward, calls_in(scope_of(use)))):
                continue
            stores = (
                store for cls in self._classes for store in self._program.classes.stores(cls, part.attr)
            )
            is_weighted = any(
                isinstance(value := getattr(parent(store), "value", None), ast.Call)
                and self._has_weights(value)
                for store in stores
            )
            is_managed = last_name(attribute_on(part)) not in ("", "weight", "exp", "forward")
            if is_weighted and not is_managed:
                yield part
        yield from self._read_only_for_losses

    def _is_reentrant_checkpoint(self, call: ast.Call) -> bool:
        """It runs a backward pass of its own within the main one."""
        if is_backward(call):
            return getattr(scope_of(call), "name", "") == "backward" and any(
                "Function" in map(last_name, getattr(above, "bases", ())) for above in ancestors(call)
            )
        name = self._program.callee_name(call)
        is_checkpoint = name.startswith("torch.utils.checkpoint") and name.endswith(_CHECKPOINTS)
        if is_checkpoint:
            flag = argument(call, None, "use_reentrant")
            return not flag or getattr(self._program.values.constant(flag), "value", None) is not False
        is_switched_on = last_name(call) in ("gradient_checkpointing_enable", "set_grad_checkpointing")
        return is_switched_on and "use_reentrant" not in ast.unparse(call)


def _lists_parameters(node: ast.AST) -> ast.expr | None:
    return receiver(node, *PARAMETER_METHODS)


def _is_own_store(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and not is_load(node) and class_of_self(node.value) is not None


def _may_all_be_skipped(reads: Collection[ast.AST]) -> bool:
    branches = {(c.test, c.holds) for read in reads for c in conditions_of(read)[:1]}
    if any((test, not holds) in branches for test, holds in branches):
        return False
    return all(conditions_of(r) or any(isinstance(a, ast.IfExp) for a in ancestors(r)) for r in reads)
