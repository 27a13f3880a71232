"""The imports and uses of apex in a file."""

import ast
import re
from dataclasses import dataclass
from enum import Enum

from codemods.queries import (
    External,
    Origin,
    Part,
    Program,
    SourceFile,
    attribute_on,
    binders,
    class_of_self,
    dotted,
    file_of,
    imported_as,
    is_load,
    is_none,
    is_only_tested,
    owner_of,
    parent,
    position,
    remembered,
)
from codemods.training.catalogue import names

_WORDS = (
    "apex",
    "amp.initialize",
    "amp.scale_loss",
    "amp.master_params",
    "amp.state_dict",
    "amp.load_state_dict",
)
TOPIC = r"(?i)apex|\bamp\b|fp16|float16|mixed.precision|half.precision|opt_level"
"""Matches the comments that go with deleted code for apex."""
_QUALIFIED = re.compile(rb"\b(apex|amp)[\s\\]*\.[\s\\]*\w")
_FP16_UTILS = names(
    "BN_convert_float network_to_half prep_param_lists model_grads_to_master_grads tofp16 to_python_float"
    " master_params_to_model_params clip_grad_norm convert_module convert_network FP16Model FP16_Optimizer"
    " LossScaler DynamicLossScaler"
)


class Family(Enum):
    """The parts of apex, by the pass that handles each."""

    AMP = "apex-amp"
    PARALLEL = "apex-parallel"
    FUSED = "apex-fused"

    @staticmethod
    def of(name: str) -> "Family":
        part = f"{name}.".split(".")[1]
        if part == "parallel":
            return Family.PARALLEL
        is_fused = part in ("optimizers", "normalization") and "fp16_optimizer" not in name.lower()
        return Family.FUSED if is_fused else Family.AMP


@dataclass(frozen=True)
class Use:
    """A read of something from apex, with all the attributes that follow it."""

    node: ast.expr
    name: str
    """The full dotted name, such as `apex.amp.initialize`."""

    @property
    def member(self) -> str:
        """The last part of the name."""
        return self.name.rpartition(".")[2]

    @property
    def is_amp(self) -> bool:
        return self.name == "apex" or f"{self.name}.".startswith("apex.amp.")


def apex_name(program: Program, node: ast.AST) -> str | None:
    """The dotted name of the part of apex that the node may mean."""
    found = (origin.name for origin in program.values.origins(node) if isinstance(origin, External))
    return next((name for name in found if name.partition(".")[0] == "apex"), None)


def is_only_apex(program: Program, node: ast.AST) -> bool:
    """Whether the node means one part of apex, unless it is None."""
    held = program.values.objects(node)
    return sum(not _is_placeholder(origin) for origin in held) == 1 and apex_name(program, node) is not None


def _is_placeholder(origin: Origin) -> bool:
    """Whether it stands for a member of None, or for `self.amp` as a subclass out of sight may set it."""
    while isinstance(origin, Part):
        origin = origin.whole
        if is_none(origin) or class_of_self(origin):
            return True
    return False


def is_imported_name(node: ast.expr) -> bool:
    """Whether the dotted name starts at an import, and not at a variable that was handed the module."""
    name = (dotted(node) or "").partition(".")[0]
    found = binders(name, owner_of(name, node) or file_of(node).tree)
    return bool(name) and (not found or any(isinstance(binder, ast.alias) for binder in found))


@remembered
def apex_imports(program: Program, file: SourceFile) -> list[ast.alias]:
    """Imports from apex, and of `amp` by way of another module of the project."""

    def is_from_apex(alias: ast.alias) -> bool:
        module, _ = program.modules.imported(alias)
        if isinstance(module, External):
            return module.name.partition(".")[0] == "apex"
        return alias.name == "amp" and apex_name(program, alias) is not None

    return list(filter(is_from_apex, file.nodes(ast.alias)))


def imported_name(program: Program, alias: ast.alias) -> str:
    """The dotted name that is imported: `apex.amp` for `import apex.amp`, which binds only `apex`."""
    return alias.name if isinstance(parent(alias), ast.Import) else apex_name(program, alias) or "apex"


@remembered
def apex_files(program: Program) -> list[SourceFile]:
    """The files that may import or use apex."""
    snapshot = program.snapshot
    paths = (
        path
        for path in snapshot.mentioning(*_WORDS)
        if snapshot.matches(path, _QUALIFIED) or program.modules.imported_words_of(path) & {b"apex", b"amp"}
    )
    return list(filter(None, map(snapshot.file, paths)))


@remembered
def families_in_use(program: Program) -> set[Family]:
    return {Family.of(use.name) for file in apex_files(program) for use in uses_in(program, file)}


def is_presence_test(node: ast.expr) -> bool:
    """Whether the read only tests that the import worked, as in `if amp:` or `amp is None`."""
    above = parent(node)
    is_compared = isinstance(above, ast.Compare) and is_none(above.comparators[0])
    return is_only_tested(node) or is_compared or module_asked_by(above) is node


def module_asked_by(test: ast.AST | None) -> ast.expr | None:
    """The subject of a test for whether apex is new enough to save its state, as with `hasattr`."""
    match test:
        case (
            ast.Call(func=ast.Name(id="hasattr"), args=[module, ast.Constant(value=member)])
            | ast.Compare(
                left=ast.Constant(value=member),
                ops=[ast.In()],
                comparators=[ast.Attribute(attr="__dict__") as module],
            )
        ) if member in ("state_dict", "load_state_dict"):
            return module
    return None


@remembered
def uses_in(program: Program, file: SourceFile) -> list[Use]:
    """The file's uses of apex in source order, apart from presence tests."""
    bound = {"amp", "apex", *map(imported_as, apex_imports(program, file))}
    if "*" in bound:
        bound |= _FP16_UTILS
    reads: list[ast.expr] = [node for name in bound for node in file.names.get(name, ())]
    reads += [node for node in file.attributes.get("amp", ()) if not apex_name(program, node.value)]
    found = []
    for node in reads:
        if is_load(node) and apex_name(program, node):
            if not is_presence_test((use := use_at(program, node)).node):
                found.append(use)
    return sorted(found, key=lambda use: position(use.node))


def use_at(program: Program, read: ast.expr) -> Use:
    """The use that starts at a read of a part of apex."""
    while (outer := attribute_on(read)) and is_load(outer):
        read = outer
    return Use(read, apex_name(program, read) or "apex")
