"""apex's fused optimizers or layer norms are used, which need a build of apex.

Symptom
    `ModuleNotFoundError: No module named 'apex'`, or `'fused_layer_norm_cuda'` without its extensions.

Cause
    apex still ships these, so the fix is graded `review`: it removes the dependency and may cost speed.
    FusedAdam is AdamW with no weight decay, and FusedRMSNorm has `eps=1e-5`; torch's defaults differ.

Example
    ```diff
     import torch
    -from apex.optimizers import FusedAdam
    -optimizer = FusedAdam(model.parameters(), lr=1e-4)
    +optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, weight_decay=0.0)
    ```

Withheld
    For options that torch has no equivalent of, such as `bias_correction=False`; for FusedLAMB and
    FusedNovoGrad; and where the code already falls back on something else.

Reference
    https://pytorch.org/docs/stable/generated/torch.optim.AdamW.html
"""

import ast
from dataclasses import replace

from codemods.analysis.flow import flow_from
from codemods.analysis.program import Program
from codemods.analysis.syntax import attribute_on, call_of, call_taking, last_name, statement_of
from codemods.findings import CannotFix, Grade, place
from codemods.passes.support.apex.twins import Twin, given_constant, twin_pass
from codemods.passes.support.apex.uses import Family, Use

_NORM_PARAMETERS = ("normalized_shape", "eps", "elementwise_affine", "memory_efficient")
_ADAMW = Twin(
    "torch.optim.AdamW",
    (
        "params",
        "lr",
        "bias_correction",
        "betas",
        "eps",
        "adam_w_mode",
        "weight_decay",
        "amsgrad",
        "set_grad_none",
    ),
    shared=2,
    kept=("betas", "eps", "weight_decay", "amsgrad"),
    dropped=("adam_w_mode", "set_grad_none"),
    neutral={"bias_correction": True, "master_weights": False, "capturable": False},
    defaults={"weight_decay": "0.0"},
    notes=("Optimizer state that FusedAdam saved does not load into torch's: it counts steps per group.",),
)
_TWINS = {
    "FusedSGD": Twin(
        "torch.optim.SGD",
        (
            "params",
            "lr",
            "momentum",
            "dampening",
            "weight_decay",
            "nesterov",
            "wd_after_momentum",
            "materialize_master_grads",
            "set_grad_none",
        ),
        shared=6,
        dropped=("materialize_master_grads", "set_grad_none"),
        neutral={"wd_after_momentum": False},
    ),
    "FusedAdagrad": Twin(
        "torch.optim.Adagrad",
        ("params", "lr", "eps", "weight_decay", "set_grad_none", "adagrad_w_mode"),
        shared=2,
        kept=("eps", "weight_decay"),
        dropped=("set_grad_none",),
        neutral={"adagrad_w_mode": False},
    ),
    "FusedLayerNorm": Twin("torch.nn.LayerNorm", _NORM_PARAMETERS, shared=3, dropped=("memory_efficient",)),
    "FusedRMSNorm": Twin(
        "torch.nn.RMSNorm",
        _NORM_PARAMETERS,
        shared=3,
        dropped=("memory_efficient",),
        defaults={"eps": "1e-5"},
        notes=("`torch.nn.RMSNorm` needs torch 2.4 or later.",),
    ),
}


def _twin_of(program: Program, use: Use) -> Twin | None:
    name = use.name.rpartition(".")[2]
    if call := call_of(use.node):
        _check_is_used_as_in_torch(program, call)
    if name != "FusedAdam":
        return _TWINS.get(name)
    decoupled = given_constant(program, use, 5, "adam_w_mode")
    if decoupled is ...:
        raise CannotFix("`adam_w_mode` is chosen at run time; choose between torch's AdamW and Adam by it")
    return _ADAMW if decoupled is None or decoupled else replace(_ADAMW, name="torch.optim.Adam", defaults={})


def _check_is_used_as_in_torch(program: Program, made: ast.Call) -> None:
    for use in flow_from(program, made).found:
        step = call_of(attribute_on(use))
        has_options = step and last_name(step) == "step" and any(k.arg != "closure" for k in step.keywords)
        items = (node for node in ast.walk(statement_of(use)) if isinstance(node, ast.Subscript))
        counts_steps = last_name(attribute_on(use)) == "param_groups" and "step" in map(last_name, items)
        if has_options or counts_steps or last_name(call_taking(use)) == "FP16_Optimizer":
            raise CannotFix(
                f"the code at {place(use)} relies on what only apex's optimizer has; change it first"
            )


PASS = twin_pass(
    Family.FUSED,
    _twin_of,
    Grade.REVIEW,
    errors=(r"No module named '(apex|fused_\w+_cuda|amp_C)'", r"FusedAdam requires cuda extensions"),
)
