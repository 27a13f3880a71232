"""Calls of a Trainer's methods, and a choice of optimizer, that later releases spell otherwise."""

import ast
from collections.abc import Iterator
from functools import partial

from codemods.findings import Finding, Fix
from codemods.fixes.dict_edits import rename_entry
from codemods.passes.upgrades.releases import Change
from codemods.queries import Program, attributes_on, call_of, keywords_of
from codemods.training.roles import holds_only
from codemods.training.trainer.classes import TRAINERS, makes

_NEW_NAMES = {
    "model_path": ("resume_from_checkpoint", Change("transformers", "5.0", "4.3")),
    "is_world_master": ("is_world_process_zero", Change("transformers", "4.0", "3.1")),
    "is_local_master": ("is_local_process_zero", Change("transformers", "4.0", "3.1")),
    "adamw_hf": ("adamw_torch", Change("transformers", "4.50")),
}


def outdated_calls(program: Program, pass_name: str, made: ast.Call) -> Iterator[Finding]:
    """A finding for each old name in the calls on this Trainer."""
    if not program.snapshot.mentions("model_path=", "is_world_master", "is_local_master"):
        return
    classes = program.classes
    for method in attributes_on(program, made, "train", "is_world_master", "is_local_master"):
        call, is_own = call_of(method), classes.declared(classes.instance_lineage(made), method.attr)
        if call and not is_own and holds_only(program, method.value, partial(makes, kinds=TRAINERS)):
            if method.attr != "train":
                yield from _renamed(program, pass_name, method, method.attr)
            for keyword in call.keywords:
                if keyword.arg == "model_path":
                    yield from _renamed(program, pass_name, keyword, keyword.arg)


def outdated_optimizer(program: Program, pass_name: str, arguments: ast.Call) -> Iterator[Finding]:
    """A finding if these TrainingArguments ask for transformers' own AdamW.

    Trainer passes `eps` and the weight decay itself, so torch's other defaults do not matter.
    """
    for entry in keywords_of(program, arguments).named("optim"):
        for origin in program.values.nodes(entry.value):
            if isinstance(origin, ast.Constant) and origin.value == "adamw_hf":
                yield from _renamed(program, pass_name, origin, "adamw_hf")


def _renamed(program: Program, pass_name: str, site: ast.AST, old: str) -> Iterator[Finding]:
    new, change = _NEW_NAMES[old]
    if change.concerns(program, site, old):
        fix = Fix(f"Write `{new}`", [rename_entry(site, old, new)])
        yield change.finding(program, pass_name, site, f"`{old}` was removed in {change}.", lambda: fix)
