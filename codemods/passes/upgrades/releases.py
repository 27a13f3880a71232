"""Decides whether a library's change concerns some code, and how sure its repair is."""

import ast
from collections.abc import Callable
from dataclasses import dataclass, replace

from codemods.findings import Finding, Fix, Grade
from codemods.passes.upgrades.vendoring import ships_copy_of
from codemods.queries import Program, is_version_guarded

_ERRORS = ("ImportError", "ModuleNotFoundError", "AttributeError", "NameError", "TypeError")
_TITLES = {
    "lightning": "Lightning",
    "matplotlib": "Matplotlib",
    "numpy": "NumPy",
    "pillow": "Pillow",
    "python": "Python",
    "pyyaml": "PyYAML",
    "scipy": "SciPy",
}
_PACKAGES = {
    "lightning": ("pytorch_lightning", "lightning"),
    "pyyaml": ("yaml",),
    "pillow": ("PIL",),
    "scikit-learn": ("sklearn",),
}


@dataclass(frozen=True)
class Change:
    """A release that breaks old code."""

    library: str
    """A key of `codemods.targets.releases.NEWEST`."""
    release: str
    repair_since: str | None = None
    """The first release on which the repaired code runs; None if it runs wherever the old code did."""

    def __str__(self) -> str:
        return f"{_TITLES.get(self.library, self.library)} {self.release}"

    def concerns(self, program: Program, node: ast.AST, members: str = "", about: str = "") -> bool:
        """Whether the node may run with that release, and is not kept from it by a guard.

        `members` and `about` narrow what counts as a guard, as for `is_version_guarded`.
        """
        return self.may_be_met(program, node) and not is_version_guarded(
            program, node, *_ERRORS, members=members, about=about
        )

    def may_be_met(self, program: Program, node: ast.AST) -> bool:
        """As `concerns`, without the search for guards, which is slow and so best left to the last."""
        packages = _PACKAGES.get(self.library, [self.library])
        is_in_reach = program.target(self.library, node).may_reach(self.release)
        return is_in_reach and not any(ships_copy_of(program, name) for name in packages)

    def graded(self, program: Program, node: ast.AST, fix: Fix) -> Fix:
        """The fix, for review if the project may also run with a release that lacks what it writes."""
        if self.repair_since is None or program.target(self.library, node).has(self.repair_since):
            return fix
        note = f"This needs {replace(self, release=self.repair_since)} or later."
        return replace(fix, grade=Grade.REVIEW, notes=[*fix.notes, note])

    def finding(
        self, program: Program, name: str, node: ast.AST, message: str, plan: Callable[[], Fix]
    ) -> Finding:
        """As `Finding.planned`, with the fix graded by the target."""
        return Finding.planned(name, node, message, lambda: self.graded(program, node, plan()))
