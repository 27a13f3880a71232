"""Recognises models and Trainers, and the calls that run them."""

import ast
import re

from codemods.analysis.local.scopes import class_of_self
from codemods.analysis.local.syntax import dotted, last_name, receiver
from codemods.analysis.program import Program
from codemods.analysis.project.records import Origin
from codemods.analysis.project.references import attributes_named
from codemods.source.file import file_of
from codemods.training.catalogue import names
from codemods.training.models.usage import is_layer

MODEL_NAMES = ("model", "net")
TRAINER_CLASS = re.compile(r"(transformers|trl)\..*Trainer")
_MODEL_CLASS = re.compile(
    r"(transformers|diffusers)\..*(Model|For[A-Z]).*|timm\.create_model|peft\..*[mM]odel.*"
)
_MODEL_METHODS = names("parameters named_parameters train")


def is_trainer(program: Program, origin: Origin) -> bool:
    """Whether the origin makes a Trainer of transformers or trl, or a subclass of one."""
    classes = program.classes.made_by(origin) if isinstance(origin, ast.Call) else []
    kinds = {
        program.callee_name(origin),
        *(b for cls in classes for b in program.classes.external_bases(cls)),
    }
    return any(map(TRAINER_CLASS.fullmatch, kinds))


def starts_trainer(program: Program, node: ast.AST) -> bool:
    """Whether the node is `trainer.train(...)`."""
    trainer = receiver(node, "train")
    return trainer is not None and any(is_trainer(program, o) for o in program.values.objects(trainer))


def is_module(program: Program, origin: Origin) -> bool:
    """Whether the origin makes a `torch.nn.Module`, be it the project's or a known library's."""
    if is_layer(program, origin) or _MODEL_CLASS.fullmatch(program.callee_name(origin)):
        return program.callee_name(origin).rpartition(".")[2] not in ("Parameter", "Buffer")
    return False


def runs_model(program: Program, node: ast.AST) -> bool:
    """Whether the node is a call of a module that may have weights."""
    if not isinstance(node, ast.Call):
        return False
    model = receiver(node, "forward") or node.func
    origins = program.values.objects(model) if receiver(node, "forward") else program.values.callees(node)
    if class_of_self(model) or any(is_module(program, origin) for origin in origins):
        return True
    if program.callee_name(node) or program.calls.links(node):
        return False
    methods = attributes_named([file_of(node)], *_MODEL_METHODS)
    is_used_as_one = any(dotted(read.value) == (dotted(model) or "") for read in methods)
    return is_used_as_one or last_name(model) in MODEL_NAMES
