"""The address of some weights is taken from `model_urls`, which torchvision 0.15 removed.

Symptom
    `ImportError: cannot import name 'model_urls' from 'torchvision.models.resnet'`.

Cause
    Each set of weights now knows its own address. The old ones are `IMAGENET1K_V1`, not `DEFAULT`.

Example
    With `--upgrade`:

    ```diff
     import torchvision

    -url = torchvision.models.resnet.model_urls["resnet50"]
    +url = torchvision.models.get_model_weights("resnet50").IMAGENET1K_V1.url
    ```

Withheld
    If the table is changed or used whole, if another file may import it from this one, for models other than
    the classifiers, or if a key is no model's name and is not written out.

Reference
    https://pytorch.org/vision/stable/models.html#listing-and-retrieving-available-models
"""

import ast
from collections.abc import Iterator
from functools import partial

from codemods.api import Pass
from codemods.findings import CannotFix, Finding, Fix, place
from codemods.fixes.names import quoted, spell_import
from codemods.fixes.orphans import drop_imports, may_be_read_unseen
from codemods.fixes.pruning import Pruner
from codemods.operations import Operation, Replace
from codemods.passes.upgrades.releases import Change
from codemods.passes.upgrades.torchvision.weights import IMAGENET, is_classifier
from codemods.queries import Program, SourceFile, code_of, imported_as, is_load, parent, position, reads_named

NAME = "removed-torchvision-model-urls"
_CHANGE = Change("torchvision", "0.15", "0.14")
_TABLE = "model_urls"
_PREFIX = "torchvision.models."
_BUILDERS = {
    "inception_v3_google": "inception_v3",
    "shufflenetv2_x0.5": "shufflenet_v2_x0_5",
    "shufflenetv2_x1.0": "shufflenet_v2_x1_0",
}


def _subjects(program: Program) -> list[SourceFile]:
    return program.snapshot.files_mentioning(_TABLE) if program.snapshot.mentions("torchvision") else []


def _is_gone(name: str | None) -> bool:
    return bool(name and name.startswith(_PREFIX) and name.endswith(f".{_TABLE}") and ".video." not in name)


def _inspect(program: Program, file: SourceFile) -> Iterator[Finding]:
    aliases = [a for a in file.nodes(ast.alias) if _is_gone(f"{getattr(parent(a), 'module', '')}.{a.name}")]
    reads = {read: program.values.external_name(read) or "" for read in reads_named(file, _TABLE)}
    reads = {read: name for read, name in reads.items() if _is_gone(name)}
    sites = sorted((*aliases, *reads), key=position)
    if sites and all(_CHANGE.concerns(program, alias) for alias in aliases):
        reads = {r: n for r, n in reads.items() if isinstance(r, ast.Name) or _CHANGE.concerns(program, r)}
        if aliases or reads:
            message = f"`{_TABLE}` was removed in {_CHANGE}."
            yield _CHANGE.finding(program, NAME, sites[0], message, partial(_fix, program, aliases, reads))


def _fix(program: Program, aliases: list[ast.alias], reads: dict[ast.expr, str]) -> Fix:
    for alias in aliases:
        if may_be_read_unseen(program, alias, imported_as(alias)):
            raise CannotFix("another file may import it from here; use the weights' own `url` in both")
    pruner = Pruner()
    operations: list[Operation] = [*drop_imports(aliases, pruner), *pruner.operations()]
    for read, name in reads.items():
        item, module = parent(read), name.removeprefix(_PREFIX).partition(".")[0]
        if not isinstance(item, ast.Subscript) or item.value is not read or not is_load(item):
            raise CannotFix(f"{place(read)} changes the table or uses it whole; use the weights' own `url`")
        code = code_of(item.slice)
        is_known = module not in ("detection", "segmentation", "quantization", "inception", "shufflenetv2")
        if isinstance(item.slice, ast.Constant) and isinstance(key := item.slice.value, str):
            builder = _BUILDERS.get(key, key)
            code, is_known = quoted(builder, item), is_classifier(builder) and module != "quantization"
        if not is_known:
            raise CannotFix(f"the key at {place(item)} is no classifier's name; use the weights' own `url`")
        getter, imports = spell_import(program, f"{_PREFIX}get_model_weights", item)
        operations += [*imports, Replace(item, f"{getter}({code}).{IMAGENET}.url")]
    return Fix("Ask the weights for their address", operations)


PASS = Pass(NAME, _subjects, _inspect, errors=(r"(cannot import name|has no attribute) 'model_urls'",))
