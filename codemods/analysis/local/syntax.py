"""Small questions about a node and its surroundings.

Those that are asked of nearly every node test `type(node) is ...`, which fails much faster than `isinstance`.
"""

import ast
import functools
import itertools
import sys
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, TypeGuard, TypeVar, cast

from codemods.source.file import SourceFile, ancestors, file_of, parent, without_nested_bodies

Function = ast.FunctionDef | ast.AsyncFunctionDef
Loop = ast.For | ast.AsyncFor | ast.While
Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp
Sequence = ast.Tuple | ast.List

PROPERTIES = frozenset({"property", "cached_property"})

_Query = TypeVar("_Query", bound=Callable[..., Any])
_INSPECTING_CALLS = frozenset(
    {"print", "str", "repr", "format", "info", "debug", "warning"}
    | {"type", "isinstance", "issubclass", "hasattr"}
)


def cached(query: _Query) -> _Query:
    """Decorator that memoises a query about one file.

    The answer is kept on the first argument, a node or a file, and is freed with it.
    """
    name = sys.intern(f"{query.__module__}.{query.__name__}")

    def remembering_one(owner: object) -> object:
        answers = owner.__dict__
        if name not in answers:
            answers[name] = query(owner)
        return answers[name]

    def remembering(owner: object, *arguments: Hashable) -> object:
        answers = owner.__dict__.get(name) or owner.__dict__.setdefault(name, {})
        if arguments not in answers:
            answers[arguments] = query(owner, *arguments)
        return answers[arguments]

    return cast(
        _Query, functools.wraps(query)(remembering if query.__code__.co_argcount > 1 else remembering_one)
    )


def position(node: ast.AST) -> tuple[str, int, int]:
    """The node's file, line and column, as a key that sorts in source order."""
    return str(file_of(node).path), getattr(node, "lineno", 0), getattr(node, "col_offset", 0)


def dotted(node: ast.AST) -> str | None:
    """`a.b.c` for a name or a chain of attributes on one; None for anything else."""
    if type(node) is ast.Name:
        return node.id
    if type(node) is ast.Attribute and (base := dotted(node.value)):
        return f"{base}.{node.attr}"
    return None


def last_name(node: ast.AST | None) -> str:
    """The identifier or string key that an expression, a call or a parameter ends in; else ""."""
    if type(node) is ast.Attribute:
        return node.attr
    if type(node) is ast.Call:
        return last_name(node.func)
    if type(node) is ast.Name:
        return node.id
    if type(node) is ast.Subscript and type(node.slice) is ast.Constant and type(node.slice.value) is str:
        return node.slice.value
    return node.arg if type(node) is ast.arg else ""


def is_none(node: object) -> bool:
    """Whether the node is the literal `None`."""
    return type(node) is ast.Constant and node.value is None


def is_load(node: ast.AST) -> bool:
    """Whether the node is read, as opposed to assigned or deleted."""
    return type(getattr(node, "ctx", None)) is ast.Load


def is_augmented(node: ast.AST) -> bool:
    """Whether the node is the target of `+=`, `|=` or the like."""
    above = parent(node)
    return isinstance(above, ast.AugAssign) and above.target is node


def holds_comments(node: ast.expr) -> bool:
    """Whether a comment stands inside an expression that spans lines."""
    return any(line in file_of(node).comments for line in range(node.lineno, node.end_lineno or 0))


def same_code(one: ast.AST, other: ast.AST) -> bool:
    """Whether two nodes are the same code, apart from layout and comments."""
    return ast.unparse(one) == ast.unparse(other)


def receiver(node: ast.AST, *methods: str) -> ast.expr | None:
    """The `x` of `x.method(...)`, if the node is a call of one of these methods."""
    if type(node) is ast.Call and type(node.func) is ast.Attribute and node.func.attr in methods:
        return node.func.value
    return None


def attribute_on(node: ast.AST) -> ast.Attribute | None:
    """The attribute access `node.name` around the node, if there is one."""
    above = parent(node)
    return above if isinstance(above, ast.Attribute) else None


def call_of(node: ast.AST | None) -> ast.Call | None:
    """The call `node(...)`, if the node is what it calls."""
    above = parent(node) if node else None
    return above if isinstance(above, ast.Call) and above.func is node else None


def calls_named(file: SourceFile, name: str) -> list[ast.Call]:
    """The file's calls of this plain name, such as `getattr(...)`."""
    return [call for read in file.names.get(name, ()) if (call := call_of(read))]


def call_taking(node: ast.AST) -> ast.Call | None:
    """The call `f(node)` or `f(key=node)`, if the node is one of its arguments."""
    above = parent(node)
    if isinstance(above, ast.keyword):
        above = parent(above)
    return above if isinstance(above, ast.Call) and above.func is not node else None


def is_only_looked_at(node: ast.AST) -> bool:
    """Whether the node is an argument of a call that only prints it or asks for its type."""
    return last_name(call_taking(node)) in _INSPECTING_CALLS


def argument(call: ast.Call, index: int | None, keyword: str) -> ast.expr | None:
    """The argument with this keyword or at this position. None if it is absent, or follows a `*`."""
    for given in call.keywords:
        if given.arg == keyword:
            return given.value
    if index is None or index >= len(call.args):
        return None
    return None if any(isinstance(a, ast.Starred) for a in call.args[: index + 1]) else call.args[index]


def arguments(call: ast.Call) -> list[ast.expr]:
    """The values of all the call's arguments, the positional ones first."""
    return [*call.args, *(given.value for given in call.keywords)]


def has_unpacking(call: ast.Call) -> bool:
    """Whether the call has a `*` or `**` argument."""
    return any(isinstance(a, ast.Starred) for a in call.args) or any(k.arg is None for k in call.keywords)


def flattened(node: ast.expr) -> list[ast.expr]:
    """The leaves of nested tuples and lists."""
    return [leaf for item in node.elts for leaf in flattened(item)] if isinstance(node, Sequence) else [node]


def sole_target(statement: ast.AST | None) -> ast.expr | None:
    """The target of an assignment that has exactly one. None for `+=` and other statements."""
    if isinstance(statement, ast.Assign) and len(statement.targets) == 1:
        return statement.targets[0]
    return statement.target if isinstance(statement, ast.AnnAssign) else None


def statement_of(node: ast.AST) -> ast.stmt:
    """The innermost statement that contains the node, or the node itself if it is one."""
    return next(above for above in itertools.chain([node], ancestors(node)) if isinstance(above, ast.stmt))


def block_of(statement: ast.stmt) -> list[ast.stmt]:
    """The list of sibling statements that the statement is in."""
    above = parent(statement)
    blocks = (getattr(above, field, ()) for field in ("body", "orelse", "finalbody"))
    return cast(list[ast.stmt], next(block for block in blocks if statement in block))


def contains(outer: ast.AST, node: ast.AST) -> bool:
    """Whether the node is `outer` or lies inside it."""
    return node is outer or outer in ancestors(node)


def statement_in(block: list[ast.stmt], node: ast.AST) -> ast.stmt | None:
    """The statement of the block that contains the node."""
    return next((s for s in (node, *ancestors(node)) if isinstance(s, ast.stmt) and s in block), None)


def enclosing_statements(node: ast.AST) -> Iterator[ast.stmt]:
    """The statements around the node, from its own outwards, within its function."""
    first = statement_of(node)
    yield first
    for above in ancestors(first):
        if isinstance(above, Function | ast.ClassDef):
            return
        if isinstance(above, ast.stmt):
            yield above


def enclosing_loops(node: ast.AST) -> list[Loop]:
    """The loops in its function that repeat the node, innermost first."""
    return [s for s in enclosing_statements(node) if isinstance(s, Loop) and statement_in(s.body, node)]


def common_block(nodes: Iterable[ast.AST]) -> list[ast.stmt] | None:
    """The innermost block that contains all the nodes, if they share a function."""
    first, *others = nodes
    for statement in enclosing_statements(first):
        block = block_of(statement)
        if all(any(s in block for s in enclosing_statements(other)) for other in others):
            return block
    return None


@cached
def executed(node: ast.AST) -> list[ast.AST]:
    """The node and all nodes inside it, in source order, without the bodies of nested definitions."""
    return without_nested_bodies(node)


@cached
def calls_in(node: ast.AST) -> list[ast.Call]:
    """The calls in the node, in source order, without those in nested definitions."""
    return [inner for inner in executed(node) if type(inner) is ast.Call]


@cached
def variables_in(node: ast.AST) -> list[ast.Name | ast.Attribute]:
    """Every name and dotted name in the node, prefixes included."""
    return [n for n in executed(node) if type(n) is ast.Name or (type(n) is ast.Attribute and dotted(n))]


def assigned_in(node: ast.AST) -> set[str]:
    """The names and dotted names that the node assigns or deletes."""
    return {dotted(variable) or "" for variable in variables_in(node) if not is_load(variable)}


def read_in(node: ast.AST) -> set[str]:
    """The names and dotted names that the node reads, prefixes included."""
    return {dotted(variable) or "" for variable in variables_in(node) if is_load(variable)}


def is_main_guard(test: ast.expr) -> bool:
    """Whether the test reads `__name__`, as in `if __name__ == "__main__"`."""
    return "__name__" in read_in(test)


def additions_in(statement: ast.stmt) -> Iterator[tuple[str, ast.expr]]:
    """Each container that the statement adds to, by its dotted name, with the added value."""
    for node in executed(statement):
        container = receiver(node, "append", "extend", "update")
        if container and isinstance(node, ast.Call) and (name := dotted(container)):
            yield from ((name, given) for given in arguments(node))
        target = node.target if isinstance(node, ast.AugAssign) else sole_target(node)
        if isinstance(target, ast.Subscript) and (name := dotted(target.value)):
            yield from ((name, value) for value in [getattr(node, "value", None)] if value)


def leaves_block(statement: ast.stmt) -> bool:
    """Whether a `return`, `break` or `continue` in the statement can skip what follows it."""
    for node in executed(statement):
        if isinstance(node, ast.Return):
            return True
        if isinstance(node, ast.Break | ast.Continue):
            loops = enclosing_loops(node)
            if not loops or not contains(statement, loops[0]):
                return True
    return False


@cached
def returned_values(function: Function) -> list[ast.expr]:
    """The expressions of the function's own `return` statements."""
    return [node.value for node in executed(function) if type(node) is ast.Return and node.value]


@cached
def decorator_names(function: Function | ast.ClassDef) -> set[str]:
    """The last name of each decorator: `no_grad` for `@torch.no_grad()`."""
    return {last_name(decorator) for decorator in function.decorator_list}


@cached
def fetches_by_string(file: SourceFile, name: str) -> list[ast.Call]:
    """The file's calls such as `getattr(anything, "name")` and `attrgetter("name")`."""
    found = []
    for fetcher, index in (("getattr", 1), ("attrgetter", 0), ("methodcaller", 0)):
        for call in map(call_of, (*file.names.get(fetcher, ()), *file.attributes.get(fetcher, ()))):
            key = call.args[index] if call and len(call.args) > index else None
            if call and isinstance(key, ast.Constant) and name in str(key.value).split("."):
                found.append(call)
    return found


def is_in_annotation(node: ast.AST) -> bool:
    """Whether the node is part of a type annotation."""
    return any(
        getattr(outer, field, None) is inner
        for inner, outer in itertools.pairwise([node, *ancestors(node)])
        for field in ("annotation", "returns")
    )


def is_type_test(node: ast.AST) -> bool:
    """Whether a class is named only to tell its instances: `isinstance(x, node)` or `type(x) is node`."""
    above = parent(node)
    if isinstance(above, ast.Tuple | ast.List | ast.Set):
        return is_type_test(above)
    return isinstance(above, ast.Compare) or last_name(call_taking(node)) in ("isinstance", "issubclass")


def is_binary(node: object, *operators: type[ast.operator]) -> TypeGuard[ast.BinOp]:
    """Whether it is a binary operation with one of the operators."""
    return isinstance(node, ast.BinOp) and isinstance(node.op, operators)


def is_division(node: object) -> TypeGuard[ast.BinOp]:
    return is_binary(node, ast.Div, ast.FloorDiv)


def divisor_of(node: ast.AST) -> ast.expr | None:
    return node.right if is_division(node) else None


def without_definitions(block: Iterable[ast.stmt]) -> list[ast.stmt]:
    """The statements other than `def` and `class`."""
    return [statement for statement in block if not isinstance(statement, Function | ast.ClassDef)]


def is_true(node: ast.expr | None) -> bool:
    return isinstance(node, ast.Constant) and node.value is True


def receiver_of(call: ast.Call) -> ast.expr:
    """`x` in `x.method(...)`."""
    return call.func.value if isinstance(call.func, ast.Attribute) else call.func
