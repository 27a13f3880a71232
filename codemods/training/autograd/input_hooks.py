"""Code that makes what goes into or comes out of a layer require grad, without showing in any `forward`."""

import ast
from collections.abc import Iterator

from codemods.analysis.local.syntax import Function, argument, call_of, is_none, last_name, returned_values
from codemods.analysis.program import Program
from codemods.analysis.project.records import Origin
from codemods.analysis.unseen.unknown_code import is_unresolved
from codemods.source.file import file_of
from codemods.training.catalogue import names
from codemods.training.roles import objects_of

_REGISTERS = names(
    "register_forward_hook register_forward_pre_hook"
    " register_module_forward_hook register_module_forward_pre_hook"
)
_ENABLERS = names(
    "enable_input_require_grads prepare_model_for_kbit_training prepare_model_for_int8_training"
)
_RETURNS_NOTHING = names("append extend update print __setitem__ setattr")


def input_hooks(program: Program, at: ast.AST) -> Iterator[ast.AST]:
    """The calls, in any program that holds the node, that may install such a hook."""
    words = sorted(_REGISTERS | _ENABLERS)
    paths = program.index.in_same_program(program.snapshot.mentioning(*words), file_of(at).path)
    for file in program.index.read(paths, at).all("forward hooks"):
        for read in (
            r for word in words for r in (*file.attributes.get(word, ()), *file.names.get(word, ()))
        ):
            call = call_of(read)
            hook = argument(call, 0, "hook") if call and last_name(call) in _REGISTERS else None
            origins = objects_of(program.values, [hook])
            if not origins or not all(_only_watches(program, origin) for origin in origins):
                yield read


def _only_watches(program: Program, hook: Origin) -> bool:
    """Whether the hook sets no flag and returns nothing, which would replace an input or output."""
    if not isinstance(hook, Function | ast.Lambda):
        return False
    results = [hook.body] if isinstance(hook, ast.Lambda) else returned_values(hook)
    if not all(is_none(result) or last_name(result) in _RETURNS_NOTHING for result in results):
        return False

    def may_set_flag(node: ast.AST) -> bool:
        if isinstance(node, ast.Call) and is_unresolved(program, node):
            return True
        return isinstance(node, ast.Attribute) and node.attr.startswith("requires_grad")

    return not program.calls.runs(hook.body if isinstance(hook, ast.Lambda) else hook, may_set_flag)
