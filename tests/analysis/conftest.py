import ast

import pytest

from codemods.analysis.program import Program
from codemods.settings import Settings
from codemods.source.snapshot import Snapshot
from codemods.training.libraries import TORCH_MODELS


class Sample:
    """An analysed `main.py` with any further modules. `print(...)` marks the expression under test."""

    def __init__(self, root, source, modules):
        contents = {root / f"{name}.py": text.encode() for name, text in {"main": source, **modules}.items()}
        self.program = Program(Snapshot(root, contents), Settings(frozenset()), TORCH_MODELS)
        self.file = self.program.snapshot.file(root / "main.py")

    def call(self, name):
        """The first call of this name."""
        return next(call for call in self.file.nodes(ast.Call) if ast.unparse(call.func) == name)

    @property
    def printed(self):
        return self.call("print").args[0]


@pytest.fixture
def analyse(tmp_path):
    return lambda source, **modules: Sample(tmp_path, source, modules)
