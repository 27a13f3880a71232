"""Decides whether a device move can run ahead of a statement without changing what it does."""

import ast
import re
from collections.abc import Collection
from enum import Enum, auto

from codemods.analysis.local.conditions import conditions_of
from codemods.analysis.local.definitions import assigned_value
from codemods.analysis.local.scopes import class_of_method, class_of_self, outer_scopes, scope_of
from codemods.analysis.local.syntax import (
    Comprehension,
    argument,
    arguments,
    attribute_on,
    call_of,
    call_taking,
    calls_in,
    contains,
    dotted,
    executed,
    is_load,
    last_name,
    leaves_block,
    receiver,
    statement_of,
    variables_in,
)
from codemods.analysis.program import Program
from codemods.analysis.project.records import Origin
from codemods.analysis.unseen.hooks import Hook, hooks_leading_to, hooks_run_by
from codemods.analysis.unseen.unknown_code import is_unresolved
from codemods.analysis.values.uses import flow_from
from codemods.source.file import parent
from codemods.training.models.usage import PARAMETER_METHODS, is_layer
from codemods.training.roles import is_optimizer

_DEVICE_SETUP = frozenset(
    {"set_device", "init_process_group", "set_default_device", "set_default_tensor_type", "set_default_dtype"}
    | {"fork", "spawn", "putenv", "prepare", "initialize"}
)
_LISTS_PARTS = frozenset({*PARAMETER_METHODS, "modules", "named_modules", "children", "named_children"})
_DEVICE_BLIND = frozenset(
    {"train", "eval", "zero_grad", "requires_grad", "requires_grad_", "training", "__class__", "config"}
    | {"dim", "ndim", "shape", "size", "numel", "nelement", "in_features", "out_features"}
    | {"startswith", "endswith", "split", "lower"}
)
_ONLY_LOOKS = frozenset(
    {"print", "len", "str", "repr", "id", "isinstance", "hasattr", "type", "format", "info"}
)
_REGROUPS = frozenset(
    {"list", "tuple", "set", "dict", "filter", "chain", "enumerate", "zip", "sorted", "map"}
)
_COLLECTS = ("append", "extend", "add")


class _Fate(Enum):
    HARMLESS = auto()
    PASSED_ON = auto()
    """The surrounding expression holds parts of the model too."""
    SENSITIVE = auto()


class Crossing:
    """Follows the model, its layers and its parameters through code, and allows only device-blind uses."""

    def __init__(self, program: Program, models: Collection[Origin]) -> None:
        self._program = program
        self._models = set(models)
        self._entered: dict[tuple[Hook, frozenset[str]], bool] = {}
        self._hooks: dict[ast.AST, list[Hook]] = {}
        self._scope: ast.AST | None = None
        self._preset: set[Hook] = set()
        # A layer that was handed to the model's constructor moves with it.
        for model in models:
            given = arguments(model) if isinstance(model, ast.Call) else []
            self._models |= {
                o for node in given for o in program.instances.objects(node) if is_layer(program, o)
            }

    def allows(self, statement: ast.stmt) -> bool:
        if leaves_block(statement) or any(map(_guards_the_move, executed(statement))):
            return False
        scope = self._scope = scope_of(statement)
        owner = class_of_method(scope)
        attributes = (
            {name for method in owner.body for name in self._holders(method, set()) if "." in name}
            if owner
            else set()
        )
        return self._is_blind(statement, self._holders(scope, attributes), is_callee=False)

    def _holders(self, scope: ast.AST, given: set[str]) -> set[str]:
        """The scope's variables that may hold parts of the model."""
        holders = set(given)
        while True:  # a list may be filled in a loop over another
            known = len(holders)
            for node in variables_in(scope):
                source = None if is_load(node) else assigned_value(node)
                collected = call_of(attribute_on(node))
                added = collected.args if collected and receiver(collected, *_COLLECTS) else []
                values = [source[0]] if source and not _is_name_in_pair(node, source[0]) else added
                if any(self._holds(value, holders) for value in values):
                    holders.add(dotted(node) or "")
            if len(holders) == known:
                return holders

    def _holds(self, value: ast.expr, holders: set[str]) -> bool:
        ends = map(self._end_of, self._mentions(value, holders))
        return any(fate is _Fate.SENSITIVE or contains(end, value) for fate, end in ends)

    def _mentions(self, node: ast.AST, holders: set[str]) -> list[ast.expr]:
        reads = (variable for variable in variables_in(node) if is_load(variable))
        return [r for r in reads if dotted(r) in holders or self._models & self._program.instances.objects(r)]

    def _is_blind(self, node: ast.AST, holders: set[str], *, is_callee: bool) -> bool:
        for variable in variables_in(node):
            if last_name(variable) == "environ" and _is_written(variable):
                return False
            if isinstance(variable, ast.Attribute) and variable.attr == "state":
                # Loaded state follows the weights to their device.
                if any(is_optimizer(self._program, o) for o in self._program.values.objects(variable.value)):
                    return False
            if last_name(variable) == "param_groups" and "params" in map(
                last_name, executed(statement_of(variable))
            ):
                return False
            if (
                not is_load(variable)
                and self._models & self._program.instances.objects(variable)
                and not is_callee
            ):
                return False
        for call in calls_in(node):
            if last_name(call) in _DEVICE_SETUP and not self._program.calls.is_seen_into(call):
                return False
            # What is called only for its effect may choose the device, as `set_device` does.
            is_imported = isinstance(parent(call), ast.Expr) and self._program.callee_name(call)
            if is_imported and is_unresolved(self._program, call):
                return False
            if not self._is_call_blind(call, holders):
                return False
        return all(self._end_of(mention)[0] is _Fate.HARMLESS for mention in self._mentions(node, holders))

    def _is_call_blind(self, call: ast.Call, holders: set[str]) -> bool:
        if is_optimizer(self._program, call):
            return True
        if any(class_of_self(given) for given in arguments(call)) and not self._program.calls.is_seen_into(
            call
        ):
            return last_name(call) in _ONLY_LOOKS | {"super"}
        for link in self._program.calls.links(call):
            tainted = (given for given in arguments(call) if self._holds(given, holders))
            given = {last_name(link.parameter_for(node)) for node in tainted}
            if "" in given or not self._is_function_blind(link.function, given):
                return False
        lambdas = (callee for callee in self._program.values.callees(call) if isinstance(callee, ast.Lambda))
        hooks = [*lambdas, *hooks_run_by(self._program, call, self._hooks_over_model)]
        is_preset = any(link.preset for link in self._program.calls.links(call))
        if is_preset or is_unresolved(self._program, call):
            self._hooks_over_model()  # finds those that are preset with the model
            hooks += self._preset
        return all(self._is_function_blind(hook, self._captured_by(hook)) for hook in hooks)

    def _hooks_over_model(self) -> list[Hook]:
        """The lambdas and the functions handed on as values that may get at the model."""
        program, scope = self._program, self._scope
        assert scope
        if scope not in self._hooks:
            made = [model for model in self._models if isinstance(model, ast.AST)]
            sites: list[ast.AST] = [use for model in made for use in flow_from(program, model).found]
            holders = self._holders(scope, set())
            reads = (node for node in ast.walk(scope) if isinstance(node, ast.Name) and is_load(node))
            sites += (mention for read in reads for mention in self._mentions(read, holders))
            for preset in [hook for site in sites for hook in self._preset_with(site)]:
                self._preset.add(preset)
                sites.append(preset.body if isinstance(preset, ast.Lambda) else preset.body[0])
            # The function that is being crossed, and so its callers, run already.
            sites = [site for site in sites if scope_of(site) is not scope]
            self._hooks[scope] = [
                hook
                for hook in hooks_leading_to(program, sites)
                if hook is not scope and not program.calls.reaches(hook, scope)
            ]
        return self._hooks[scope]

    def _preset_with(self, use: ast.AST) -> list[Hook]:
        """The functions that get the value ahead of their call, as a default or through `partial`."""
        node = self._end_of(use)[1]
        above, taker = parent(node), call_taking(node)
        if isinstance(above, ast.arguments) and isinstance(function := parent(above), Hook):
            return [function]
        return list(self._program.calls.preset_by(taker)) if taker else []

    def _captured_by(self, hook: Hook) -> set[str]:
        given = (
            (*hook.args.posonlyargs, *hook.args.args, *hook.args.kwonlyargs) if hook in self._preset else ()
        )
        outer = (name for scope in outer_scopes(hook)[1:] for name in self._holders(scope, set()))
        return {*outer, *(parameter.arg for parameter in given)}

    def _is_function_blind(self, function: Hook, given: set[str]) -> bool:
        key = function, frozenset(given)
        if key not in self._entered:
            self._entered[key] = True  # recursion adds nothing to what the first entry finds
            body = function.body if isinstance(function, ast.Lambda) else function
            self._entered[key] = self._is_blind(body, self._holders(function, given), is_callee=True)
        return self._entered[key]

    def _end_of(self, node: ast.AST) -> tuple[_Fate, ast.AST]:
        """The outermost expression that holds what the node does, and what becomes of it."""
        may_be_buffer = False
        while True:
            fate, above = self._fate(node)
            if fate is not _Fate.PASSED_ON:
                # A move replaces buffers, so an alias of one goes stale; parameters keep their identity.
                is_aliased = may_be_buffer and isinstance(above, ast.Assign | ast.AnnAssign | ast.Return)
                return _Fate.SENSITIVE if is_aliased else fate, node
            if isinstance(above, ast.Attribute | ast.Call):
                may_be_buffer = isinstance(above, ast.Attribute) and above.attr not in ("weight", "bias")
            node = above

    def _fate(self, node: ast.AST) -> tuple[_Fate, ast.AST]:
        """What its surroundings do with the node, and those surroundings."""
        above = parent(node)
        assert above
        if isinstance(above, ast.Attribute):
            return self._attribute_fate(above)
        if call := call_taking(node):
            name = last_name(call)
            if name in _REGROUPS:
                return _Fate.PASSED_ON, call
            if self._program.calls.is_seen_into(call) and not is_optimizer(self._program, call):
                returns_parts = not self._program.classes.made_by(call) and self._returns_parts(call)
                return (_Fate.PASSED_ON, call) if returns_parts else (_Fate.HARMLESS, call)
            is_harmless = (
                name in _ONLY_LOOKS | {"add_param_group"}
                or self._fills_list(call)
                or is_optimizer(self._program, call)
            )
            return (_Fate.HARMLESS, call) if is_harmless else (_Fate.SENSITIVE, call)
        match above:
            case ast.Subscript() if not is_load(above):
                return _Fate.SENSITIVE, above
            case ast.Tuple() | ast.List() | ast.Dict() | ast.Set() | ast.Starred() | ast.Subscript():
                return _Fate.PASSED_ON, above
            case ast.BinOp(op=ast.Add()) | ast.IfExp() | ast.BoolOp():
                return _Fate.PASSED_ON, above
            case _ if isinstance(above, Comprehension):
                return _Fate.PASSED_ON, above
            case ast.Assign() | ast.AnnAssign() | ast.For() | ast.comprehension() | ast.Return():
                return _Fate.HARMLESS, above
            case ast.AugAssign(op=ast.Add(), target=ast.Name()):
                return _Fate.HARMLESS, above
            case ast.Compare(ops=[ast.Is() | ast.IsNot() | ast.In() | ast.NotIn()]):
                return _Fate.HARMLESS, above
            case (
                ast.Expr()
                | ast.If()
                | ast.FormattedValue()
                | ast.BinOp(op=ast.Mod())
                | ast.UnaryOp(op=ast.Not())
            ):
                return _Fate.HARMLESS, above
        return _Fate.SENSITIVE, above

    def _attribute_fate(self, attribute: ast.Attribute) -> tuple[_Fate, ast.AST]:
        call, name = call_of(attribute), attribute.attr
        if name in _DEVICE_BLIND or (call and self._fills_list(call)):
            return _Fate.HARMLESS, attribute
        if call and name == "load_state_dict":
            return _Fate.SENSITIVE if argument(call, 2, "assign") else _Fate.HARMLESS, call
        if call:
            return _Fate.PASSED_ON if name in _LISTS_PARTS | {"items", "values"} else _Fate.SENSITIVE, call
        is_sensitive = name in ("data", "device", "is_cuda", "grad") or not is_load(attribute)
        return _Fate.SENSITIVE if is_sensitive else _Fate.PASSED_ON, attribute

    def _fills_list(self, call: ast.Call) -> bool:
        """A plain list or set, not a container of layers."""
        subject = receiver(call, *_COLLECTS)
        origins = self._program.values.objects(subject) if subject else set()
        plain = (
            isinstance(o, ast.List | ast.ListComp) or self._program.callee_name(o).startswith("builtins.")
            for o in origins
        )
        return bool(origins) and all(plain)

    def _returns_parts(self, call: ast.Call) -> bool:
        results = self._program.instances.objects(call)
        collections = (ast.List, ast.ListComp, ast.GeneratorExp, ast.Dict)
        return any(
            result in self._models
            or isinstance(result, collections)
            or last_name(result) in _LISTS_PARTS | _REGROUPS
            for result in results
            if isinstance(result, ast.AST)
        )


def _is_name_in_pair(target: ast.expr, source: ast.expr) -> bool:
    """`name` in `for name, parameter in model.named_parameters()`."""
    pair = parent(target)
    return (
        isinstance(pair, ast.Tuple)
        and pair.elts[0] is target
        and last_name(source) != "zip"
        and isinstance(parent(pair), ast.For | ast.comprehension)
    )


def _is_written(mapping: ast.expr) -> bool:
    above = parent(mapping)
    return last_name(above) in ("setdefault", "update", "pop") or (
        isinstance(above, ast.Subscript) and not is_load(above)
    )


def _guards_the_move(node: ast.AST) -> bool:
    """A way out, or a check for a GPU, that the move relies on having been passed."""
    if isinstance(node, ast.Yield | ast.YieldFrom) or (
        isinstance(node, ast.Call) and last_name(node) in ("exit", "quit")
    ):
        return True
    tests = (
        [node.test]
        if isinstance(node, ast.Assert)
        else [c.test for c in conditions_of(node)[-1:]]
        if isinstance(node, ast.Raise)
        else []
    )
    return any(re.search("cuda|gpu|device", ast.unparse(test), re.IGNORECASE) for test in tests)
