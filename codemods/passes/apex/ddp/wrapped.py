"""The module that a DistributedDataParallel call wraps, and the parts that its classes give it."""

import ast
from collections.abc import Collection, Iterable

from codemods.passes.apex.layers import makers_in_large_packages, methods_in
from codemods.queries import (
    Imported,
    Origin,
    Program,
    SourceFile,
    class_of_self,
    file_of,
    in_path_order,
    last_name,
    parent,
)
from codemods.training.catalogue import names
from codemods.training.models.usage import is_layer

ADD_PARTS = names("add_module register_module register_parameter setattr")
"""They give a module a part with no assignment to `self`."""
_WITHOUT_WEIGHTS = ("Dropout", "Pool", "ReLU", "GELU", "Tanh", "Sigmoid", "Softmax", "Identity", "Upsample")


class WrappedModule:
    def __init__(self, program: Program, call: ast.Call, given: ast.expr) -> None:
        self.program = program
        self.call = call
        self.given = given
        self.instances = program.instances.objects(given)
        made = program.values.objects(given)
        self.classes = list(
            dict.fromkeys(cls for origin in made for cls in program.classes.instance_lineage(origin))
        )
        homes = {file_of(node) for node in (call, *made, *self.classes) if isinstance(node, ast.AST)}
        self._imported = Imported(program, homes)
        self.files = in_path_order(self._imported.followed)

    def files_mentioning(self, *words: str) -> Iterable[SourceFile]:
        """Its `files`, and if a very large package makes the module, those there that have a word."""
        is_cut_short = makers_in_large_packages(self.program, self.program.values.objects(self.given))
        return self._imported.mentioning(*words) if is_cut_short else self.files

    def files_with_code_of(self, classes: Collection[ast.ClassDef]) -> list[SourceFile]:
        """Its `files`, and those of a very large package that hold the classes or what their methods run."""
        program = self.program
        far = [cls for cls in classes if program.index.is_in_large_package(file_of(cls).path)]
        has_large = far or any(program.index.is_in_large_package(file.path) for file in self.files)
        methods = methods_in(classes) if has_large else ()
        run = (function for method in methods for function in program.calls.functions_run_by(method))
        return in_path_order([*self.files, *map(file_of, (*far, *run))])

    def may_be(self, node: ast.expr) -> bool:
        """Whether the expression may hold this module."""
        is_self = class_of_self(node) in self.classes
        return is_self or not self.instances.isdisjoint(self.program.instances.objects(node))

    def values_of(self, attribute: str) -> list[ast.expr]:
        """What its classes assign to `self.attribute`."""
        stores = (store for cls in self.classes for store in self.program.classes.stores(cls, attribute))
        return list(filter(None, map(stored_value, stores)))

    def calls_making(self, attribute: str) -> list[ast.Call]:
        """The calls that those values come from."""
        origins = origins_of_all(self.program, self.values_of(attribute))
        return [origin for origin in origins if isinstance(origin, ast.Call)]

    def has_weights(self, made: ast.expr | None) -> bool:
        """Whether the expression constructs a layer that may have parameters."""
        is_bare = any(word in last_name(made) for word in _WITHOUT_WEIGHTS)
        return made is not None and is_layer(self.program, made) and not is_bare


def stored_value(target: ast.AST) -> ast.expr | None:
    """The right side of the target's assignment. None if the target is one of several in a tuple."""
    return getattr(parent(target), "value", None)


def origins_of_all(program: Program, values: Iterable[ast.AST]) -> list[Origin]:
    return [origin for value in values for origin in program.values.origins(value)]
