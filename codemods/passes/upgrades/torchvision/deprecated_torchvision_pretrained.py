"""A torchvision model is asked for with `pretrained=`, which has been deprecated since 0.13.

Symptom
    `UserWarning: The parameter 'pretrained' is deprecated since 0.13`.

Cause
    A model may now have several sets of weights, which `weights` and `weights_backbone` choose by name. The
    repair names the set that the flag chose. `DEFAULT` is often a later one, with other preprocessing.

Example
    With `--upgrade`:

    ```diff
     from torchvision import models

    -model = models.resnet50(pretrained=True)
    +model = models.resnet50(weights="IMAGENET1K_V1")
    ```

Withheld
    If `weights` is given too, or further arguments are given by position. Nothing is reported unless the
    target is 0.13 or later, or for a quantized model or one that is chosen at run time.

Reference
    https://pytorch.org/vision/stable/models.html#initializing-pre-trained-models
"""

import ast
import re
from collections.abc import Iterator
from functools import partial

from codemods.api import Pass
from codemods.findings import CannotFix, Finding, Fix
from codemods.fixes.names import quoted
from codemods.operations import EditArguments, Operation, Replace
from codemods.passes.upgrades.releases import Change
from codemods.passes.upgrades.torchvision.weights import is_builder, legacy_weights
from codemods.queries import Program, grouped, is_boolean, keywords_of, last_name

NAME = "deprecated-torchvision-pretrained"
_CHANGE = Change("torchvision", "0.13")
_MODELS = re.compile(rb"torchvision(\s*\.\s*models|\s+as\s|\s+import\s[\w\s,(]*?(\bmodels\b|\*))")


def _subjects(program: Program) -> Iterator[ast.Call]:
    snapshot = program.snapshot
    for path in program.modules.naming_in_imports("torchvision"):
        file = snapshot.file(path) if snapshot.matches(path, _MODELS) else None
        if file and program.target("torchvision", file.tree).at_least(_CHANGE.release):
            calls = (call for call in file.nodes(ast.Call) if is_builder(last_name(call)))
            yield from (call for call in calls if legacy_weights(program.callee_name(call)))


def _inspect(program: Program, call: ast.Call) -> Iterator[Finding]:
    weights = legacy_weights(program.callee_name(call))
    flags: dict[ast.expr | ast.keyword, str] = {k: k.arg for k in call.keywords if k.arg and k.arg in weights}
    if call.args and is_boolean(program, call.args[0]):
        flags[call.args[0]] = "pretrained"
    if flags and _CHANGE.concerns(program, call):
        message = f"Choosing weights by a flag has been deprecated since {_CHANGE}."
        yield Finding.planned(NAME, next(iter(flags)), message, partial(_fix, program, call, flags, weights))


def _fix(
    program: Program, call: ast.Call, flags: dict[ast.expr | ast.keyword, str], weights: dict[str, str]
) -> Fix:
    if any(given not in flags for given in call.args):
        raise CannotFix("other arguments are given by position; name them")
    operations: list[Operation] = []
    for node, old in flags.items():
        new, flag = (
            old.replace("pretrained", "weights"),
            node.value if isinstance(node, ast.keyword) else node,
        )
        if keywords_of(program, call).named(new):
            raise CannotFix(f"`{new}` is given too; keep one")
        is_keypoints = old == "pretrained" and "keypoint" in program.callee_name(call)
        if is_keypoints and not is_boolean(program, flag):
            raise CannotFix('the flag may be "legacy", which chooses `COCO_LEGACY`')
        name = quoted(weights[old], call)
        code = f"{name} if {grouped(flag)} else None"
        if isinstance(flag, ast.Constant):
            code = name if flag.value else "None"
        code = f"{new}={code}"
        operations.append(EditArguments(call, (code,), (node,)) if node is flag else Replace(node, code))
    return Fix("Name the same weights", operations)


PASS = Pass(
    NAME,
    _subjects,
    _inspect,
    errors=(
        r"The parameter 'pretrained(_backbone)?' is deprecated since 0\.13",
        r"Arguments other than a weight enum or .?None.? for 'weights(_backbone)?' are deprecated",
    ),
)
