"""Turns `scale_loss` blocks and `master_params` into native code, and merges twin branches."""

import ast

from codemods.findings import CannotFix, place
from codemods.fixes.names import quoted, variable_holding
from codemods.operations import Delete, Insert, Move, Operation, Replace, Surround, Unwrap
from codemods.passes.apex.apex_amp.gradients import Backward
from codemods.passes.apex.apex_amp.groups import MASTER_PARAMS, SCALE_LOSS, optimizers_given
from codemods.queries import (
    Program,
    SourceFile,
    argument,
    attribute_on,
    calls_in,
    code_of,
    contains,
    dotted,
    enclosing_statements,
    executed,
    flow_from,
    has_unpacking,
    is_load,
    is_pure,
    last_name,
    operand,
    parent,
    reaching,
    receiver,
    same_code,
    scope_of,
    statement_of,
)
from codemods.training.models.usage import whole_model_of
from codemods.training.roles import is_backward

ABOUT_APEX = r"(?i)\bapex\b|\bamp\.\w"


def read_block(call: ast.Call) -> Backward:
    item = parent(call)
    block = parent(item) if item else None
    if not isinstance(item, ast.withitem) or not isinstance(block, ast.With) or len(block.items) > 1:
        raise CannotFix(f"`amp.scale_loss` at {place(call)} is not the one subject of a `with` statement")
    if has_unpacking(call) or argument(call, 5, "delay_overflow_check") or not argument(call, 0, "loss"):
        raise CannotFix(f"`amp.scale_loss` at {place(call)} has options without a native equivalent")
    name = dotted(item.optional_vars) if item.optional_vars else None
    backwards = [inner for inner in calls_in(block) if is_backward(inner)]
    if len(backwards) != 1 or dotted(receiver(backwards[0], "backward") or block) != name:
        raise CannotFix(f"the block at {place(block)} does not simply call `backward()` on the scaled loss")
    return Backward(backwards[0], optimizers_given(call, SCALE_LOSS), block)


def loss_of(backward: Backward) -> ast.expr:
    if backward.block and isinstance(call := backward.block.items[0].context_expr, ast.Call):
        return argument(call, 0, "loss") or call
    return receiver(backward.call, "backward") or backward.call


def scale_backward(backward: Backward, scaler: str, loss_name: str | None) -> list[Operation]:
    loss = loss_of(backward)
    scaled = f"{scaler}.scale({loss_name or code_of(loss)})"
    if backward.block is None:
        is_one_line = backward.call.func.lineno == backward.call.func.end_lineno
        if loss_name or (is_one_line and code_of(backward.call).startswith("(")):
            return [Replace(backward.call.func, f"{scaled}.backward")]
        return [Surround(loss, f"{scaler}.scale(", ")")]
    unwrap = Unwrap(backward.block, ("body",), ABOUT_APEX)
    if _is_used_only_for_backward(backward):
        return [Replace(receiver(backward.call, "backward") or loss, scaled), unwrap]
    variable = backward.block.items[0].optional_vars
    assert variable
    return [Insert(backward.block, "before", f"{code_of(variable)} = {scaled}"), unwrap]


def _is_used_only_for_backward(backward: Backward) -> bool:
    assert backward.block
    variable = backward.block.items[0].optional_vars
    reads = (
        node for node in executed(scope_of(backward.block)) if isinstance(node, ast.Name) and is_load(node)
    )
    same = [node for node in reads if node.id == last_name(variable)]
    return isinstance(variable, ast.Name) and sum(variable in reaching(n, n.id).binders for n in same) == 1


def parameters_code(program: Program, call: ast.Call) -> str:
    """What `amp.master_params(optimizer)` yields."""
    given = optimizers_given(call, MASTER_PARAMS)
    if len(given) != 1:
        raise CannotFix(f"`amp.master_params` at {place(call)} is not given one optimizer")
    optimizers = program.values.objects(given[0])
    models = [whole_model_of(program, optimizer) for optimizer in optimizers]
    uses = (use for o in optimizers if isinstance(o, ast.AST) for use in flow_from(program, o).found)
    grows = any(last_name(attribute_on(use)) == "add_param_group" for use in uses)
    if models and all(models) and not grows:
        wanted = set().union(*models)
        nearby = (receiver(c, "parameters") for outer in enclosing_statements(call) for c in calls_in(outer))
        twins = (dotted(owner) for owner in nearby if owner and program.values.objects(owner) == wanted)
        if model := next(twins, None) or variable_holding(program, call, wanted.__eq__):
            return f"{model}.parameters()"
    return f"[p for group in {operand(given[0])}.param_groups for p in group[{quoted('params', call)}]]"


def replace_master_params(program: Program, call: ast.Call) -> Operation:
    """A choice between it and the same parameters, spelt the plain way, goes too."""
    code, choice = parameters_code(program, call), parent(call)
    if isinstance(choice, ast.IfExp) and is_pure(choice.test):
        if ast.unparse(ast.parse(code)) in (ast.unparse(choice.body), ast.unparse(choice.orelse)):
            return Replace(choice, code)
    return Replace(call, code)


def merge_twins(
    program: Program, blocks: list[Backward], master_params: list[ast.Call]
) -> tuple[list[Operation], list[Backward]]:
    """Reduce each `if` whose branches differ only by apex to its plain branch.

    Returns also the plain backward passes that take the place of `scale_loss` blocks.
    """
    operations: list[Operation] = []
    replacements: list[Backward] = []
    sites = [*(block.call for block in blocks), *master_params]
    for branch in dict.fromkeys(
        s for site in sites for s in enclosing_statements(site) if isinstance(s, ast.If)
    ):
        in_body = [
            any(contains(s, site) for s in block for site in sites) for block in (branch.body, branch.orelse)
        ]
        if in_body[0] == in_body[1] or not is_pure(branch.test):
            continue
        mixed, plain = (branch.body, branch.orelse) if in_body[0] else (branch.orelse, branch.body)
        if _as_plain(program, mixed, blocks, master_params) == _as_plain(program, plain, [], []):
            operations.append(Unwrap(branch, ("orelse" if in_body[0] else "body",), ABOUT_APEX))
            scaled = [b for b in blocks if any(contains(s, b.call) for s in mixed)]
            calls = [call for statement in plain for call in calls_in(statement) if is_backward(call)]
            replacements += [
                Backward(call, block.optimizers) for call, block in zip(calls, scaled, strict=False)
            ]
    return operations, replacements


def _as_plain(
    program: Program, block: list[ast.stmt], blocks: list[Backward], master_params: list[ast.Call]
) -> list[str]:
    """The statements as they would read without apex, in a normal form."""
    found = []
    for statement in block:
        text = ast.unparse(statement)
        backward = next((b for b in blocks if b.block is statement), None)
        if (
            backward
            and backward.block
            and backward.block.body == [statement_of(backward.call)]
            and _is_used_only_for_backward(backward)
        ):
            text = f"({code_of(loss_of(backward))}).{ast.unparse(backward.call).partition('.')[2]}"
        for call in master_params:
            if contains(statement, call):
                text = text.replace(ast.unparse(call), parameters_code(program, call))
        found.append(ast.dump(ast.parse(text)))
    return found


def hoist_shared_openings(file: SourceFile) -> list[Operation]:
    """Where both twin branches now open with the same call of the scaler, it is made once, ahead of them."""
    operations: list[Operation] = []
    for branch in file.nodes(ast.If):
        if len(branch.body) < 2 or len(branch.orelse) < 2 or not is_pure(branch.test):
            continue
        one, other = branch.body[0], branch.orelse[0]
        is_ours = isinstance(one, ast.Expr) and any(
            receiver(call, "scale", "unscale_") for call in calls_in(one)
        )
        has_comment = any(line in file.comments for line in range(other.lineno, (other.end_lineno or 0) + 1))
        is_elif = getattr(parent(branch), "orelse", None) == [branch]
        if is_ours and same_code(one, other) and not has_comment and not is_elif:
            operations += [Move(one, branch, topic="."), Delete(other)]
    return operations
