"""`apex.parallel` is used, which was deleted from apex in May 2025.

Symptom
    `ModuleNotFoundError: No module named 'apex.parallel'`.

Cause
    torch has its own DistributedDataParallel and SyncBatchNorm. Its DDP differs in two defaults: it copies
    buffers from rank 0 on every forward pass, and it fails on parameters that get no gradient.
    So it gets `find_unused_parameters=True` for `delay_allreduce=True`, for a layer that `forward` may
    leave out, and for parameters that are frozen later. It refuses a wholly frozen module, which is
    therefore thawed for the moment of wrapping. The flag is left out where it would fail, and every
    parameter is surely used.

Example
    ```diff
     import torch
    -from apex.parallel import DistributedDataParallel
    -model = DistributedDataParallel(model)
    +model = torch.nn.parallel.DistributedDataParallel(model, broadcast_buffers=False)
    ```

Withheld
    For options and methods that torch has no equivalent of, such as `gradient_average=False`,
    `channel_last` and `disable_allreduce()`; and for LARC and process groups. For a module that is frozen
    only in some runs. Where unused parameters or `delay_allreduce` meet reentrant checkpointing, a layer
    or parameter that is trained from outside `forward`, or a result that hides its tensors, such as a
    distribution. One file's wrappers change together.

Reference
    https://pytorch.org/docs/stable/generated/torch.nn.parallel.DistributedDataParallel.html
"""

import ast
from dataclasses import replace

from codemods.findings import CannotFix, Grade, place
from codemods.operations import Operation, Surround
from codemods.passes.apex.ddp_requirements import Replica
from codemods.passes.apex.equivalents import Twin, given_constant, twin_pass
from codemods.passes.apex.uses import Family, Use
from codemods.queries import Program, argument, call_of

_APEX_ONLY_MEMBERS = ("disable_allreduce", "enable_allreduce", "allreduce_buffers", "allreduce_fallback")
_DDP = Twin(
    "torch.nn.parallel.DistributedDataParallel",
    ("module", "message_size", "delay_allreduce"),
    shared=1,
    dropped=(
        *("message_size", "delay_allreduce", "num_allreduce_streams", "retain_allreduce_buffers"),
        *("allreduce_always_fp32", "allreduce_trigger_params", "prof"),
        "gradient_predivide_factor",  # it is multiplied back in, so the mean stays the same
    ),
    neutral={"gradient_average": True},
    defaults={"broadcast_buffers": "False"},
    notes=("If some parameters get no gradient in a step, torch's DDP needs `find_unused_parameters=True`.",),
)
_FROZEN_NOTE = "torch's DDP refuses a frozen module, so this one is thawed while it is being wrapped."
_TWINS = {
    "convert_syncbn_model": Twin(
        "torch.nn.SyncBatchNorm.convert_sync_batchnorm",
        ("module", "process_group", "channel_last"),
        shared=2,
        neutral={"channel_last": False},
        notes=(
            "torch keeps the layers' parameters, so an optimizer that was built earlier now trains them.",
        ),
    ),
    "SyncBatchNorm": Twin(
        "torch.nn.SyncBatchNorm",
        (
            "num_features",
            "eps",
            "momentum",
            "affine",
            "track_running_stats",
            "process_group",
            "channel_last",
            "fuse_relu",
        ),
        shared=6,
        neutral={"channel_last": False, "fuse_relu": False},
    ),
}


def _twin_of(program: Program, use: Use) -> Twin | None:
    name = use.name.rpartition(".")[2]
    if name != "DistributedDataParallel":
        return _TWINS.get(name)
    for file in program.snapshot.files_mentioning(*_APEX_ONLY_MEMBERS):
        for member in (node for word in _APEX_ONLY_MEMBERS for node in file.attributes.get(word, ())):
            raise CannotFix(
                f"`{member.attr}` at {place(member)} exists only on apex's DDP; torch has `no_sync()`"
            )
    is_searched = bool(given_constant(program, use, 2, "delay_allreduce"))
    call = call_of(use.node)
    if call and (module := argument(call, 0, "module")):
        replica = Replica(program, call, module)
        if replica.is_frozen():
            return replace(_DDP, edits=_thawed(call, module), notes=(_FROZEN_NOTE,))
        is_searched = replica.may_leave_parameters_out() or (
            is_searched and not replica.is_better_not_searched()
        )
        if is_searched:
            replica.check_result_shows_all_uses()
    if is_searched:
        return replace(_DDP, defaults={**_DDP.defaults, "find_unused_parameters": "True"}, notes=())
    return _DDP


def _thawed(call: ast.Call, module: ast.expr) -> list[Operation]:
    is_loose = not isinstance(module, ast.Name | ast.Attribute | ast.Call | ast.Subscript)
    return [
        Surround(module, "(" * is_loose, ")" * is_loose + ".requires_grad_(True)"),
        Surround(call, suffix=".requires_grad_(False)"),
    ]


PASS = twin_pass(
    Family.PARALLEL,
    _twin_of,
    Grade.CERTAIN,
    errors=(r"No module named 'apex(\.parallel)?'", r"'apex' has no attribute 'parallel'"),
)
