"""NVIDIA apex amp is used, which was deleted from apex in May 2025.

Symptom
    `ImportError: cannot import name 'amp' from 'apex'`, or, behind a guarded import, training that
    silently runs in float32.

Cause
    torch has had its own mixed precision since 1.6. It differs from apex: gradients stay scaled until
    `unscale_` or `step`, casts apply only inside a region, and only `scaler.step` skips a bad step.
    What apex had in float32 gets a `.float()` where that matters: a model's results under O2 and O3, an
    `einsum` that is filled with -1e9, and float64 inputs. So does a tensor that is kept for code outside the
    region. An optimizer that may have no gradients, such as that of one task's head, steps only if it has.
    Binary cross entropy and sparse products run with autocast off, and a hand-written `backward` with
    products gets `custom_bwd`. A note names any loss whose forward pass stays in float32.
    The older `FP16_Optimizer` and `network_to_half`, and a model that is halved by hand, become the same
    code, with float32 weights.

Example
    ```diff
     import torch
    -from apex import amp
     model = torch.nn.Linear(4, 2).cuda()
     optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    -model, optimizer = amp.initialize(model, optimizer, opt_level="O1")
    +scaler = torch.cuda.amp.GradScaler()
     for x, y in loader:
    -    loss = criterion(model(x), y)
    -    with amp.scale_loss(loss, optimizer) as scaled:
    -        scaled.backward()
    -    optimizer.step()
    +    with torch.cuda.amp.autocast():
    +        loss = criterion(model(x), y)
    +    scaler.scale(loss).backward()
    +    scaler.step(optimizer)
    +    scaler.update()
    ```

Withheld
    An `initialize` is converted with all its sites or not at all. It is left for steps that cannot be seen,
    closures, a model that is made float16 after training, a check of the gradients that may skip a micro-
    batch, values put into `.grad` ahead of a backward pass, float64 inputs that cannot be cast, and any
    other use of amp in the same program.
    An unused import stays if its success decides what runs. apex's loss scaler classes and `contrib` are
    reported with advice. docs/leaving-apex.md has the whole mapping.

Reference
    https://pytorch.org/docs/stable/notes/amp_examples.html
"""

import ast
from collections.abc import Iterator
from functools import partial

from codemods.api import Pass
from codemods.findings import CannotFix, Finding, Fix, place
from codemods.operations import Operation, Replace
from codemods.passes.apex.advice import finding_for, message
from codemods.passes.apex.apex_amp.backwards import hoist_shared_openings, parameters_code
from codemods.passes.apex.apex_amp.grouping import groups
from codemods.passes.apex.apex_amp.groups import INITIALIZE, MASTER_PARAMS, SCALE_LOSS, Group
from codemods.passes.apex.apex_amp.manual.recipes import WRAPPER, Recipe, is_manual, recipes
from codemods.passes.apex.apex_amp.manual.stages import convert_group, convert_recipe, goes_with_a_recipe
from codemods.passes.apex.leftovers import clear_leftovers, unused_import_findings
from codemods.passes.apex.small_helpers import replace_helper
from codemods.passes.apex.uses import Family, Use, apex_files, uses_in
from codemods.queries import Program, SourceFile, call_of, remembered
from codemods.training.messages import WRONG_APEX

NAME = Family.AMP.value


def _subjects(program: Program) -> list[Recipe | Group | SourceFile]:
    return [*recipes(program), *groups(program), *apex_files(program)]


def _inspect(program: Program, subject: Recipe | Group | SourceFile) -> Iterator[Finding]:
    if isinstance(subject, Recipe):
        main = next((use for use in subject.uses if use.member == WRAPPER), subject.uses[0])
        yield finding_for(Family.AMP, main, subject.uses, partial(convert_recipe, program, subject))
    elif isinstance(subject, SourceFile):
        yield from _inspect_file(program, subject)
    elif not goes_with_a_recipe(program, subject):
        yield from _inspect_group(program, subject)


@remembered
def _inspect_group(program: Program, group: Group) -> list[Finding]:
    if len(group.calls(MASTER_PARAMS)) == len(group.uses):
        return [
            Finding.planned(NAME, call, message(MASTER_PARAMS), partial(_list_parameters, program, call))
            for call in group.calls(MASTER_PARAMS)
        ]
    main = next((use for use in group.uses if call_of(use.node) in group.initializers), group.uses[0])
    return [finding_for(Family.AMP, main, group.uses, partial(convert_group, program, group))]


def _list_parameters(program: Program, call: ast.Call) -> Fix:
    for other in _grouped_uses(program):
        if other.name in (INITIALIZE, SCALE_LOSS):
            raise CannotFix(
                f"it may belong with `{other.name}` at {place(other.node)}, which has to go first"
            )
    return Fix("List the optimizer's parameters directly", [Replace(call, parameters_code(program, call))])


def _inspect_file(program: Program, file: SourceFile) -> Iterator[Finding]:
    grouped = set(_grouped_uses(program))
    for use in uses_in(program, file):
        if use not in grouped and not is_manual(use) and Family.of(use.name) is Family.AMP:
            yield Finding.planned(NAME, use.node, message(use.name), partial(replace_helper, program, use))
    yield from unused_import_findings(program, file, Family.AMP)


def _grouped_uses(program: Program) -> list[Use]:
    return [use for group in groups(program) for use in group.uses]


def _tidy(program: Program, file: SourceFile) -> list[Operation]:
    return clear_leftovers(program, file, Family.AMP) or hoist_shared_openings(file)


PASS = Pass(
    NAME,
    _subjects,
    _inspect,
    tidy=_tidy,
    errors=(
        r"cannot import name '?amp\b",
        r"cannot import name '?FP16_Optimizer\b",
        r"name 'amp' is not defined",
        r"apex\.amp is deprecated",
        r"'Amp(Optimizer)?State' object has no attribute",
        r"internal Amp state has not been initialized",
        # apex replaces the optimizer's `step` with a plain function, which a scheduler then wraps.
        r"'(function|partial|functools\.partial)' object has no attribute '__(self|func)__'",
        r"optimizer\.step\(\)`? has been overridden after learning rate scheduler",
        r"apex.{0,200}(torch\._six|has no attribute '_(all_gather|reduce_scatter)_base')",
        *WRONG_APEX,
        r"No module named 'apex(\.amp|\.fp16_utils)?'",
        r"(?i)install apex",
        r"'apex' has no attribute 'amp'",
    ),
)
