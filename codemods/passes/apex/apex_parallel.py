"""`apex.parallel` is used, which was deleted from apex in May 2025.

Symptom
    `ModuleNotFoundError: No module named 'apex.parallel'`.

Cause
    torch has its own DistributedDataParallel and SyncBatchNorm. Its DDP differs in two defaults: it copies
    buffers from rank 0 on every forward pass, and it fails on parameters that get no gradient.
    So it gets `find_unused_parameters=True` for `delay_allreduce=True`, for a layer that `forward` may
    leave out, for a result that training drops, for BERT's unused pooler or a backbone's unused classifier,
    for parameters that are frozen later, and where another branch has it. It refuses a wholly
    frozen module, which is therefore thawed for the moment of wrapping. With none of these signs it still
    gets the flag, unless every parameter is surely used or the flag itself might fail.
    The classes are also replaced where they are derived from, tested for or passed on. torch has no LARC
    and no `create_syncbn_process_group`, so a `review` fix writes a short one into the file.

Example
    ```diff
     import torch
    -from apex.parallel import DistributedDataParallel
     model = torch.nn.Linear(8, 2).cuda()
    -model = DistributedDataParallel(model)
    +model = torch.nn.parallel.DistributedDataParallel(model, broadcast_buffers=False)
    ```

Withheld
    For options and methods that torch has no equivalent of, such as `gradient_average=False`,
    `channel_last` and `disable_allreduce()`. For a subclass of the DDP. For a module that is frozen
    only in some runs. Where unused parameters or `delay_allreduce` meet reentrant checkpointing, a layer
    or parameter that is trained from outside `forward`, or a result that hides its tensors, such as a
    distribution. One file's wrappers change together.

Reference
    https://pytorch.org/docs/stable/generated/torch.nn.parallel.DistributedDataParallel.html
"""

import ast
from dataclasses import replace

from codemods.findings import CannotFix, Grade, place
from codemods.fixes.names import variable_holding
from codemods.passes.apex.ddp.forward_results import is_wholly_used
from codemods.passes.apex.ddp.freezing import is_frozen
from codemods.passes.apex.ddp.precaution import is_search_harmless
from codemods.passes.apex.ddp.unused_parameters import (
    check_search_works,
    is_search_needless_and_harmful,
    may_leave_parameters_unused,
)
from codemods.passes.apex.ddp.wrapped import WrappedModule
from codemods.passes.apex.equivalents import Equivalent, given_constant
from codemods.passes.apex.own_code import LARC, PROCESS_GROUP
from codemods.passes.apex.replacing import replacement_pass
from codemods.passes.apex.suffixes import with_suffix
from codemods.passes.apex.uses import Family
from codemods.queries import Program, argument, attributes_named, attributes_on, call_of, file_of, is_load
from codemods.training.catalogue import names
from codemods.training.messages import WRONG_APEX
from codemods.training.roles import is_optimizer

_APEX_ONLY_MEMBERS = ("disable_allreduce", "enable_allreduce", "allreduce_buffers", "allreduce_fallback")
_DDP = Equivalent(
    "torch.nn.parallel.DistributedDataParallel",
    "module message_size delay_allreduce",
    shared=1,
    # `gradient_predivide_factor` is multiplied back in, so the mean stays the same.
    dropped=names(
        "message_size delay_allreduce num_allreduce_streams retain_allreduce_buffers allreduce_always_fp32"
        " allreduce_trigger_params prof gradient_predivide_factor"
    ),
    neutral={"gradient_average": True},
    defaults={"broadcast_buffers": "False"},
)
_TORCH_OPTIONS = names(
    "device_ids output_device dim broadcast_buffers process_group bucket_cap_mb find_unused_parameters"
    " gradient_as_bucket_view static_graph"
)
_SEARCH = {"find_unused_parameters": "True"}
_UNUSED_NOTE = (
    "If some parameters get no gradient in a step, torch's DDP needs `find_unused_parameters=True`."
)
_PRECAUTION_NOTE = "If every parameter gets a gradient in each step, `find_unused_parameters=True` can go."
_DEVICES_NOTE = (
    "Before torch 1.9, DDP spreads over all visible GPUs unless `device_ids` names this process's."
)
_OPTIMIZER_NOTE = "torch keeps the layers' parameters, so `{}`, which was built earlier, may now train them."
_FROZEN_NOTE = "torch's DDP refuses a frozen module, so this one is thawed while it is being wrapped."
_EQUIVALENTS = {
    "convert_syncbn_model": Equivalent(
        "torch.nn.SyncBatchNorm.convert_sync_batchnorm",
        "module process_group channel_last",
        shared=2,
        neutral={"channel_last": False},
    ),
    "SyncBatchNorm": Equivalent(
        "torch.nn.SyncBatchNorm",
        "num_features eps momentum affine track_running_stats process_group channel_last fuse_relu",
        shared=6,
        neutral={"channel_last": False, "fuse_relu": False},
        members=("_specify_process_group", "_specify_channel_last"),
    ),
    "LARC": Equivalent("LARC", "optimizer trust_coefficient clip eps", shared=4, definition=LARC),
    "create_syncbn_process_group": Equivalent(
        "create_syncbn_process_group", "group_size", shared=1, definition=PROCESS_GROUP
    ),
}


def _equivalent_of(program: Program, member: str, at: ast.AST) -> Equivalent | None:
    if member == "DistributedDataParallel":
        return _ddp(program, at)
    if member == "convert_syncbn_model":
        built = variable_holding(program, at, lambda held: any(is_optimizer(program, o) for o in held))
        return replace(_EQUIVALENTS[member], notes=[_OPTIMIZER_NOTE.format(built)] if built else [])
    for groups in attributes_on(program, call_of(at), "param_groups") if member == "LARC" else ():
        if not is_load(groups):
            raise CannotFix(f"{place(groups)} replaces its `param_groups`; set those of its `optim` first")
    return _EQUIVALENTS.get(member)


def _ddp(program: Program, at: ast.AST) -> Equivalent:
    paths = program.index.in_same_program(program.snapshot.mentioning(*_APEX_ONLY_MEMBERS), file_of(at).path)
    for member in attributes_named(filter(None, map(program.snapshot.file, paths)), *_APEX_ONLY_MEMBERS):
        raise CannotFix(
            f"`{member.attr}` at {place(member)} exists only on apex's DDP; torch has `no_sync()`"
        )
    call = call_of(at)
    if call and any(keyword.arg in _TORCH_OPTIONS for keyword in call.keywords):
        return replace(_DDP, kept=sorted(_TORCH_OPTIONS), defaults={})  # apex's would have refused this call
    finds_unused = bool(given_constant(program, at, 2, "delay_allreduce"))
    notes = [_DEVICES_NOTE] if program.target("torch", at).below("1.9") else []
    uses_all = False
    if call and (given := argument(call, 0, "module")):
        module = WrappedModule(program, call, given)
        if is_frozen(module):
            edits = [with_suffix(given, ".requires_grad_(True)"), with_suffix(call, ".requires_grad_(False)")]
            return replace(_DDP, edits=edits, notes=[_FROZEN_NOTE, *notes])
        finds_unused = may_leave_parameters_unused(module) or (
            finds_unused and not is_search_needless_and_harmful(module)
        )
        if finds_unused:
            check_search_works(module)
        uses_all = bool(program.values.objects(given)) and is_wholly_used(program, given)
        if not finds_unused and not uses_all and is_search_harmless(module):
            return replace(_DDP, precautions=_SEARCH, notes=[_PRECAUTION_NOTE, *notes])
    if finds_unused:
        return replace(_DDP, defaults={**_DDP.defaults, **_SEARCH}, notes=notes)
    return replace(_DDP, notes=notes if uses_all else [_UNUSED_NOTE, *notes])


PASS = replacement_pass(
    Family.PARALLEL,
    _equivalent_of,
    Grade.CERTAIN,
    errors=(
        r"No module named 'apex(\.parallel)?'",
        r"'apex' has no attribute 'parallel'",
        r"from 'apex\.parallel'",
        *WRONG_APEX,
    ),
)
