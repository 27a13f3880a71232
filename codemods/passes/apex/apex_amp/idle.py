"""Optimizers that may have no gradients. A plain `step()` does nothing then; the scaler's raises."""

import ast
from collections.abc import Collection, Iterator
from typing import NamedTuple

from codemods.findings import CannotFix, place
from codemods.passes.apex.apex_amp.backwards import loss_of
from codemods.passes.apex.apex_amp.gradients import Backward, Gradients
from codemods.passes.apex.apex_amp.groups import is_list
from codemods.queries import (
    Comprehension,
    Function,
    Loop,
    Origin,
    Program,
    Sequence,
    ancestors,
    arguments,
    assigned_in,
    block_of,
    call_of,
    conditions_of,
    contains,
    dotted,
    enclosing_statements,
    file_of,
    ingredients,
    is_load,
    last_name,
    leaves_block,
    parent,
    receiver,
    statement_of,
)
from codemods.training.catalogue import names
from codemods.training.models.usage import (
    PARAMETER_METHODS,
    is_layer,
    parameter_owners,
    parameter_sources,
    wholes_of,
)
from codemods.training.roles import holds_only

_CUT_THE_GRAPH = names("detach data item argmax size shape numpy")
_SWITCH_GRADIENTS = names("no_grad inference_mode set_grad_enabled")


class _Run(NamedTuple):
    """A call of what may be a model."""

    spelling: str
    callees: frozenset[Origin]


_Facts = frozenset[str | _Run]
"""The variables and the calls that a loss depends on, whichever branches are taken."""


def may_be_idle(program: Program, gradients: Gradients, step: ast.Call, together: list[ast.Call]) -> bool:
    """`together` has the steps that share its round of gradients, itself included."""
    backwards = [b for b in gradients.backwards.values() if not set(b.steps).isdisjoint(together)]
    runs = {backward.call: _runs_behind(program, backward) for backward in backwards}
    around = conditions_of(step)
    always = [b for b in backwards if all(c in around for c in conditions_of(b.statement))]
    always = [b for b in always if contains(parent(b.statement) or b.statement, step)]
    rivals = [made for other in together for made in gradients.stepped(other) if not is_list(made)]
    for optimizer in gradients.stepped(step):
        if is_list(optimizer):
            continue
        owners = _whole_owners(program, optimizer)
        if not owners or any(_may_be_frozen(program, owner, step) for owner in owners):
            return True
        for owner in owners:
            fed = [b for b in backwards if _is_run(program, owner, runs[b.call], rivals)]
            if len(fed) < len(backwards) and not any(b in always for b in fed):
                return True
    return False


def check_loss_reaches_weights(program: Program, gradients: Gradients) -> None:
    """A stand-in loss for an empty batch gives no parameter a gradient."""
    for backward in gradients.backwards.values():
        for made in program.values.objects(loss_of(backward)):
            if isinstance(made, ast.Call) and _is_new_leaf(program, made) and _is_chosen(made):
                raise CannotFix(
                    f"the loss from {place(made)} gives no gradients, and GradScaler raises at such a step; "
                    "skip that batch instead"
                )


def _is_new_leaf(program: Program, call: ast.Call) -> bool:
    is_made = program.callee_name(call) in ("torch.zeros", "torch.tensor") or last_name(call) == "new_zeros"
    return is_made and (
        any(k.arg == "requires_grad" for k in call.keywords) or last_name(parent(call)) == "requires_grad_"
    )


def _is_chosen(leaf: ast.Call) -> bool:
    """Whether a test picks it, as against the start of a sum."""
    statement = statement_of(leaf)
    is_in_branch = isinstance(parent(statement), ast.If | ast.ExceptHandler)
    return isinstance(statement, ast.Return) or is_in_branch or isinstance(parent(leaf), ast.IfExp)


def _whole_owners(program: Program, optimizer: Origin) -> list[ast.expr]:
    """Nothing if its parameters are picked by name, as those may be any part of the model."""
    if not isinstance(optimizer, ast.Call):
        return []
    picks = any(last_name(node) == "named_parameters" for node in parameter_sources(program, optimizer))
    return [] if picks else parameter_owners(program, optimizer)


def _is_run(program: Program, owner: ast.expr, runs: Collection[_Run], rivals: list[Origin]) -> bool:
    held = program.values.objects(owner)
    if isinstance(owner, ast.Subscript):
        made = program.values.objects(owner.value)
        is_chain = bool(made) and all(program.callee_name(m) == "torch.nn.Sequential" for m in made)
        return is_chain and _is_run(program, owner.value, runs, [])
    fitting = [run for run in runs if run.callees <= held]
    repeats = [
        getattr(source, "iter", None)
        for above in ancestors(owner)
        if isinstance(above, Loop | Comprehension)
        for source in getattr(above, "generators", [above])
        if dotted(owner) in assigned_in(getattr(source, "target", source))
    ]
    if not repeats and any(run.spelling == dotted(owner) for run in fitting):
        return True
    if not held or not all(isinstance(source, Sequence) for source in repeats):
        return False
    # Models that one line made cannot be told apart, so there has to be a call for each of them.
    sharing = [
        rival
        for rival in rivals
        if any(program.values.objects(other) & held for other in _whole_owners(program, rival))
    ]
    count = max(1, len(sharing), *(len(getattr(source, "elts", ())) for source in repeats))
    return len(fitting) >= count and held <= {c for r in fitting if len(r.callees) == 1 for c in r.callees}


def _may_be_frozen(program: Program, owner: ast.expr, step: ast.Call) -> bool:
    own = {origin for whole in wholes_of(owner) for origin in program.values.objects(whole)}
    for file in program.modules.with_imports({file_of(owner), file_of(step)}):
        for switch in (*file.attributes.get("requires_grad", ()), *file.attributes.get("requires_grad_", ())):
            call = call_of(switch)
            given = (
                arguments(call)
                if call
                else []
                if is_load(switch)
                else [getattr(parent(switch), "value", switch)]
            )
            if all(isinstance(value, ast.Constant) and value.value is True for value in given):
                continue
            sources = ingredients(program, switch.value, opaque=lambda n: receiver(n, *PARAMETER_METHODS))
            models = [model for node in sources if (model := receiver(node, *PARAMETER_METHODS))]
            is_model = holds_only(program, switch.value, is_layer)
            for model in models if models and not is_model else [switch.value]:
                frozen = {origin for whole in wholes_of(model) for origin in program.values.objects(whole)}
                if frozen & own or not all(isinstance(origin, ast.Call) for origin in frozen) or not frozen:
                    return True
    return False


def _runs_behind(program: Program, backward: Backward) -> list[_Run]:
    walk = _Dependence(program)
    facts = walk.of(loss_of(backward))
    for statement in enclosing_statements(backward.statement):
        block = block_of(statement)
        facts = walk.before(block[: block.index(statement)], facts)
        if isinstance(parent(statement), Loop):
            break
    return [fact for fact in facts if isinstance(fact, _Run)]


class _Dependence:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._results: dict[Function, _Facts] = {}

    def before(self, block: list[ast.stmt], facts: _Facts) -> _Facts:
        for statement in reversed(block):
            match statement:
                case ast.Return(value=value):
                    facts = self.of(value) if value else frozenset()
                case ast.If(body=[*_, ast.Continue() | ast.Break() | ast.Raise()], orelse=other):
                    facts = self.before(other, facts)
                case ast.If(body=one, orelse=other):
                    facts = self.before(one, facts) & self.before(other, facts)
                case ast.With(items=items, body=body) if _SWITCH_GRADIENTS.isdisjoint(
                    last_name(item.context_expr) for item in items
                ):
                    facts = self.before(body, facts)
                case ast.For(body=body) if not leaves_block(statement):
                    facts = self.before(body, facts) - assigned_in(statement.target)
                case ast.AugAssign(target=target, value=value):
                    facts |= self.of(value) if dotted(target) in facts else frozenset()
                case ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value):
                    if not facts.isdisjoint(assigned := assigned_in(statement)):
                        facts = (facts - assigned) | self.of(value)
                case _:
                    facts -= assigned_in(statement)
        return facts

    def of(self, node: ast.AST) -> _Facts:
        if isinstance(node, ast.IfExp):
            return self.of(node.body) & self.of(node.orelse)
        is_chosen = isinstance(node, ast.Subscript) and not isinstance(
            node.slice, ast.Constant | ast.Slice | ast.Tuple
        )
        is_cut = not isinstance(node, ast.Name) and last_name(node) in _CUT_THE_GRAPH
        if is_chosen or is_cut or isinstance(node, ast.BoolOp | ast.Compare | ast.Lambda | Comprehension):
            return frozenset()
        if isinstance(node, ast.Call):
            return frozenset(self._of_call(node))
        own: _Facts = frozenset(filter(None, [dotted(node)]))
        return own.union(*map(self.of, ast.iter_child_nodes(node)))

    def _of_call(self, call: ast.Call) -> Iterator[str | _Run]:
        callee = receiver(call, "forward") or call.func
        if (spelling := dotted(callee)) and (callees := self._program.values.objects(callee)):
            yield _Run(spelling, frozenset(callees))
        yield from self.of(call.func)
        links = self._program.calls.links(call)
        results = [self._result(link.function) for link in links]
        if results:
            yield from (fact for fact in frozenset.intersection(*results) if isinstance(fact, _Run))
        for given in arguments(call):
            takers = (link.parameter_for(given) for link in links)
            if all(not taker or taker.arg in facts for taker, facts in zip(takers, results, strict=True)):
                yield from self.of(given)

    def _result(self, function: Function) -> _Facts:
        if function not in self._results:
            self._results[function] = frozenset()  # while it calls itself
            if _SWITCH_GRADIENTS.isdisjoint(map(last_name, function.decorator_list)):
                self._results[function] = self.before(function.body, frozenset())
        return self._results[function]
