"""Whether a module's parameters are frozen when it is wrapped, or later."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from codemods.findings import CannotFix, place
from codemods.passes.apex.ddp.wrapped import ADD_PARTS, WrappedModule, stored_value
from codemods.passes.apex.layers import is_own_store, may_turn_off, models_behind
from codemods.queries import (
    argument,
    arguments,
    attributes_named,
    backward_slice,
    cached,
    call_of,
    calls_in,
    class_of_self,
    conditions_of,
    contains,
    enclosing_loops,
    file_of,
    is_load,
    known_at,
    last_name,
    nodes_in,
    position,
    scope_of,
    sole_target,
)
from codemods.training.models.usage import is_layer, prefixes_of

_SWITCHES = ("requires_grad", "requires_grad_", "detach_")
_ADVICE = "torch's DDP refuses a module with nothing to train, so broadcast its weights instead"


class _Switch(NamedTuple):
    """Code that sets `requires_grad` on the module's parameters."""

    at: ast.AST
    may_freeze: bool
    is_whole: bool
    is_sure: bool
    """It always freezes, and whichever module is wrapped."""
    part: str
    """The attribute whose parameters it takes all of, if any."""


def is_frozen(module: WrappedModule) -> bool:
    """Whether it has nothing to train when it is wrapped. Raises CannotFix if that cannot be told."""
    for name in map(module.program.callee_name, module.instances):
        if name.startswith("torch.nn.") and name.endswith("Loss"):
            raise CannotFix("torch's DDP refuses a module without parameters; leave this one unwrapped")
    for unread in _freezes_in_large_packages(module):
        raise CannotFix(f"the module may be frozen at {place(unread)}; {_ADVICE}")
    earlier = [switch for switch in _switches(module) if not _follows_wrapping(module, switch.at)]
    freezes = [switch for switch in earlier if switch.may_freeze]
    thaws = [*(switch.at for switch in earlier if not switch.may_freeze), *_added_layers(module)]
    for freeze in freezes:
        if not freeze.is_whole or any(_is_thawed_in_time(module, freeze.at, thaw) for thaw in thaws):
            continue
        if freeze.is_sure and earlier == [freeze] and not thaws and _always_runs(module, freeze.at):
            return True
        raise CannotFix(f"the module may be frozen at {place(freeze.at)}; {_ADVICE}")
    parts = _parts_with_weights(module)
    if parts is not None and parts <= {freeze.part for freeze in freezes} and freezes == earlier:
        raise CannotFix(f"`{module.classes[0].name}` may have no layer that is not frozen; {_ADVICE}")
    return False


def _freezes_in_large_packages(module: WrappedModule) -> Iterator[ast.Attribute]:
    """The freezes that an earlier call with the module runs, where values are not traced back to callers."""
    program, traced = module.program, {switch.at for switch in _switches(module)}
    has_large = any(program.index.is_in_large_package(file.path) for file in module.files)
    for call in calls_in(scope_of(module.call)) if has_large else ():
        if position(call) < position(module.call) and any(map(module.may_be, arguments(call))):
            for node in program.calls.all_run_by(call):
                if isinstance(node, ast.Attribute) and node.attr in _SWITCHES and may_turn_off(program, node):
                    is_far = program.index.is_in_large_package(file_of(node).path) and node not in traced
                    yield from [node] if is_far and not conditions_of(node) else ()


def is_partly_frozen_later(module: WrappedModule) -> bool:
    """Whether some of its parameters may be frozen after it is wrapped."""
    return any(s.may_freeze and not s.is_whole and _follows_wrapping(module, s.at) for s in _switches(module))


@cached
def _switches(module: WrappedModule) -> list[_Switch]:
    attributes = attributes_named(module.files, *_SWITCHES)
    return [switch for attribute in attributes for switch in _switches_at(module, attribute)]


def _switches_at(module: WrappedModule, attribute: ast.Attribute) -> Iterator[_Switch]:
    program = module.program
    if call := call_of(attribute):
        value = argument(call, 0, "requires_grad") or argument(call, 0, "mode")
    elif not is_load(attribute):
        value = stored_value(attribute)
    else:
        return
    given = [getattr(origin, "value", None) for origin in program.values.origins(value)] if value else []
    may_freeze = attribute.attr == "detach_" or may_turn_off(program, attribute)
    is_off = bool(given) and all(flag is False for flag in given)
    loops = [loop for loop in enclosing_loops(attribute) if isinstance(loop, ast.For)]
    # A test or a value that depends on the parameter picks some of them.
    is_tested = loops and conditions_of(attribute, within=loops[0])
    is_selective = is_tested or isinstance(value, ast.Compare | ast.Call)
    for owner in models_behind(program, attribute.value):
        is_own_layer = class_of_self(getattr(owner, "value", None)) in module.classes
        if is_own_layer or (
            any(map(module.may_be, prefixes_of(owner))) and _may_be_same_instance(module, owner)
        ):
            is_sure = is_off and module.instances == program.instances.objects(owner)
            is_whole = module.may_be(owner) and not is_selective
            yield _Switch(attribute, may_freeze, is_whole, is_sure, "" if is_selective else last_name(owner))


def _may_be_same_instance(module: WrappedModule, owner: ast.expr) -> bool:
    # A factory's other products have the same origin, but share no variable with the module.
    if _sites(module, owner, module.call) or _follows_wrapping(module, owner) or class_of_self(owner):
        return True
    trail = backward_slice(module.program, owner, opaque=lambda node: isinstance(node, ast.Call))
    variables = {node for node in trail if isinstance(node, ast.Name | ast.Attribute) and not is_load(node)}
    return not variables or not variables.isdisjoint(backward_slice(module.program, module.given))


def _added_layers(module: WrappedModule) -> Iterator[ast.AST]:
    """The assignments that may give the module a new layer after it was frozen."""
    switching = {scope_of(switch.at) for switch in _switches(module)}
    for statement in nodes_in(module.files, ast.Assign):
        target = sole_target(statement)
        if isinstance(target, ast.Attribute) and is_layer(module.program, statement.value):
            # What a constructor makes is there before any other code can freeze it.
            is_original = class_of_self(target.value) and scope_of(target) not in switching
            if module.may_be(target.value) and not is_original:
                yield statement


def _parts_with_weights(module: WrappedModule) -> set[str] | None:
    """The attributes that may hold parameters, if they can all be seen."""
    bases = {base for cls in module.classes for base in module.program.classes.external_bases(cls)}
    nodes = [node for cls in module.classes for node in ast.walk(cls)]
    if bases != {"torch.nn.Module"} or {*ADD_PARTS, "_modules"} & set(map(last_name, nodes)):
        return None
    return {
        last_name(n) for n in filter(is_own_store, nodes) if not isinstance(stored_value(n), ast.Constant)
    }


def _sites(module: WrappedModule, node: ast.AST, beside: ast.AST) -> list[ast.AST]:
    """The node itself if it shares a scope with `beside`, or else the calls in that scope that run it."""
    scope = scope_of(beside)
    if scope_of(node) is scope:
        return [node]
    return [call for call in calls_in(scope) if module.program.calls.reaches(call, node)]


def _always_runs(module: WrappedModule, node: ast.AST) -> bool:
    """Whether it runs whenever the wrapping does: in the same function, or in a direct callee."""
    sites = _sites(module, node, module.call)
    if scope_of(node) is not scope_of(module.call):
        links = (link for at in sites if isinstance(at, ast.Call) for link in module.program.calls.links(at))
        if {link.function for link in links} != {scope_of(node)} or known_at(node) or len(sites) > 1:
            return False
    return all(term in known_at(module.call) for term in known_at(sites[0]))


def _follows_wrapping(module: WrappedModule, node: ast.AST) -> bool:
    if sites := _sites(module, node, module.call):
        return all(position(at) > position(module.call) and not contains(module.call, at) for at in sites)
    wrapping = _sites(module, module.call, node)
    return bool(wrapping) and all(position(at) < position(node) for at in wrapping)


def _is_thawed_in_time(module: WrappedModule, freeze: ast.AST, thaw: ast.AST) -> bool:
    """Whether the thaw comes after the freeze, and not after the wrapping."""
    for beside in (freeze, thaw, module.call):
        firsts, seconds = _sites(module, freeze, beside), _sites(module, thaw, beside)
        if firsts and seconds and max(map(position, firsts)) < max(map(position, seconds)):
            return not _follows_wrapping(module, thaw)
    return False
