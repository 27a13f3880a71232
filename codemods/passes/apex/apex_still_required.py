"""apex is among the requirements of a project that no longer imports it.

Symptom
    Installing the requirements fails, or fetches PyPI's `apex`, which is an unrelated package.

Cause
    NVIDIA's apex has to be built from source. The entry is dropped from requirements files, conda
    environments, `pyproject.toml` and `setup.py` at the top of the project. That is graded `review`,
    since another library may use apex where it is installed.

Example
    In `setup.py`:

    ```diff
     from setuptools import setup
     setup(
         install_requires=[
             "torch",
    -        "apex",
         ],
     )
    ```

Withheld
    Nothing is reported while any file imports apex or one of its compiled modules, or code or settings
    ask for it by name, as `amp_backend="apex"` does.

Reference
    https://github.com/NVIDIA/apex#installation
"""

import re
from collections.abc import Iterator

from codemods.api import Pass
from codemods.findings import Finding, Fix, Grade, Location
from codemods.fixes.requirements import Requirement, requirements_on
from codemods.passes.apex.advice import PACKAGES
from codemods.passes.apex.import_guards import EXTENSIONS
from codemods.queries import Program

_NAME = "apex-still-required"
_LOADED_BY_NAME = re.compile(
    rb"""(import_module|__import__|find_spec)\(\s*["']apex\b|["']apex\.\w+\.\w+["']"""
)
_BACKEND = re.compile(rb"""backend["']?\s*[=:]\s*["']apex["']""")
_IN_SETTINGS = re.compile(
    rb"""(?m)^[^#\n]*(\bapex\.(amp|parallel|optimizers|normalization)|backend["'=: ]+apex)"""
)


def _subjects(program: Program) -> list[Program]:
    return [program]


def _inspect(program: Program, _subject: Program) -> Iterator[Finding]:
    entries = requirements_on(program, *PACKAGES)
    if entries and program.snapshot.scripts and not _may_need_apex(program):
        yield from map(_finding, entries)


def _finding(entry: Requirement) -> Finding:
    fix = Fix("Drop the requirement", [entry.dropped()], Grade.REVIEW)
    return Finding(_NAME, Location.of(entry.node), "apex is required, but no code here imports it.", fix)


def _may_need_apex(program: Program) -> bool:
    snapshot = program.snapshot
    for path in snapshot.mentioning("apex", "amp_C", "syncbn", "_cuda"):
        patterns = (_LOADED_BY_NAME, _BACKEND, EXTENSIONS)
        if b"apex" in program.modules.imported_words_of(path) or any(
            snapshot.matches(path, pattern) for pattern in patterns
        ):
            return True
    return snapshot.surroundings.has_match(_IN_SETTINGS)


PASS = Pass(_NAME, _subjects, _inspect, errors=(r"No matching distribution found for (nvidia-)?apex",))
