"""The loss is cut off from the model before the backward pass.

Symptom
    `RuntimeError: element 0 of tensors does not require grad and does not have a grad_fn`. Where
    `requires_grad=True` has been added to silence that, nothing is raised and the weights never change.

Cause
    `.detach()`, `.data`, `.item()`, `torch.tensor(...)` and `Variable(...)` keep a value and drop its
    history. Setting `requires_grad` on the result starts a new graph, with no weights in it.

Example
    ```diff
     import torch

     for images, labels in loader:
         loss = torch.nn.functional.cross_entropy(model(images), labels)
    -    loss = torch.tensor(loss, requires_grad=True)
         loss.backward()
         optimizer.step()
    ```

Withheld
    If the loss goes through `argmax`, a comparison or NumPy, which have no gradient; if several factors
    are cut off, as some may be meant to be; and if other code relies on the cut value, or may call for it
    unseen. Nothing is reported while one path to the weights is left, or if the new leaf's gradient is read,
    as in gradient caching. A dataset that hands out trainable tensors is such a path.
    The fix is graded `review` if a framework's batch may hold what trains: the cut is on the target's side,
    the module or an optimizer has weights that the step does not use, or a dataset's items are trainable.

Reference
    https://pytorch.org/docs/stable/notes/autograd.html
"""

import ast
from collections.abc import Iterator

from codemods.api import Pass
from codemods.findings import CannotFix, Finding, Fix, Grade, Location, Promise, place
from codemods.passes.gradients.reconnecting import Reconnection
from codemods.passes.gradients.unseen_batches import may_be_a_target
from codemods.queries import Program, dotted, file_of, last_name, reaching, scope_of
from codemods.training.autograd.flags import flags_in
from codemods.training.autograd.losses import NO_GRAPH_ERROR, Loss, losses
from codemods.training.autograd.traces import DATA, Cut, Kind, Reach, Trace
from codemods.training.autograd.tracing import trace_of

NAME = "loss-cut-from-graph"
_OBSTACLES = {
    Kind.DISCRETE: "it has no gradient; compute the loss from the logits or probabilities",
    Kind.FOREIGN: "autograd cannot follow it; compute the loss with torch's operations",
}


def _inspect(program: Program, loss: Loss) -> Iterator[Finding]:
    trace, visited = trace_of(program, loss)
    if trace.reach is Reach.WEIGHTS:
        yield from _flags_on_loss(loss, visited)
    elif trace.cuts and all(cut.kind is not Kind.NO_GRAD for cut in trace.cuts):
        cut = next((cut for cut in trace.cuts if cut.kind in _OBSTACLES), trace.cuts[0])
        earlier = losses(program)[: losses(program).index(loss)]
        reported = (seen.node for other in earlier for seen in trace_of(program, other)[0].cuts)
        if not _has_real_backward(program, loss, trace) and cut.node not in reported:
            message = f"{_spelling(cut)} cuts the loss off from the model, so no weight gets a gradient."
            yield Finding.planned(NAME, cut.node, message, lambda: _fix(program, cut, trace, visited))


def _flags_on_loss(loss: Loss, visited: dict[ast.AST, Trace]) -> Iterator[Finding]:
    """Reports `loss.requires_grad = True` on a loss that is traced to a model.

    On a tensor that has a graph the assignment is an error, so it only ever runs on one that has none.
    """
    for flag in flags_in(file_of(loss.site)):
        variable = dotted(flag.subject)
        if variable and flag.value and isinstance(flag.node, ast.Assign):
            nodes = (node for value in loss.values for node in ast.walk(value))
            reads = (node for node in nodes if dotted(node) == variable and visited.get(node, DATA).forwards)
            held = set(reaching(flag.subject, variable).binders)
            if held and any(held == set(reaching(read, variable).binders) for read in reads):
                message = "Setting `requires_grad` on the loss does not connect it to the model."
                reason = "delete it, then look for frozen weights or a forward pass without gradients"
                yield Finding(NAME, Location.of(flag.node), message, reason=reason)


def _has_real_backward(program: Program, loss: Loss, trace: Trace) -> bool:
    """Whether another backward pass of the function already uses up the graph that is cut off here."""
    neighbours = (other for other in losses(program) if scope_of(other.site) is scope_of(loss.site))
    traces = (trace_of(program, other)[0] for other in neighbours)
    return any(other.reach is Reach.WEIGHTS and other.forwards & trace.forwards for other in traces)


def _spelling(cut: Cut) -> str:
    if isinstance(cut.node, ast.Compare):
        return "This comparison"
    if isinstance(cut.node, ast.Call) and cut.node.args and cut.kind is not Kind.DISCRETE:
        return f"`{dotted(cut.node.func) or last_name(cut.node)}(...)`"
    return f"`{last_name(cut.node)}`"


def _fix(program: Program, first: Cut, trace: Trace, visited: dict[ast.AST, Trace]) -> Fix:
    if first.kind in _OBSTACLES:
        raise CannotFix(_OBSTACLES[first.kind])
    if trace.is_ambiguous:
        places = ", ".join(dict.fromkeys(place(cut.node) for cut in trace.cuts))
        raise CannotFix(f"several factors are cut off ({places}); reconnect the one that should learn")
    reconnection = Reconnection(program, trace.cuts, visited)
    operations, notes = reconnection.operations(), reconnection.notes
    if not all(cut.is_sure for cut in trace.cuts):
        notes.append("What is detached here could not be traced to a model.")
    if sum(cut.kind is Kind.DETACH and not cut.before.cuts for cut in trace.cuts) > 1:
        notes.append("Every term is reconnected; detach again any that should not train.")
    if may_be_a_target(program, visited):
        notes.append("What is detached may be a target, if the batch holds the tensor that trains.")
    is_stacked = any(cut.kind is Kind.LIST for cut in trace.cuts)
    title = "Join the tensors with `torch.stack`" if is_stacked else "Use the tensor itself"
    return Fix(title, operations, Grade.REVIEW if notes else Grade.CERTAIN, list(dict.fromkeys(notes)))


PASS = Pass(
    NAME,
    losses,
    _inspect,
    errors=(NO_GRAPH_ERROR, r"'(float|numpy\.\w+)' object has no attribute 'backward'"),
    promises=(Promise.TRAINING,),
)
