"""A file that `torch.load` reads holds objects which it refuses from torch 2.6.

Symptom
    `UnpicklingError: Weights only load failed`, on resuming or on reading a cache.

Cause
    `weights_only` became the default. It admits tensors and plain containers, but no `argparse.Namespace`,
    NumPy value or class of the project. Each load is traced to the project's `torch.save`, by its path or by
    the keys that it reads, and the classes saved there are allowed for that load alone. No list serves for a
    whole model, a subclass of `dict` (yacs, EasyDict), OmegaConf or pickle protocol 4. These get
    `weights_only=False`, which runs any code in the file. Every fix is for review.

Example
    ```diff
     import argparse

     import torch

     args = argparse.ArgumentParser().parse_args()
     torch.save({"args": args, "epoch": 3}, "last.pt")
    -state = torch.load("last.pt")
    +with torch.serialization.safe_globals([argparse.Namespace]):
    +    state = torch.load("last.pt")
    ```

Withheld
    If the file may be a download or someone else's pretrained weights. `weights_only=False` also needs the
    paths to agree, or the load to resume training. A load that states `weights_only`, and a program that
    already allows some classes, are left alone.

Reference
    https://pytorch.org/docs/stable/notes/serialization.html#torch-load-with-weights-only-true
"""

import ast
import re
from collections.abc import Iterator
from functools import partial

from codemods.api import CannotFix, EditArguments, Finding, Fix, Grade, Pass, Program
from codemods.findings import place
from codemods.passes.upgrades.calls import calls_from, is_replaced
from codemods.passes.upgrades.loading.allowing import allow
from codemods.passes.upgrades.loading.contents import Held
from codemods.passes.upgrades.loading.paths import download_of, is_called
from codemods.passes.upgrades.loading.writers import Match, model_use, writers_of
from codemods.passes.upgrades.releases import Change
from codemods.queries import ancestors, argument, file_of, has_unpacking, last_name, method_calls_named

NAME = "changed-torch-load"
_CHANGE = Change("torch", "2.6")
_SWITCH = "TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"
_BY_HAND = "pass `weights_only=False` only if you trust whoever made it"


def _subjects(program: Program) -> list[ast.Call]:
    return calls_from(program, "torch", "load", unless="weights_only")


def _inspect(program: Program, load: ast.Call) -> Iterator[Finding]:
    path = argument(load, 0, "f")
    if path is None or not _takes_the_default(program, load) or not _CHANGE.may_be_met(program, load):
        return
    match, saves = writers_of(program, load, path)
    found = [(save, held) for save in saves for held in save.held(program)]
    use = model_use(program, load) if not found and match <= Match.LAYOUT else None
    if not (found or use) or not _CHANGE.concerns(program, load):
        return
    if found:
        save, first = min(found, key=lambda pair: pair[1].needs is not None)
        message = f"{place(save.value)} saves {first.label}, which `torch.load` refuses from {_CHANGE}."
        plan = partial(_repair, program, load, path, match, [held for _, held in found])
        yield Finding.planned(NAME, load, message, plan)
    else:
        message = f"{place(use)} expects a whole model, which `torch.load` refuses from {_CHANGE}."
        yield Finding.planned(NAME, load, message, _refuse_unknown)


def _takes_the_default(program: Program, load: ast.Call) -> bool:
    """Whether nothing shows that the project has already chosen what this load may build."""
    if has_unpacking(load) or argument(load, None, "weights_only") or argument(load, 2, "pickle_module"):
        return False
    managers = (item.context_expr for above in ancestors(load) for item in getattr(above, "items", ()))
    if any("safe_globals" in last_name(manager) for manager in managers):
        return False
    snapshot = program.snapshot
    if snapshot.has_text(_SWITCH) or snapshot.surroundings.has_match(re.compile(_SWITCH.encode())):
        return False
    lists = method_calls_named(snapshot.files_mentioning(".add_safe_globals("), "add_safe_globals")
    is_listed = any(program.index.runs_with(call, file_of(load).path) for call in lists)
    return not is_listed and not is_replaced(program, load)


def _refuse_unknown() -> Fix:
    raise CannotFix(f"the project is not seen to write this file; {_BY_HAND}")


def _repair(program: Program, load: ast.Call, path: ast.expr, match: Match, found: list[Held]) -> Fix:
    unlisted = next((held for held in found if held.needs is None), None)
    advice = (
        _BY_HAND if unlisted else "if it is the project's, allow that with `torch.serialization.safe_globals`"
    )
    if download := download_of(program, path):
        raise CannotFix(f"{place(download)} may download the file; {advice}")
    is_pretrained = is_called(program, path, "pretrain") and not is_called(program, path, "resume")
    if (is_pretrained and (unlisted or match is Match.LAYOUT)) or (unlisted and match is not Match.OWN):
        raise CannotFix(f"the file may as well be someone else's; {advice}")
    if unlisted:
        notes = [
            f"No list of classes admits {unlisted.label} ({place(unlisted.at)}).",
            "This runs any code in the file, so never give it a stranger's.",
        ]
        fix = Fix(
            "Pass `weights_only=False`", [EditArguments(load, ("weights_only=False",))], Grade.REVIEW, notes
        )
        return Change("torch", "2.6", "1.13").graded(program, load, fix)
    needs = {need for held in found for need in held.needs or ()}
    notes = ["Any other class is still refused, and the error names it."]
    if "numpy.dtype" in needs:
        notes.append(
            'A file from NumPy 1 needs pairs such as `(scalar, "numpy.core.multiarray.scalar")` too.'
        )
    fix = Fix("Allow the classes that the project saves", allow(program, load, needs), Grade.REVIEW, notes)
    return Change("torch", "2.6", "2.5").graded(program, load, fix)


PASS = Pass(
    NAME,
    _subjects,
    _inspect,
    errors=(
        r"Weights only load failed",
        r"Unsupported global: GLOBAL",
        r"You are using `?torch\.load`? with `?weights_only=False",
    ),
)
