import ast
from pathlib import Path

import pytest

from codemods.source.imports import Import, imports_in

PACKAGE = Path(__file__).parents[2] / "codemods"


def parsed_imports(data):
    for node in ast.walk(ast.parse(data)):
        if isinstance(node, ast.Import):
            yield from (Import(alias.name, 0, None, alias.asname) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (Import(node.module or "", node.level, a.name, a.asname) for a in node.names)


@pytest.mark.parametrize(
    "code",
    [
        "import a.b as c, d",
        "from . import a",
        "from..a.b import*",
        "from .import a",
        "from a import (b as c,  # d (or e)\n    f,\n)",
        "from a \\\n  import b, \\\r\n  c",
        "x = 1; import a; from b import c  # d",
        "try: from a import b\rexcept E: import c\r",
        "import a; from b import (c,\n  d); import e",
        "from importlib import import_module as important",
        "from größe import maß as ü",
        "raise E from e; import a",
        "# import order matters (see\n# the notes)\nimport a\nf()",
        "x = 1  # import it (later\nimport a\nf()",
    ],
)
def test_bytes_give_the_imports_that_the_parser_gives(code):
    assert set(imports_in(code.encode())) == set(parsed_imports(code.encode()))


def test_no_import_of_this_package_is_missed():
    for path in PACKAGE.rglob("*.py"):
        assert set(imports_in(path.read_bytes())) >= set(parsed_imports(path.read_bytes())), path


@pytest.mark.parametrize(
    "prose",
    [
        '"""What to import\nfirst."""',
        '"""Quick to import (lazily"""',
        '"""We import it (lazily"""',
        "# see C:\\data\\",
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_prose_hides_no_import(prose, newline):
    text = f"{prose}\nfrom a import b\nimport c\nfrom d import (e,\n  f)\ng()\n"
    code = text.replace("\n", newline).encode()
    assert set(parsed_imports(code)) <= set(imports_in(code))
