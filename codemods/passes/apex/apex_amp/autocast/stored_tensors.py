"""Tensors that code under autocast stores on an object, in a container or in a global.

O1 cast the operands of every product in the process. Autocast leaves such a tensor in float16, and a product
outside the regions raises if it meets float32.
"""

import ast
from collections.abc import Collection, Iterator

from codemods.findings import place
from codemods.operations import Operation
from codemods.passes.apex.apex_amp.autocast.dtypes import IsFloatTensor, dtype_sources, is_lowered
from codemods.passes.apex.apex_amp.autocast.fragile import casts_on_store
from codemods.passes.apex.apex_amp.autocast.outputs import differentiates, is_harmless
from codemods.passes.apex.apex_amp.autocast.regions import RegionFinder, entries_under_autocast
from codemods.passes.apex.layers import calls_up_to, every_route_passes
from codemods.passes.apex.suffixes import float32_cast
from codemods.queries import (
    Lead,
    Program,
    Sequence,
    SourceFile,
    arguments,
    assigned_in,
    attribute_on,
    attributes_named,
    call_of,
    call_taking,
    class_of_method,
    class_of_self,
    contains,
    dotted,
    enclosing_statements,
    executed,
    file_of,
    flattened,
    is_load,
    is_within,
    last_name,
    owner_of,
    parameters,
    parent,
    position,
    reaching,
    receiver,
    scope_of,
    statements_before,
)
from codemods.training.catalogue import names
from codemods.training.tensors.operations import VIEWS, trails_called_from

_ADD = ("append", "appendleft", "add", "insert", "setdefault", "extend", "update")
_GIVE_NO_TENSOR = names("str repr type format round")
_NEED_THE_GRAPH = names("retain_grad register_hook grad requires_grad_")


class StoredTensors:
    """The stores that may run under autocast: in the code `inside` it, in a `forward` or in a hook."""

    def __init__(self, finder: RegionFinder, inside: Collection[ast.AST], files: list[SourceFile]) -> None:
        self._program = program = finder.program
        self._finder = finder
        self._inside = inside
        self._files = files
        self._is_float = IsFloatTensor(program)
        entries = entries_under_autocast(program, files)
        hooks = (f for f in entries if getattr(f, "name", "") != "forward")
        self._hooked_outputs = {output for hook in hooks for output in parameters(hook)[-1:]}
        roots = (*inside, *entries)
        callees = (function for root in roots for function in program.calls.functions_run_by(root))
        parts = dict.fromkeys((*roots, *callees))
        self._nodes = dict.fromkeys(node for part in parts for node in executed(part))
        self._trails = trails_called_from(program, self._nodes)

    def casts(self, planned: Collection[Operation]) -> tuple[list[Operation], list[str]]:
        """The casts to add to those that are `planned`, and notes on what cannot be cast."""
        operations: list[Operation] = []
        uncast: dict[str, ast.AST] = {}
        for node in sorted(self._nodes, key=position):
            for holder, name, value in _stores(node):
                reads = list(self._reads_outside(holder, name))
                if not reads or any(contains(value, done.node) for done in (*planned, *operations)):
                    continue
                ends = dtype_sources(self._trails, value, is_final=_gives_no_tensor)
                if not any(self._is_half(end.node) for end in ends):
                    continue
                if any(map(self._needs_the_graph, reads)) or not self._is_float_tensor(value, ends):
                    uncast.setdefault(name, node)
                else:
                    operations.append(float32_cast(value))
        listed = ", ".join(f"`{name}` ({place(node)})" for name, node in uncast.items())
        return operations, [f"What is kept in {listed} may now be float16."] if uncast else []

    def _is_half(self, end: ast.AST) -> bool:
        return end in self._hooked_outputs or is_lowered(self._program, end) or self._finder.is_forward(end)

    def _is_float_tensor(self, value: ast.expr, ends: list[Lead]) -> bool:
        if self._is_float.of(value):
            return True
        # Only a tensor is detached, and a layer's only result holds no indices.
        return receiver(value, "detach", "cpu", "clone") is not None and all(
            self._is_float.of(end.node)
            or (self._is_half(end.node) and not end.path and not _may_give_indices(self._program, end.node))
            for end in ends
        )

    def _needs_the_graph(self, read: ast.expr) -> bool:
        """Whether the read needs the very tensor that is in the graph, which a cast would replace."""
        above = parent(read)
        call = call_taking(above if isinstance(above, Sequence) else read)
        return differentiates(self._program, call) or last_name(attribute_on(read)) in _NEED_THE_GRAPH

    def _reads_outside(self, holder: ast.expr, name: str) -> Iterator[ast.expr]:
        """The reads of what is stored in the holder that may run outside autocast, and mind its type."""
        is_in_region = is_within(holder, self._inside)
        scope = scope_of(holder)
        owner = None if is_load(holder) else class_of_method(scope)
        for read in sorted(filter(is_load, self._mentions(holder, name)), key=position):
            is_local = scope_of(read) is scope
            is_near = is_local or (owner and class_of_method(scope_of(read)) is owner)
            if is_in_region and is_near and dotted(read) == dotted(holder):
                continue  # `Outputs` casts these where they are read
            is_filled = last_name(attribute_on(read)) in (*_ADD, "clear")
            is_target = isinstance(getattr(parent(read), "ctx", None), ast.Store)
            if is_filled or is_target or is_within(read, self._inside) or is_harmless(read):
                continue
            local = reaching(read, dotted(read) or "_._") if is_local else None
            is_fresh = local and holder in local.binders and not local.from_entry
            if self._needs_the_graph(read) or not (is_fresh or self._meets_no_other_type(read)):
                yield read

    def _mentions(self, holder: ast.expr, name: str) -> Iterator[ast.expr]:
        """The names and attributes that may mean the holder."""
        if isinstance(holder, ast.Name):
            owner = owner_of(name, holder)
            yield from (read for read in file_of(holder).names.get(name, ()) if owner_of(name, read) is owner)
            if isinstance(owner, ast.Module):
                held = self._program.values.objects(holder)
                others = (file for file in self._files if file is not file_of(holder))
                reads = (r for f in others for r in (*f.names.get(name, ()), *f.attributes.get(name, ())))
                shared = (r for r in reads if isinstance(r, ast.Attribute) or _may_be_imported(r))
                yield from (read for read in shared if held & self._program.values.objects(read))
            return
        if isinstance(holder, ast.Call):
            own = class_of_method(scope_of(holder))
        else:
            own = class_of_self(getattr(holder, "value", None))
        family = self._program.classes.family(own) if own else None
        for read in attributes_named(self._files, name):
            cls = class_of_self(read.value)
            if not call_of(read) and (family is None or cls is None or cls in family):
                yield read

    def _meets_no_other_type(self, node: ast.AST) -> bool:
        """Whether each route to the read is under autocast, or stores the attribute afresh before it."""
        holders = set(map(scope_of, self._inside))

        def is_inside(site: ast.AST) -> bool:
            is_afresh = scope_of(site) not in holders and _is_stored_before(self._program, site, dotted(node))
            return is_afresh or is_within(site, self._inside)

        # A layer may be called from anywhere.
        outer = (site for site in calls_up_to(self._program, node, is_inside) if not is_inside(site))
        is_in_layer = any(getattr(scope_of(site), "name", "") in ("forward", "__call__") for site in outer)
        return not is_in_layer and every_route_passes(self._program, node, is_inside)


def _is_stored_before(program: Program, site: ast.AST, attribute: str | None) -> bool:
    """Whether a call of another method, such as `self.reset()`, has surely set the attribute by then."""
    for earlier in (s for holder in enclosing_statements(site) for s in statements_before(holder)):
        match earlier:
            case ast.Expr(value=ast.Call(func=ast.Attribute(value=owner)) as call) if class_of_self(owner):
                bodies = [link.function.body for link in program.calls.links(call)]
                if bodies and all(
                    any(isinstance(s, ast.Assign) and attribute in assigned_in(s) for s in body)
                    for body in bodies
                ):
                    return True
    return False


def _may_be_imported(read: ast.Name) -> bool:
    return all(isinstance(binder, ast.alias) for binder in reaching(read, read.id).binders)


def _gives_no_tensor(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and dotted(node.func) in _GIVE_NO_TENSOR


def _may_give_indices(program: Program, node: ast.AST) -> bool:
    """Whether it calls a method of a model, such as `generate`, rather than the model itself."""
    return (
        isinstance(node, ast.Call)
        and last_name(node) not in VIEWS
        and not any(isinstance(callee, ast.Call | ast.arg) for callee in program.values.callees(node))
    )


def _stores(node: ast.AST) -> Iterator[tuple[ast.expr, str, ast.expr]]:
    """Each attribute or shared variable that the node stores a value in, its name, and that value."""
    if isinstance(node, ast.Call) and last_name(node) in ("register_buffer", "setattr"):
        match arguments(node)[last_name(node) == "setattr" :]:
            case [ast.Constant(value=name), value, *_]:
                yield node, str(name), value
    for holder, value in _writes(node):
        if isinstance(holder, ast.Subscript) and _has_slice(holder) and casts_on_store(holder):
            continue  # a tensor keeps its own type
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


def _has_slice(target: ast.Subscript) -> bool:
    return any(isinstance(index, ast.Slice) for index in getattr(target.slice, "elts", [target.slice]))


def _writes(node: ast.AST) -> Iterator[tuple[ast.expr, ast.expr]]:
    """Each target or container with the value that it gets. An unpacked target stands for its own value."""
    if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
        for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
            if not isinstance(target, Sequence):
                yield target, node.value
            elif isinstance(node.value, Sequence) and len(node.value.elts) == len(target.elts):
                yield from zip(target.elts, node.value.elts, strict=True)
            else:
                yield from ((leaf, leaf) for leaf in flattened(target) if dotted(leaf))
    elif isinstance(node, ast.AugAssign) and isinstance(node.value, Sequence):
        yield node.target, node.value
    elif isinstance(node, ast.Call) and (container := receiver(node, *_ADD)) and arguments(node):
        yield container, arguments(node)[-1]
