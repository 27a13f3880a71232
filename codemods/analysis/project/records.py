"""The records that the analyses of values, classes and calls exchange."""

from __future__ import annotations

import ast
from typing import NamedTuple

from codemods.analysis.local.definitions import Path, Selector
from codemods.analysis.local.scopes import default_of, parameters
from codemods.analysis.local.syntax import Function, argument, has_unpacking
from codemods.analysis.project.modules import External, ProjectModule
from codemods.source.file import parent


class Part(NamedTuple):
    """An attribute or item of something that cannot be seen into."""

    whole: Origin
    key: Selector


Origin = ast.AST | External | ProjectModule | Part
"""A node is where the value is made: a call, a literal, a definition, or a parameter filled from outside."""

Forwarded = ast.expr | list[ast.expr] | None
"""The argument that a call returns, or the arguments that it returns as a tuple."""


class Item(NamedTuple):
    """The value at `path` inside `source`. If the source is the container itself, it is unknown."""

    source: ast.AST
    path: Path = ()


class Link(NamedTuple):
    """An edge of the call graph: a call, and one function of the project that it may run."""

    call: ast.Call
    function: Function
    bound: bool
    """The first parameter is filled without an argument."""
    constructs: bool = False
    preset: ast.Call | None = None
    """The `functools.partial` call that supplies the first arguments."""

    @property
    def unpacks(self) -> bool:
        """Whether the call, or its `partial`, has a `*` or `**` argument."""
        return any(map(has_unpacking, filter(None, (self.call, self.preset))))

    def argument_for(self, parameter: ast.arg) -> ast.expr | None:
        """The argument that the call writes out for the parameter, if any."""
        positional = parameters(self.function)[self.bound :]
        index = positional.index(parameter) if parameter in positional else None
        if self.preset is None:
            return argument(self.call, index, parameter.arg)
        both = ast.Call(
            self.call.func,
            [*self.preset.args[1:], *self.call.args],
            [*self.call.keywords, *self.preset.keywords],
        )
        return argument(both, index, parameter.arg)

    def value_for(self, parameter: ast.arg) -> ast.expr | None:
        """The argument, or else the default unless `*` or `**` may fill the parameter."""
        return self.argument_for(parameter) or (None if self.unpacks else default_of(parameter))

    def parameter_for(self, given: ast.AST) -> ast.arg | None:
        """The named parameter that takes this argument, if any."""
        named = (*parameters(self.function)[self.bound :], *self.function.args.kwonlyargs)
        if isinstance(keyword := parent(given), ast.keyword):
            named = tuple(parameter for parameter in named if parameter.arg == keyword.arg)
        return next((parameter for parameter in named if self.argument_for(parameter) is given), None)
