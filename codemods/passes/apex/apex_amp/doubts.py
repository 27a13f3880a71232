"""Code between a backward pass and its step that cannot be followed, and that may work on the gradients.

Unscaling ahead of such a call is right whether it does or not. If that cannot be done, the fix is withheld.
"""

import ast
from collections.abc import Collection, Iterator

from codemods.findings import CannotFix, place
from codemods.queries import (
    Answer,
    Function,
    Loop,
    Origin,
    Program,
    computes_a_result,
    enclosing_loops,
    enclosing_statements,
    executed,
    flow_from,
    ingredients,
    last_name,
    scope_of,
    statement_of,
)
from codemods.training.models.parameter_reach import may_reach_parameters
from codemods.training.scalers.gradient_reads import (
    is_gradient_read,
    may_read_gradients,
    may_run_gradient_hook,
    reads_implicitly,
)

_AT_EXIT = ("__exit__", "__call__")


def is_doubtful(program: Program, node: ast.AST, owners: Collection[Origin]) -> bool:
    """Whether the node runs code that may work on gradients, and that `runs_after` does not enter."""
    if reads_implicitly(program, node):
        return True
    if not isinstance(node, ast.Call) or program.calls.is_seen_into(node) or last_name(node) == "backward":
        return False
    return may_run_gradient_hook(program, node) or may_reach_parameters(program, node, owners)


def check_is_harmless_while_scaled(
    program: Program, call: ast.AST, backwards: Collection[ast.stmt], owners: Collection[Origin]
) -> None:
    """For a doubtful call that runs while gradients still accumulate. `backwards` has their statements."""
    if isinstance(call, ast.Call) and not may_run_gradient_hook(program, call, by_signature=False):
        # Outside the loop over batches, unknown code is given the model to evaluate it or to save it.
        loops = [loop for statement in backwards for loop in batch_loops(program, statement)]
        if not any(loop is None or program.calls.reaches(loop, call) for loop in loops):
            return
        losses = (
            node for statement in backwards for node in executed(statement) if isinstance(node, ast.Name)
        )
        if computes_a_result(call) and (
            not may_reach_parameters(program, call, owners) or call in ingredients(program, *losses)
        ):
            return
    raise CannotFix(
        f"{place(call)} calls code that cannot be followed, which may use the gradients while more are "
        "added; GradScaler can unscale only once per step, so move that call next to the step"
    )


def batch_loops(program: Program, node: ast.AST) -> Iterator[Loop | None]:
    """The innermost loop around it on each route from a caller; None for a route with none in sight."""
    sites = [node]
    for site in sites:
        scope = scope_of(site)
        if loops := enclosing_loops(site):
            yield loops[0]
            continue
        callers = program.calls.callers(scope) if isinstance(scope, Function) else Answer()
        if callers.gaps or not callers.found:
            yield None
        sites += [link.call for link in callers.found if link.call not in sites]


def check_yield(program: Program, statement: ast.AST, owners: Collection[Origin]) -> None:
    """A generator that yields between the two lets its consumers work on the gradients."""
    generator = scope_of(statement)
    if not isinstance(generator, Function):
        return
    for link in program.calls.callers(generator).all(f"consumers of the `yield` at {place(statement)}"):
        uses = (link.call, *flow_from(program, link.call).escapes, *flow_from(program, link.call).found)
        for consumer in {statement_of(use) for use in uses}:
            code = consumer if isinstance(consumer, ast.For | ast.With) else scope_of(consumer)
            for node in program.calls.all_run_by(code):
                is_own = program.calls.reaches(generator, node)
                if not is_own and (may_read_gradients(program, node) or is_doubtful(program, node, owners)):
                    raise CannotFix(
                        f"the `yield` at {place(statement)} lets {place(node)} use the gradients before "
                        "the step; move that code into the generator"
                    )


def check_wrappers(program: Program, backward: ast.Call, steps: Collection[ast.Call]) -> None:
    """A context manager or a decorator around the backward pass runs more code once it is over."""
    sites, seen = [backward], set[ast.AST]()
    for site in sites:
        scope = scope_of(site)
        has_step = any(program.calls.reaches(scope, step) for step in steps)
        wrappers = [
            item.context_expr
            for block in enclosing_statements(site)
            if isinstance(block, ast.With) and not any(program.calls.reaches(block, step) for step in steps)
            for item in block.items
        ]
        if isinstance(scope, Function) and not has_step and scope not in seen:
            seen.add(scope)
            wrappers += scope.decorator_list
            sites += (link.call for link in program.calls.callers(scope).found)
        for wrapper in wrappers:
            for node in _code_of_wrapper(program, wrapper):
                if is_gradient_read(program, node):
                    raise CannotFix(
                        f"gradients are used at {place(node)} as the code at {place(wrapper)} ends; "
                        "move that use next to the step"
                    )


def _code_of_wrapper(program: Program, wrapper: ast.expr) -> Iterator[ast.AST]:
    origins = program.values.objects(wrapper)
    functions = [origin for origin in origins if isinstance(origin, Function)]
    functions += (
        (link.function for link in program.calls.links(wrapper)) if isinstance(wrapper, ast.Call) else ()
    )
    classes = (cls for origin in origins for cls in program.classes.behind(origin))
    functions += (m for cls in classes for m in cls.body if isinstance(m, Function) and m.name in _AT_EXIT)
    for function in functions:
        for inner in (node for node in ast.walk(function) if isinstance(node, Function)):
            yield from program.calls.all_run_by(inner)
