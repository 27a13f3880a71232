"""Finds optimizers that may have no gradients. A plain `step()` does nothing then; the scaler's raises."""

import ast
from collections.abc import Collection

from codemods.passes.apex.apex_amp.backwards import Backward
from codemods.passes.apex.apex_amp.gradients.bypasses import may_bypass
from codemods.passes.apex.apex_amp.gradients.dependence import ModelCall, model_calls_behind
from codemods.passes.apex.apex_amp.gradients.flow import Gradients
from codemods.passes.apex.apex_amp.groups import makes_a_list
from codemods.passes.apex.layers import may_turn_off, models_behind
from codemods.queries import (
    Comprehension,
    Imported,
    Loop,
    Origin,
    Program,
    Sequence,
    ancestors,
    assigned_in,
    attributes_named,
    calls_in,
    conditions_of,
    contains,
    dotted,
    file_of,
    innermost_loop,
    last_name,
    parent,
    scope_of,
    statement_of,
)
from codemods.training.models.usage import (
    is_forward,
    is_layer,
    parameter_owners,
    parameter_sources,
    prefixes_of,
)
from codemods.training.roles import holds_only, objects_of


def may_be_idle(gradients: Gradients, step: ast.Call, together: list[ast.Call]) -> bool:
    """Whether the step's optimizer may have got no gradient in its round.

    `together` has the steps that share that round, itself included.
    """
    program = gradients.program
    backwards = [b for b in gradients.backwards.values() if not set(b.steps).isdisjoint(together)]
    runs = {backward.call: model_calls_behind(program, backward) for backward in backwards}
    around = conditions_of(step)
    # These run whenever the step does.
    always = [b for b in backwards if all(c in around for c in conditions_of(b.statement))]
    always = [b for b in always if contains(parent(b.statement) or b.statement, step)]
    stepped = {other: gradients.made(gradients.stepped(other)) for other in together}
    others = [made for other in together for made in stepped[other] if not makes_a_list(made)]
    for optimizer in stepped[step]:
        if makes_a_list(optimizer):
            continue
        owners = _whole_owners(program, optimizer)
        if not owners or any(_may_be_frozen(program, owner, step) for owner in owners):
            return True
        direct = [b for b in backwards if not may_bypass(program, b, [optimizer])]
        for owner in owners:
            fed = [b for b in direct if _is_run(program, owner, runs[b.call], others)]
            if len(fed) < len(backwards) and not any(b in always for b in fed):
                return True
    return False


def may_all_be_idle(gradients: Gradients, together: list[ast.Call]) -> bool:
    """Whether a loss may get its graph from elsewhere, and depends on these steps' models only at times."""
    program = gradients.program
    stepped = (origin for step in together for origin in gradients.made(gradients.stepped(step)))
    made = [origin for origin in stepped if not makes_a_list(origin)]
    backwards = [b for b in gradients.backwards.values() if not set(b.steps).isdisjoint(together)]
    if any(may_bypass(program, backward, made) for backward in backwards):
        return True
    owners = [_whole_owners(program, origin) for origin in made]
    if not owners or not all(owners):
        return False
    models = objects_of(program.values, (owner for each in owners for owner in each))
    for backward in backwards:
        calls = [
            call
            for call in calls_in(scope_of(backward.call))
            if isinstance(call.func, ast.Name | ast.Attribute)
            and not models.isdisjoint(objects_of(program.values, prefixes_of(call.func)))
            and is_forward(program, call, models)
        ]
        sure = {callee for run in model_calls_behind(program, backward) for callee in run.callees}
        is_optional = all(conditions_of(call, within=innermost_loop(backward.call)) for call in calls)
        if calls and is_optional and sure.isdisjoint(models) and any(_has_weights(program, c) for c in sure):
            return True
    return False


def _has_weights(program: Program, origin: Origin) -> bool:
    return is_layer(program, origin) and "Loss" not in last_name(
        origin if isinstance(origin, ast.AST) else None
    )


def may_give_no_gradients(program: Program, backward: Backward) -> bool:
    """Whether the loss may be a placeholder for an empty batch."""
    return any(
        isinstance(made, ast.Call) and _is_new_leaf(program, made) and _is_chosen(made)
        for made in program.values.objects(backward.loss)
    )


def _is_new_leaf(program: Program, call: ast.Call) -> bool:
    is_made = program.callee_name(call) in ("torch.zeros", "torch.tensor") or last_name(call) == "new_zeros"
    return is_made and (
        any(k.arg == "requires_grad" for k in call.keywords) or last_name(parent(call)) == "requires_grad_"
    )


def _is_chosen(leaf: ast.Call) -> bool:
    """Whether a test picks the new tensor, which is then not merely the start of a sum."""
    statement = statement_of(leaf)
    is_in_branch = isinstance(parent(statement), ast.If | ast.ExceptHandler)
    return isinstance(statement, ast.Return) or is_in_branch or isinstance(parent(leaf), ast.IfExp)


def _whole_owners(program: Program, optimizer: Origin) -> list[ast.expr]:
    """The models that the optimizer covers. Empty if it picks parameters by name, which may be any part."""
    if not isinstance(optimizer, ast.Call):
        return []
    picks = any(last_name(node) == "named_parameters" for node in parameter_sources(program, optimizer))
    return [] if picks else parameter_owners(program, optimizer)


def _is_run(program: Program, owner: ast.expr, runs: Collection[ModelCall], others: list[Origin]) -> bool:
    """Whether one of the calls surely runs the model `owner`. `others` has the optimizers of the round."""
    held = program.values.objects(owner)
    if isinstance(owner, ast.Subscript):
        containers = set(map(program.callee_name, program.values.objects(owner.value)))
        return containers == {"torch.nn.Sequential"} and _is_run(program, owner.value, runs, [])
    fitting = [run for run in runs if run.callees <= held]
    # What the loops that bind `owner` go through.
    iterables = [
        getattr(source, "iter", None)
        for above in ancestors(owner)
        if isinstance(above, Loop | Comprehension)
        for source in getattr(above, "generators", [above])
        if dotted(owner) in assigned_in(getattr(source, "target", source))
    ]
    if not iterables and any(run.spelling == dotted(owner) for run in fitting):
        return True
    if not held or not all(isinstance(source, Sequence) for source in iterables):
        return False
    # Models that one line made cannot be told apart, so there has to be a call for each of them.
    sharing = [other for other in others if objects_of(program.values, _whole_owners(program, other)) & held]
    count = max(1, len(sharing), *(len(getattr(source, "elts", ())) for source in iterables))
    return len(fitting) >= count and held <= {c for r in fitting if len(r.callees) == 1 for c in r.callees}


def _may_be_frozen(program: Program, owner: ast.expr, step: ast.Call) -> bool:
    """Whether any code in sight may turn `requires_grad` off for the model's parameters."""
    own = objects_of(program.values, prefixes_of(owner))
    for file in Imported(program, [file_of(owner), file_of(step)]).with_attribute(
        "requires_grad", "requires_grad_"
    ):
        for switch in attributes_named([file], "requires_grad", "requires_grad_"):
            if not may_turn_off(program, switch):
                continue
            is_model = holds_only(program, switch.value, is_layer)
            for model in [switch.value] if is_model else models_behind(program, switch.value):
                frozen = objects_of(program.values, prefixes_of(model))
                if not frozen or frozen & own or not all(isinstance(origin, ast.Call) for origin in frozen):
                    return True
    return False
