"""Finds the uses of manual mixed precision, and the files that have to change with them."""

import ast
from dataclasses import dataclass

from codemods.passes.apex.uses import Use, apex_files, uses_in
from codemods.queries import (
    Imported,
    Program,
    SourceFile,
    argument,
    attribute_on,
    backward_slice,
    call_of,
    calls_leading_to,
    file_of,
    flow_from,
    last_name,
    position,
    receiver,
    remembered,
)
from codemods.training.catalogue import names
from codemods.training.models.usage import may_be_layer
from codemods.training.roles import is_optimizer

WRAPPER = "FP16_Optimizer"
HALVERS = ("network_to_half", "BN_convert_float", "convert_network")
MASTER_COPY = "prep_param_lists"
COPIERS = ("model_grads_to_master_grads", "master_params_to_model_params")
WRAPPER_METHODS = names("backward clip_master_grads update_master_grads")
_PARTS = (WRAPPER, *HALVERS, MASTER_COPY, *COPIERS)


@dataclass(eq=False)
class Recipe:
    """The uses of manual mixed precision that change together."""

    uses: list[Use]
    files: set[SourceFile]
    """Those that hold the uses, lead to them, or call the methods of an `FP16_Optimizer` among them."""

    def calls(self, *members: str) -> list[ast.Call]:
        return [call for use in self.uses if use.member in members and (call := call_of(use.node))]

    def models(self, program: Program) -> list[ast.expr]:
        """The expressions for the models that are trained or halved."""
        given = (call.args[0] for call in self.calls(*HALVERS, MASTER_COPY) if call.args)
        return [*given, *(model for call in self.calls(WRAPPER) for model in models_behind(program, call))]


def is_manual(use: Use) -> bool:
    return use.member in _PARTS


def inner_of(wrapper: ast.Call) -> ast.expr | None:
    """The optimizer that an `FP16_Optimizer` is given."""
    return argument(wrapper, 0, "init_optimizer")


def models_behind(program: Program, wrapper: ast.Call) -> list[ast.expr]:
    """`model` in each `model.parameters()` or `model.weight` that feeds the wrapped optimizer."""

    def owner(node: ast.AST) -> ast.expr | None:
        if isinstance(node, ast.Attribute) and may_be_layer(program, node.value):
            return node.value
        return receiver(node, "parameters", "named_parameters")

    inner = inner_of(wrapper)
    made = [o for o in program.values.objects(inner) if isinstance(o, ast.Call)] if inner else []
    given = (
        argument(call, 0, "params") or call if is_optimizer(program, call) else call
        for call in sorted(made, key=position)
    )
    return list(filter(None, map(owner, backward_slice(program, *given, opaque=owner))))


@remembered
def recipes(program: Program) -> list[Recipe]:
    """The project's uses of manual mixed precision, joined where they run in one program."""
    found: list[Recipe] = []
    for file in apex_files(program):
        if uses := list(filter(is_manual, uses_in(program, file))):
            recipe = Recipe(uses, {file}.union(*(_files_around(program, use) for use in uses)))
            for other in [other for other in found if _run_together(program, recipe, other)]:
                found.remove(other)
                recipe = Recipe([*other.uses, *recipe.uses], other.files | recipe.files)
            found.append(recipe)
    return found


def _files_around(program: Program, use: Use) -> set[SourceFile]:
    call = call_of(use.node)
    held = flow_from(program, call).found if call and use.member == WRAPPER else ()
    callers = (node for node in held if last_name(attribute_on(node)) in WRAPPER_METHODS)
    return set(map(file_of, (*calls_leading_to(program, use.node), *callers)))


def _run_together(program: Program, one: Recipe, other: Recipe) -> bool:
    return Imported(program, other.files).has_any(one.files) or Imported(program, one.files).has_any(
        other.files
    )
