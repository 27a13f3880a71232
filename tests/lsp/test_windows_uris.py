"""The ways in which editors spell a file on Windows."""

import os
import shutil
import tempfile
from pathlib import Path
from urllib.parse import quote

import pytest

pytestmark = [pytest.mark.asyncio, pytest.mark.skipif(os.name != "nt", reason="needs drive letters")]
CASE = Path(__file__).parents[2] / "golden/apex-amp/engine-module-clip"


def spellings(path):
    drive, rest = path.drive[0], path.as_posix()[2:]
    return [
        f"file:///{drive.upper()}:{quote(rest)}",
        f"file:///{drive.lower()}%3A{quote(rest)}",
        f"file:///{drive.upper()}%3a{quote(rest.upper())}",
        f"file://{drive}:{quote(rest)}",
        f"file://localhost/{drive}:{quote(rest)}",
        f"file:///{path}",
        f"file:///{quote(str(path))}",
    ]


@pytest.fixture(params=["C:/", "D:/"], ids=["same-drive", "other-drive"])
def folder(request):
    with tempfile.TemporaryDirectory(prefix="my é", dir=request.param) as name:
        yield Path(shutil.copytree(CASE / "before", name, dirs_exist_ok=True))


async def test_a_fix_reaches_the_open_file_as_it_was_spelt_and_a_closed_one(editor, project, folder):
    after = sorted(project.files(CASE / "after")[name].decode() for name in ("engine.py", "main.py"))
    for uri in spellings(folder / "main.py"):
        editor.open(uri, (folder / "main.py").read_bytes().decode())
        action, *_ = await editor.actions(uri, 22, "quickfix")
        assert {c.text_document.uri for c in action.edit.document_changes} == {
            uri,
            (folder / "engine.py").as_uri(),
        }
        assert sorted(editor.result(action).values()) == after
        editor.close(uri)


async def test_an_exclusion_with_backslashes(editor, project):
    project.write("pyproject.toml", "[tool.codemods]\nexclude = ['src\\old']\n")
    for name, codes in (("src/old/train.py", []), ("src/train.py", ["scheduler-shadows-optimizer"])):
        uri = spellings(project.write(name))[1]
        editor.open(uri, project.faulty)
        await editor.shows(uri, *codes)
