"""Gives a function one more parameter, and its calls the argument."""

from dataclasses import dataclass

from codemods.operations import AddParameter, EditArguments
from codemods.queries import Function, Link, parameters


@dataclass(frozen=True)
class NewParameter:
    """A last parameter for the function. An optional one defaults to None."""

    function: Function
    name: str
    is_optional: bool

    @property
    def _follows_a_star(self) -> bool:
        return bool(self.function.args.vararg or self.function.args.kwonlyargs)

    @property
    def _needs_a_star(self) -> bool:
        """Whether it must be keyword-only, as a required parameter cannot follow one with a default."""
        return bool(self.function.args.defaults) and not self.is_optional and not self._follows_a_star

    def declaration(self) -> AddParameter:
        code = f"{self.name}=None" if self.is_optional else self.name
        return AddParameter(self.function, f"*, {code}" if self._needs_a_star else code)

    def argument(self, link: Link, value: str) -> EditArguments:
        """Passes the value at one call: by position where that is unambiguous, else by keyword."""
        is_next = len(link.call.args) + link.bound == len(parameters(self.function)) and not link.unpacks
        by_keyword = self._follows_a_star or self._needs_a_star or link.call.keywords or link.preset
        return EditArguments(
            link.call, add=(value if is_next and not by_keyword else f"{self.name}={value}",)
        )
