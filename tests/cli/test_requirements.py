"""A fix may edit a requirements file, as it does a Python file."""

import json

import pytest

from codemods.cli.activity import Activity
from codemods.cli.options import open_session
from codemods.fixes.requirements import requirements_on

SCRIPT = "from apex.parallel import convert_syncbn_model\n\nmodel = convert_syncbn_model(model)\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_entry_goes_with_the_last_import_and_all_other_bytes_stay(project, encoding):
    before = "apex==0.1 \\\r\n  --hash=sha256:00\r\n# café\r\nnumpy".encode(encoding)
    project.write("train.py", SCRIPT)
    path = project.write("requirements.txt", before)

    assert b"--- a/requirements.txt" in project.run("apply", "--review", "--dry-run").stdout_bytes
    project.run("apply", "--review")
    assert path.read_bytes() == "# café\r\nnumpy".encode(encoding)
    project.run("undo")
    assert path.read_bytes() == before

    project.run("apply")
    (result,) = json.loads(project.run("check", "--format", "sarif").stdout)["runs"][0]["results"]
    assert result["ruleId"] == "apex-still-required"


@pytest.mark.parametrize(
    ("entry", "arguments"),
    [("apex  # codemod: ignore", []), ("apex", ["train.py"]), ("apex", ["--exclude", "*.txt"])],
)
def test_an_entry_that_is_suppressed_or_not_selected_stays(project, entry, arguments):
    project.write("train.py", "import torch\n")
    project.write("requirements.txt", entry)
    assert project.run("apply", "--review", *arguments).exit_code == 0
    assert project.read("requirements.txt") == entry


def test_an_entry_can_be_replaced(project):
    project.write("environment.yml", "dependencies:\n  - 'pytorch=1.4'  # old\n")
    (entry,) = requirements_on(open_session([], {}, Activity()).original, "pytorch")
    assert entry.replaced("pytorch>=1.6").text == "dependencies:\n  - 'pytorch>=1.6'  # old\n"
