"""A DistributedSampler shuffles the training data, and nothing tells it the epoch.

Symptom
    No error. Every epoch has the same batches in the same order, and each process sees the same share of
    the data throughout, so the model may generalize less well.

Cause
    The sampler seeds its shuffle from its epoch, so that all processes agree. That stays 0 until
    `set_epoch` is called, which has to happen before the loader is iterated.

Example
    ```diff
     from torch.utils.data import DataLoader, DistributedSampler
     sampler = DistributedSampler(dataset)
     loader = DataLoader(dataset, sampler=sampler)
     for epoch in range(10):
    +    sampler.set_epoch(epoch)
         for x, y in loader:
             model(x, y).backward()
    ```

Withheld
    If the loop has no counter, or the loader is not surely there where the epoch is known. The fix is
    graded `review` if nothing shows that the loop counts epochs, if the call is commented out, or if the
    loss uses data that is picked by the batch's position. The project's own samplers count if they
    seed from what `set_epoch` stores, and so does the loader that `deepspeed.initialize` makes. Nothing is
    reported for a loader that no backward pass follows, for one that accelerate prepares or Lightning runs,
    or if any `set_epoch` in the same program may be this sampler's.

Reference
    https://pytorch.org/docs/stable/data.html#torch.utils.data.distributed.DistributedSampler
"""

import ast
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from codemods.api import Pass
from codemods.findings import Finding, Fix, Grade, Promise, place
from codemods.passes.loops.batch_positions import picks_by_position
from codemods.passes.loops.epoch_setting import add_set_epoch, loader_at
from codemods.queries import (
    Imported,
    Loop,
    Origin,
    Program,
    argument,
    arguments,
    attributes_named,
    backward_slice,
    calls_in,
    class_of_method,
    class_of_self,
    code_of,
    computes_a_result,
    dotted,
    fetches_by_string,
    file_of,
    has_unpacking,
    innermost_loop,
    is_load,
    is_unresolved,
    last_name,
    method_calls,
    parent,
    position,
    reachable,
    reaching,
    receiver,
    remembered,
    root_of,
    scope_of,
    value_assigned_to,
)
from codemods.training.loops.levels import header_of, mentions_epochs, phases_of
from codemods.training.loops.repeats import Repeat, repeats_of
from codemods.training.loops.samplers import SAMPLER_WORDS, Draw, draws_of, has_set_epoch, shuffles_by_epoch
from codemods.training.loops.zeroing import is_backward_pass, step_calls
from codemods.training.roles import is_optimizer, objects_of

NAME = "sampler-epoch-never-set"


def _backward_passes(program: Program) -> list[ast.Call]:
    if not program.snapshot.mentions(*SAMPLER_WORDS, ".get_train_dataloader("):
        return []
    others = (*step_calls(program), *method_calls(program, "training_step"))
    return [*method_calls(program, "backward"), *filter(is_backward_pass, others)]


def _batch_loops(program: Program) -> list[Loop]:
    """The loops over a loader that lead to a backward pass."""
    routes = (
        repeats_of(program, backward, lambda loop, _sites: _loaders_in(program, loop))
        for backward in _backward_passes(program)
    )
    return list(dict.fromkeys(repeat.loop for repeats in routes for repeat in repeats if repeat.loop))


@remembered
def _loaders_in(program: Program, loop: Loop) -> list[ast.expr]:
    """The loaders that the loop goes through, also behind `enumerate`, a progress bar or a local variable."""

    def sources(node: ast.expr) -> list[ast.expr]:
        if isinstance(node, ast.Call):
            return [] if last_name(node) in ("len", "range", "trange") else list(node.args)
        binders = (
            reaching(node, node.id).binders if isinstance(node, ast.Name) and not is_loader(node) else ()
        )
        values = (value for binder in binders if (value := _bound_to(binder)))
        choices = [node.body, node.orelse] if isinstance(node, ast.IfExp) else []
        return [*choices, *(value for value in values if scope_of(value) is scope_of(loop))]

    def is_loader(node: ast.expr) -> bool:
        held = set() if isinstance(node, ast.Call) else program.values.objects(node)
        is_wrapped = any(isinstance(o, ast.Call) and last_name(o) in ("tqdm", "enumerate") for o in held)
        return not is_wrapped and any(draws_of(program, origin) for origin in held)

    fetches = (
        receiver(call, "next") or call  # a prefetcher has it as a method
        for call in calls_in(loop)
        if last_name(call) == "next" and innermost_loop(call) is loop
    )
    found = reachable([*fetches, *([loop.iter] if isinstance(loop, ast.For) else [])], sources)
    return [node for node in found if is_loader(node)]


def _bound_to(binder: ast.AST) -> ast.expr | None:
    above = parent(binder)
    return above.context_expr if isinstance(above, ast.withitem) else value_assigned_to(binder)


def _inspect(program: Program, batches: Loop) -> Iterator[Finding]:
    reads = {
        code_of(read): read for read in sorted(_loaders_in(program, batches), key=position, reverse=True)
    }
    for name, read in reads.items():
        if not (draws := _shuffling(program, read)):
            continue
        repeats = repeats_of(program, read, partial(_is_epoch_loop, program, batches, draws))
        for loop, repeat in {repeat.loop: repeat for repeat in reversed(repeats)}.items():
            # Scripts that share the batch loop each have a loader of their own.
            loader = loader_at(program, read, repeat)
            stale = _shuffling(program, loader.node if loader else read)
            if loop and stale and not _may_be_set(program, loop, read, stale):
                message = (
                    f"Nothing calls `set_epoch` on the sampler of `{name}`, so every epoch has one order."
                )
                plan = partial(_fix, program, batches, read, repeat, stale)
                yield Finding.planned(NAME, header_of(loop), message, plan)


def _fix(program: Program, batches: Loop, read: ast.expr, repeat: Repeat, stale: list[Draw]) -> Fix:
    assert repeat.loop
    fix = add_set_epoch(program, read, repeat, stale)
    for pick in picks_by_position(program, batches, repeat.loop, _loaders_in(program, batches)):
        note = f"{place(pick)} goes by a batch's position; check that it does not rely on one fixed order."
        return replace(fix, grade=Grade.REVIEW, notes=[*fix.notes, note])
    return fix


def _shuffling(program: Program, loader: ast.expr) -> list[Draw]:
    """Those of its samplers that need the epoch. A loader that accelerate has prepared tells them itself."""
    draws = (draw for origin in program.values.origins(loader) for draw in draws_of(program, origin))
    found = [draw for draw in draws if shuffles_by_epoch(program, draw.sampler)]
    return [] if found and "prepare" in map(last_name, backward_slice(program, loader)) else found


def _is_epoch_loop(program: Program, batches: Loop, draws: list[Draw], loop: Loop, _sites: object) -> bool:
    """A loop that makes a sampler or an optimizer anew goes over folds or tasks, unless it names epochs."""
    if loop is batches or phases_of(loop):
        return False
    if not mentions_epochs(loop) and any(is_optimizer(program, call) for call in calls_in(loop)):
        return False
    made = [
        d.sampler for d in draws if isinstance(d.sampler, ast.Call) and program.calls.reaches(loop, d.sampler)
    ]
    is_seeded = any(argument(call, 4, "seed") or has_unpacking(call) for call in made)
    return not made or (mentions_epochs(loop) and not is_seeded)


def _may_be_set(program: Program, loop: Loop, loader: ast.expr, draws: list[Draw]) -> bool:
    """Whether some code that may run with the loop may set the sampler's epoch, its seed or its `shuffle`."""
    home = file_of(loop)
    samplers = {draw.sampler for draw in draws}
    ours = samplers | program.values.objects(loader)
    files = program.index.read_same_program(
        program.snapshot.mentioning("set_epoch", ".epoch =", ".seed =", ".shuffle ="), loop
    )
    for file in files.found:
        stores = (
            n
            for n in attributes_named([file], "epoch", "seed", "shuffle")
            if not is_load(n) and not class_of_self(n.value)
        )
        sites = [
            n for n in stores if "sampler" in last_name(n.value) or samplers & program.values.objects(n.value)
        ]
        sites += (n for n in attributes_named([file], "set_epoch") if _may_be_ours(program, n.value, ours))
        if sites or fetches_by_string(file, "set_epoch"):
            # Another script has a loop of its own, but a method may be a hook of any.
            is_near = file in Imported(program, [home]) or home in Imported(program, [file])
            if is_near or any(class_of_method(scope_of(site)) for site in sites):
                return True
    calls = (node for node in program.calls.all_run_by(loop) if isinstance(node, ast.Call))
    return bool(files.gaps) or any(
        ours & objects_of(program.values, (node for node in arguments(call) if dotted(node)))
        and is_unresolved(program, call)
        for call in calls
        if not computes_a_result(call)
    )


def _may_be_ours(program: Program, owner: ast.expr, ours: set[Origin]) -> bool:
    """False only if it is seen to be something else, such as a model or another loader's sampler."""

    def is_other(origin: Origin) -> bool:
        root = root_of(origin)
        is_own = origin is root and program.classes.of_instance(root)
        return root not in ours and bool(is_own or draws_of(program, root) or has_set_epoch(program, root))

    held = program.values.objects(owner)
    return not held or not all(map(is_other, held))


PASS = Pass(NAME, _batch_loops, _inspect, promises=(Promise.TRAINING,))
