"""Tells `module.requires_grad = True`, which does nothing, from the same assignment on a tensor."""

import ast
import re

from codemods.queries import (
    Function,
    Origin,
    Part,
    Program,
    Sequence,
    SourceFile,
    call_taking,
    class_of_self,
    file_of,
    is_load,
    last_name,
    parent,
    receiver,
    root_of,
    same_code,
    scope_of,
)
from codemods.training.autograd.flags import Flag, flags_in, iterable_of, module_set_by
from codemods.training.autograd.forwards import is_module
from codemods.training.models.usage import PARAMETER_METHODS, SUBMODULE_METHODS, methods_called, prefixes_of
from codemods.training.roles import holds_only, objects_of, uses_of_origins

# The parts of torchvision's, timm's and transformers' models that are modules, not parameters.
_KNOWN_PARTS = re.compile(
    r"fc|(pre_)?classifier|(lm_)?heads?|score|pooler|(en|de)coder|features|layers?\d?|blocks"
)
# `x.requires_grad = True`, unless `x` is named like a tensor, where that is the right way.
UNFREEZES_A_MODULE = re.compile(
    rb"\.[\s\\]*requires_grad(?<!weight\.requires_grad)(?<!bias\.requires_grad)(?<!states\.requires_grad)"
    rb"(?<!param\.requires_grad)[\s\\]*=[\s\\(]*True"
)


def fails_to_unfreeze(program: Program, flag: Flag) -> bool:
    """Whether the assignment is made on a frozen module, and nothing in the project reads it there."""
    is_frozen = any(
        _is_left_frozen(program, flag, module) for module in _modules_meant(program, flag.subject)
    )
    return is_frozen and not _is_read_by_project(program, flag.subject)


def _modules_meant(program: Program, subject: ast.expr) -> list[ast.expr]:
    """The subject if it is a module; for a loop's variable, the modules that it is or lies in."""
    is_tensor_name = not UNFREEZES_A_MODULE.search(f"{last_name(subject)}.requires_grad = True".encode())
    if is_tensor_name or _has_own_flag(program, subject):
        return []
    items = iterable_of(subject)
    if items and (owner := receiver(items, *SUBMODULE_METHODS)):
        return [owner]
    if holds_only(program, subject, _makes_module):
        return [subject, *(items.elts if isinstance(items, Sequence) else [items] if items else [])]
    if items and not any("Parameter" in program.callee_name(o) for o in program.values.objects(items)):
        return [items] if holds_only(program, items, _makes_module) else []
    return []


def _has_own_flag(program: Program, subject: ast.expr) -> bool:
    """Whether `requires_grad` is an ordinary attribute, which its class defines or its file reads."""
    classes = [base for cls in program.classes.of_value(subject) for base in program.classes.lineage(cls)]
    if any(
        program.classes.declared([cls], "requires_grad") or program.classes.stores(cls, "requires_grad")
        for cls in classes
    ):
        return True
    return any(same_code(read, subject) for read in _flag_reads(file_of(subject)))


def _flag_reads(file: SourceFile) -> list[ast.expr]:
    """`x`, for each read of `x.requires_grad`."""
    return [read.value for read in file.attributes.get("requires_grad", ()) if is_load(read)]


def _is_read_by_project(program: Program, subject: ast.expr) -> bool:
    """Whether code that may get the module reads `requires_grad` on modules, as a flag of its own."""
    held = objects_of(program.values, prefixes_of(subject))
    uses = uses_of_origins(program, held)
    given = (call.args[0] for call in methods_called(uses) if call.args)
    visitors = {o for o in objects_of(program.values, given) if isinstance(o, Function | ast.Lambda)}
    run = program.calls.functions_run_by(scope_of(subject))
    files = {*files_defining(program, held), *map(file_of, (subject, *uses, *visitors, *run))}

    def may_be_module(node: ast.expr) -> bool:
        if _is_listed_parameter(node):
            return False
        origins = program.values.objects(node)
        # As in `model.apply(visitor)`.
        is_visited = any(isinstance(o, ast.arg) and parent(parent(o) or o) in visitors for o in origins)
        is_listed = any(map(_is_submodule, (*origins, iterable_of(node))))
        return is_visited or is_listed or bool(origins & held) or holds_only(program, node, _makes_module)

    for file in files:
        if any(map(may_be_module, _flag_reads(file))):
            return True
        for key in (constant for constant in file.nodes(ast.Constant) if constant.value == "requires_grad"):
            call = call_taking(key)
            is_on_parameter = call and call.args and _is_listed_parameter(call.args[0])
            if not is_on_parameter and last_name(call) != "setattr" and not isinstance(parent(key), ast.Dict):
                return True
    return False


def _is_listed_parameter(node: ast.expr) -> bool:
    """Whether it is the variable of a loop over `model.parameters()`."""
    items = iterable_of(node)
    return bool(items and receiver(items, *PARAMETER_METHODS))


def _is_submodule(origin: Origin | None) -> bool:
    """Whether it is a list such as `model.children()`, or an item of one."""
    while isinstance(origin, Part) and not isinstance(origin.key, str):
        origin = origin.whole
    return isinstance(origin, ast.AST) and any(receiver(n, *SUBMODULE_METHODS) for n in ast.walk(origin))


def _makes_module(program: Program, origin: Origin) -> bool:
    if not isinstance(origin, Part):
        return is_module(program, origin)
    if not isinstance(origin.key, str):
        is_sequence = program.callee_name(origin.whole) in ("torch.nn.Sequential", "torch.nn.ModuleList")
        return is_sequence or (isinstance(origin.whole, Part) and _makes_module(program, origin.whole))
    return bool(_KNOWN_PARTS.fullmatch(origin.key)) and is_module(program, root_of(origin))


def files_defining(program: Program, origins: set[Origin]) -> set[SourceFile]:
    """The files that make the objects or define their classes."""
    classes = (cls for origin in origins for cls in program.classes.instance_lineage(origin))
    return {file_of(node) for node in (*origins, *classes) if isinstance(node, ast.AST)}


def _is_left_frozen(program: Program, flag: Flag, subject: ast.expr) -> bool:
    """Whether it, or a model that it is part of, is frozen somewhere, and is not unfrozen properly too."""
    wholes = prefixes_of(subject)
    wholes += [owner for owner in [getattr(wholes[-1], "value", None)] if owner and class_of_self(owner)]
    held = objects_of(program.values, wholes)
    for _ in range(2):  # as from `model.encoder.layer` up to `model`
        held |= {origin.whole for origin in held if isinstance(origin, Part)}
    settings = [
        (other, module)
        for file in {file_of(subject), *files_defining(program, held)}
        for other in flags_in(file)
        if (module := module_set_by(other))
        and (
            held & program.values.objects(module)
            or (class_of_self(module) and class_of_self(module) is class_of_self(wholes[-1]))
        )
    ]
    is_unfrozen = any(
        not o.freezes and scope_of(o.node) is scope_of(subject) and same_code(m, flag.subject)
        for o, m in settings
    )
    return not is_unfrozen and any(other.freezes for other, _ in settings)
