"""Tensors that code under autocast leaves on an object, in a container or in a global.

O1 cast the operands of every product in the process. Now such a tensor is float16, and a product outside
the regions raises if it meets float32.
"""

import ast
from collections.abc import Collection, Iterable, Iterator
from functools import partial

from codemods.findings import place
from codemods.operations import Insert, Operation
from codemods.passes.apex.apex_amp.autocast.dtypes import VIEWS, Floats, is_lowered, type_givers
from codemods.passes.apex.apex_amp.autocast.outputs import as_float32, is_harmless
from codemods.passes.apex.apex_amp.autocast.regions import Regions
from codemods.passes.apex.apex_amp.autocast.trails import TensorTrails
from codemods.queries import (
    Function,
    Lead,
    Program,
    Sequence,
    SourceFile,
    arguments,
    attribute_on,
    call_of,
    call_taking,
    class_of_method,
    class_of_self,
    code_of,
    contains,
    dotted,
    executed,
    file_of,
    flattened,
    is_load,
    last_name,
    owner_of,
    parameters,
    parent,
    position,
    reaching,
    receiver,
    scope_of,
    statement_of,
)
from codemods.training.catalogue import names
from codemods.training.roles import takes_gradient

_ADD = ("append", "appendleft", "add", "insert", "setdefault", "extend", "update")
_GIVE_NO_TENSOR = names("str repr type format round")
_NEED_THE_GRAPH = names("retain_grad register_hook grad requires_grad_")


class Kept:
    def __init__(
        self, program: Program, finder: Regions, inside: Collection[ast.AST], files: Collection[SourceFile]
    ) -> None:
        self._program = program
        self._finder = finder
        self._inside = inside
        self._files = files
        self._floats = Floats(program)
        self._hooks = [
            hook
            for file in files
            for call in map(call_of, file.attributes.get("register_forward_hook", ()))
            if call and call.args
            for hook in program.values.objects(call.args[0])
            if isinstance(hook, Function | ast.Lambda)
        ]
        # Calls between layers cannot all be followed, so any `forward` may run in a region.
        forwards = [f for file in files for f in file.nodes(ast.FunctionDef) if f.name == "forward"]
        roots: list[ast.AST] = [*inside, *forwards, *self._hooks]
        self._parts = list(
            dict.fromkeys([*roots, *(f for root in roots for f in program.calls.functions_run_by(root))])
        )
        calls = (node for part in self._parts for node in executed(part) if isinstance(node, ast.Call))
        self._trails = TensorTrails(program, (link for call in calls for link in program.calls.links(call)))

    def casts(self, planned: Collection[Operation]) -> tuple[list[Operation], list[str]]:
        """The casts to add to those that are `planned`, and notes on what cannot be cast."""
        operations: list[Operation] = []
        doubtful: dict[str, ast.AST] = {}
        for node in sorted({node for part in self._parts for node in executed(part)}, key=position):
            for holder, name, value in _stores(node):
                reads = list(self._reads_outside(holder, name))
                if not reads or any(contains(value, done.node) for done in (*planned, *operations)):
                    continue
                if not any(map(self._is_half, (end.node for end in self._ends(value)))):
                    continue
                if any(map(self._needs_the_graph, reads)) or not self._is_float_tensor(value):
                    doubtful.setdefault(name, node)
                elif isinstance(getattr(value, "ctx", None), ast.Store):
                    code = code_of(value)
                    operations.append(Insert(statement_of(value), "after", f"{code} = {code}.float()"))
                else:
                    operations.append(as_float32(value))
        listed = ", ".join(f"`{name}` ({place(node)})" for name, node in doubtful.items())
        return operations, [f"What is kept in {listed} may now be float16."] if doubtful else []

    def _ends(self, value: ast.expr) -> list[Lead]:
        def operands(lead: Lead) -> Iterable[Lead]:
            is_plain = isinstance(lead.node, ast.Call) and dotted(lead.node.func) in _GIVE_NO_TENSOR
            return () if is_plain else type_givers(self._program, lead)

        return self._trails.ends(Lead(value), operands)

    def _is_half(self, end: ast.AST) -> bool:
        is_hooked = any(end in parameters(hook)[-1:] for hook in self._hooks)
        return is_hooked or is_lowered(self._program, end) or self._finder.is_forward(end)

    def _is_float_tensor(self, value: ast.expr) -> bool:
        if self._floats.includes(value):
            return True
        # Only a tensor is detached, and a layer's only result holds no indices.
        is_tensor = receiver(value, "detach", "cpu", "clone") is not None
        return is_tensor and all(
            self._floats.includes(end.node)
            or (
                self._is_half(end.node)
                and not end.path
                and not _is_method_of_a_model(self._program, end.node)
            )
            for end in self._ends(value)
        )

    def _needs_the_graph(self, read: ast.expr) -> bool:
        """A cast would stand beside the graph that is differentiated."""
        call = call_taking(parent(read) or read) if isinstance(parent(read), Sequence) else call_taking(read)
        is_differentiated = call and self._program.calls.runs(call, partial(takes_gradient, self._program))
        return bool(is_differentiated) or last_name(attribute_on(read)) in _NEED_THE_GRAPH

    def _reads_outside(self, holder: ast.expr, name: str) -> Iterator[ast.expr]:
        is_direct = any(contains(part, holder) for part in self._inside)
        scope = scope_of(holder)
        for read in sorted(self._reads(holder, name), key=position):
            if not is_load(read) or any(contains(part, read) for part in self._inside):
                continue
            is_near = scope_of(read) is scope or (
                not is_load(holder)
                and class_of_method(scope) is not None
                and class_of_method(scope_of(read)) is class_of_method(scope)
            )
            if is_direct and is_near and dotted(read) == dotted(holder):
                continue  # `Outputs` casts these where they are read
            is_filled = last_name(attribute_on(read)) in (*_ADD, "clear")
            is_target = isinstance(getattr(parent(read), "ctx", None), ast.Store)
            is_fresh = (
                scope_of(read) is scope
                and holder in (local := reaching(read, dotted(read) or "_._")).binders
                and not local.from_entry
            )
            if is_filled or is_target or is_harmless(read):
                continue
            if self._needs_the_graph(read) or not (is_fresh or self._runs_only_inside(read)):
                yield read

    def _reads(self, holder: ast.expr, name: str) -> Iterator[ast.expr]:
        if isinstance(holder, ast.Name):
            owner = owner_of(name, holder)
            yield from (read for read in file_of(holder).names.get(name, ()) if owner_of(name, read) is owner)
            if not isinstance(owner, ast.Module):
                return
            held = self._program.values.objects(holder)
            others = (file for file in self._files if file is not file_of(holder))
            reads = (r for f in others for r in (*f.names.get(name, ()), *f.attributes.get(name, ())))
            yield from (read for read in reads if held & self._program.values.objects(read))
            return
        own = class_of_self(getattr(holder, "value", None)) or (
            class_of_method(scope_of(holder)) if isinstance(holder, ast.Call) else None
        )
        family = self._program.classes.family(own) if own else None
        for read in (read for file in self._files for read in file.attributes.get(name, ())):
            cls = class_of_self(read.value)
            if not call_of(read) and (family is None or cls is None or cls in family):
                yield read

    def _runs_only_inside(self, node: ast.AST, seen: tuple[ast.AST, ...] = ()) -> bool:
        if any(contains(part, node) for part in self._inside):
            return True
        function = scope_of(node)
        if not isinstance(function, Function) or function in seen or function.name in ("forward", "__call__"):
            return False
        callers = self._program.calls.callers(function)
        return (
            bool(callers.found)
            and not callers.gaps
            and all(self._runs_only_inside(link.call, (*seen, function)) for link in callers.found)
        )


def _is_method_of_a_model(program: Program, node: ast.AST) -> bool:
    """Such as `generate` or `predict`, which may well give indices."""
    return (
        isinstance(node, ast.Call)
        and last_name(node) not in VIEWS
        and not any(isinstance(callee, ast.Call | ast.arg) for callee in program.values.callees(node))
    )


def _stores(node: ast.AST) -> Iterator[tuple[ast.expr, str, ast.expr]]:
    """What outlives the call, its name, and a value that the node puts there."""
    pairs: list[tuple[ast.expr, ast.expr]] = []
    if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
        for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
            if not isinstance(target, Sequence):
                pairs.append((target, node.value))
            elif isinstance(node.value, Sequence) and len(node.value.elts) == len(target.elts):
                pairs += zip(target.elts, node.value.elts, strict=True)
            else:
                pairs += [(leaf, leaf) for leaf in flattened(target) if dotted(leaf)]
    elif isinstance(node, ast.AugAssign) and isinstance(node.value, Sequence):
        pairs.append((node.target, node.value))
    elif isinstance(node, ast.Call):
        given = arguments(node)
        if (container := receiver(node, *_ADD)) and given:
            pairs.append((container, given[-1]))
        elif last_name(node) in ("register_buffer", "setattr"):
            named = given[1:] if last_name(node) == "setattr" else given
            if len(named) > 1 and isinstance(named[0], ast.Constant):
                yield node, str(named[0].value), named[1]
    for holder, value in pairs:
        while isinstance(holder, ast.Subscript) or (
            isinstance(holder, ast.Attribute) and holder.attr == "data"
        ):
            holder = holder.value
        is_shared = isinstance(holder, ast.Name) and (
            isinstance(scope_of(holder), ast.Module) or owner_of(holder.id, holder) is not scope_of(holder)
        )
        if is_shared or isinstance(holder, ast.Attribute):
            items = value.values if isinstance(value, ast.Dict) else flattened(value)
            yield from ((holder, last_name(holder), item) for item in items)
