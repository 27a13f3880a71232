"""Drive letters, backslashes, letter case and wildcards."""

import json
import shutil
import tempfile
from pathlib import Path

import pytest

NAMES = ["src/a_old.py", "src/b_old.py", "src/train.py"]


def found(result):
    return [finding["path"] for finding in json.loads(result.stdout)["findings"]]


@pytest.fixture
def sources(project):
    project.write("pyproject.toml", "")
    for name in NAMES:
        project.write(name)


@pytest.fixture
def elsewhere(project):
    """A project on another drive than the working folder."""
    folder = Path(tempfile.mkdtemp(dir="D:/"))
    (folder / "train.py").write_bytes(project.faulty.encode())
    yield folder
    shutil.rmtree(folder)


@pytest.mark.parametrize("spell", [str, str.lower, str.upper, lambda path: path.replace("\\", "/")])
def test_any_spelling_of_a_path_gives_the_same_name(project, sources, spell):
    path = spell(str(project.root / "src/train.py"))
    assert found(project.run("check", "--format", "json", path)) == ["src/train.py"]
    assert project.run("apply", "--dry-run", path).stdout.startswith(
        "--- a/src/train.py\n+++ b/src/train.py\n"
    )
    [run] = json.loads(project.run("check", "--format", "sarif", path).stdout)["runs"]
    assert run["originalUriBaseIds"] == {"%SRCROOT%": {"uri": f"{project.root.as_uri()}/"}}
    assert run["results"][0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "src/train.py"


@pytest.mark.parametrize(
    ("pattern", "left"),
    [(r"src\*_old.py", NAMES[2:]), (r".\src\*_old.py", NAMES[2:]), ("*_OLD.py", NAMES[2:]), (".\\src\\", [])],
)
def test_exclusions(project, sources, pattern, left):
    assert found(project.run("check", "--format", "json", "--exclude", pattern)) == left
    project.write("pyproject.toml", f"[tool.codemods]\nexclude = ['{pattern}']\n")
    assert found(project.run("check", "--format", "json")) == left


def test_wildcards_are_expanded_in_paths_and_not_in_exclusions(project, sources):
    assert project.command("apply", "--exclude", r"src\*_old.py").returncode == 0
    assert [project.read(name) for name in NAMES] == [project.faulty, project.faulty, project.repaired]
    assert found(project.run("check", "--format", "json", r"src\b*.py")) == ["src/b_old.py"]


def test_the_next_command_suits_every_shell(project, sources):
    project.write("my src/train.py")
    summary = project.run("check", r"my src\train.py", r"src\train.py").stdout.splitlines()[-1]
    assert '`codemod apply "my src/train.py" src/train.py`' in summary


def test_a_project_on_another_drive(project, elsewhere):
    script, spelt = elsewhere / "train.py", str(elsewhere).lower()
    assert found(project.run("check", "--format", "json", spelt)) == [script.as_posix()]
    [run] = json.loads(project.run("check", "--format", "sarif", spelt).stdout)["runs"]
    assert run["originalUriBaseIds"] == {"%SRCROOT%": {"uri": f"file:///D:/{elsewhere.name}/"}}
    assert "run from a folder that holds all the files" in project.run("apply", "--dry-run", spelt).stderr
    assert f"`codemod undo {elsewhere.as_posix()}`" in project.run("apply", spelt).stdout
    assert script.read_bytes().decode() == project.repaired
    assert project.run("undo", spelt).exit_code == 0
    assert script.read_bytes().decode() == project.faulty


def test_paths_on_two_drives_are_refused(project, elsewhere):
    result = project.run("apply", ".", str(elsewhere))
    assert result.exit_code == 2
    assert "the paths are on different drives" in result.stderr


@pytest.mark.parametrize("command", [["verify"], ["apply", "--verify"]])
def test_verification_is_refused(project, sources, command):
    result = project.run(*command, r"src\train.py")
    assert (result.exit_code, project.read("src/train.py")) == (2, project.faulty)
    assert result.stderr == "error: verification needs Linux or macOS; on Windows, use WSL\n"
