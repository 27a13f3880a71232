import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from codemods import __version__

REPOSITORY = Path(__file__).parents[2]
SHADOW = "scheduler-shadows-optimizer"
TWO_FILES = REPOSITORY / "golden/apex-amp/engine-module-clip/before"


def test_version(project):
    assert project.run("--version").stdout == f"codemod {__version__}\n"


def test_exit_status(project):
    project.write("train.py")
    assert project.run("check").exit_code == 1
    assert project.run("check", "--exit-zero").exit_code == 0
    assert project.run("apply", "--dry-run").exit_code == 1
    assert project.read("train.py") == project.faulty
    assert project.run("apply").exit_code == 0
    assert project.read("train.py") == project.repaired
    assert project.run("check").exit_code == 0
    assert project.run("check", "missing.py").exit_code == 2


def test_text_shows_the_line_the_cause_and_the_fix(project):
    project.write("train.py")
    header, line, carets, fix, _, _, tally, summary = project.run("check").stdout.splitlines()
    assert header.startswith(f"train.py:5:1: {SHADOW} `optimizer` becomes a StepLR")
    assert line == "  5 | optimizer = torch.optim.lr_scheduler.StepLR(optimizer, 2)"
    assert carets == "    | ^^^^^^^^^"
    assert fix == "  fix: Name the scheduler `scheduler` and step it once per epoch"
    assert tally == f"    1  {SHADOW}"
    assert summary == "Found 1 problem. `codemod apply` fixes 1."


def test_source_text_cannot_steer_the_terminal(project):
    project.write("train.py", project.faulty.replace(", 2)\nfor", ", 2)  # \x1b]0;title\x07\nfor"))
    assert "# \\x1b]0;title\\x07" in project.run("check").stdout


def test_colour_only_on_a_terminal(project):
    project.write("train.py")
    command = [sys.executable, "-m", "codemods", "check"]
    environment = {key: value for key, value in os.environ.items() if key != "NO_COLOR"}
    assert b"\x1b[" not in subprocess.run(command, capture_output=True, env=environment).stdout
    reader, terminal = os.openpty()
    subprocess.run(command, stdout=terminal, env=environment)
    assert b"\x1b[" in os.read(reader, 4096)


def test_json_counts_columns_in_code_points(project):
    project.write(
        "src/train.py",
        project.faulty.replace("optimizer = torch.optim.lr_", "'é😀'; optimizer = torch.optim.lr_"),
    )
    report = json.loads(project.run("check", "--format", "json").stdout)
    finding = report["findings"][0]
    assert (report["version"], report["skipped"]) == (1, [])
    assert (finding["pass"], finding["path"], finding["cell"]) == (SHADOW, "src/train.py", None)
    assert [finding[key] for key in ("line", "column", "end_line", "end_column")] == [5, 7, 5, 16]
    assert (finding["fix"]["grade"], finding["fix"]["notes"]) == ("certain", [])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"def broken(:\n", "syntax error on line 1"),
        (b"import torch.optim\nname = `SGD`\n", "syntax error on line 2"),
        (b"x = 1\ny = '\xe9'\n", "line 2 is not valid utf-8"),
        ("x = 1".encode("utf-16"), "NUL bytes"),
        (b"# coding: klingon\n", "unknown encoding: klingon"),
    ],
)
def test_a_bad_file_is_named_and_the_rest_is_repaired(project, content, cause):
    bad = project.write("bad.py", content)
    project.write("train.py")
    result = project.run("apply")
    assert result.exit_code == 1
    assert any(line.startswith("bad.py: skipped:") and cause in line for line in result.stdout.splitlines())
    assert (bad.read_bytes(), project.read("train.py")) == (content, project.repaired)


@pytest.mark.parametrize(("option", "status"), [("--select", 1), ("--ignore", 0)])
def test_select_and_ignore(project, option, status):
    project.write("train.py")
    assert project.run("check", option, f"apex-amp,{SHADOW}").exit_code == status


def test_an_unknown_pass_gets_a_suggestion(project):
    result = project.run("check", "--select", "apex")
    assert result.exit_code == 2
    assert "did you mean 'apex-amp'" in result.stderr


@pytest.mark.parametrize(
    ("comment", "is_suppressed"),
    [
        (f"# codemod: ignore[{SHADOW}]", True),
        (f"# noqa  # codemod: ignore[apex-amp, {SHADOW}]", True),
        ("# codemod: ignore", True),
        ("# codemod: skip-file", True),
        ("# codemod: ignore[apex-amp]", False),
        ("; '# codemod: skip-file'", False),
    ],
)
def test_suppression(project, comment, is_suppressed):
    source = project.faulty.replace(", 2)\nfor", f", 2)  {comment}\nfor")
    project.write("train.py", source)
    assert project.run("apply").exit_code == 0
    assert (project.read("train.py") == source) == is_suppressed


@pytest.mark.parametrize("arguments", [["main.py"], ["engine.py"], ["--exclude", "engine.py"]])
def test_a_fix_that_needs_another_file_changes_nothing(project, arguments):
    project.load(TWO_FILES)
    result = project.run("apply", *arguments)
    assert result.exit_code == 1
    assert "outside the given paths" in result.stdout
    assert project.files() == project.files(TWO_FILES)


def test_a_fix_does_not_reach_into_a_skipped_file(project):
    project.load(TWO_FILES)
    project.write("engine.py", "# codemod: skip-file\n" + project.read("engine.py"))
    before = project.files()
    assert project.run("apply").exit_code == 1
    assert project.files() == before


@pytest.mark.parametrize("tool", [["git", "apply"], ["patch", "-p1", "--binary"]], ids=["git", "patch"])
def test_the_patch_gives_the_same_bytes_from_a_subdirectory(project, monkeypatch, tool):
    subprocess.run(["git", "init", "-q"], check=True)
    project.write("sub/my train.py", project.faulty.rstrip())
    project.write("sub/deep/ünï.py", "\ufeff" + project.faulty.replace("\n", "\r\n"))
    project.write("sub/latin.py", ("# coding: latin-1\n# é\n" + project.faulty).encode("latin-1"))
    before = project.files()
    monkeypatch.chdir("sub")
    subprocess.run(tool, input=project.run("apply", "--dry-run").stdout_bytes, check=True)
    patched = project.files()
    for name, data in before.items():
        assert patched[name] != data
        project.write(name, data)
    project.run("apply")
    assert project.files() == patched


def test_the_readme_shows_the_real_diff(project):
    project.load(REPOSITORY / "examples/classifier")
    shown = (REPOSITORY / "README.md").read_text(encoding="utf-8").split("```diff\n")[1].split("```")[0]
    patch = project.run("apply", "--dry-run").stdout

    def changes(diff):
        return [
            line
            for line in diff.splitlines()
            if line.startswith(("+", "-")) and line[:3] not in ("+++", "---")
        ]

    assert changes(shown) == changes(patch) != []


def test_any_number_of_jobs_gives_the_same_output(project):
    project.write("train.py")
    for number in range(40):
        project.write(f"table_{number}.py", f"text = '{'x' * 30_000}'\n" + "def (\n" * (number % 7 == 0))
    one, two = (project.command("check", "--jobs", jobs) for jobs in "12")
    assert one.stdout.count("skipped: syntax error") == 6
    assert (one.returncode, one.stdout, one.stderr) == (two.returncode, two.stdout, two.stderr)


@pytest.mark.parametrize("name", ["a b.py", "训练 🙂.py", "-x.py", 'it\'s "so".py', "a\nb.py", "[x]*.py"])
def test_odd_file_names(project, name):
    project.write(name)
    patch = project.command("apply", "--dry-run").stdout
    subprocess.run(["git", "apply"], input=patch, text=True, check=True)
    assert project.read(name) == project.repaired
    project.write(name)
    assert project.command("apply", "--", name).returncode == 0
    assert project.read(name) == project.repaired
    project.command("undo")
    assert project.read(name) == project.faulty


def test_the_next_command_takes_the_same_files_and_passes(project):
    project.write("my train.py")
    project.write("other.py")
    summary = project.run("check", "my train.py", "--select", SHADOW).stdout.splitlines()[-1]
    name = '"my train.py"' if os.name == "nt" else "'my train.py'"
    assert summary == f"Found 1 problem. `codemod apply {name} --select {SHADOW}` fixes 1."
    assert (
        "With the same arguments, `codemod apply` fixes 1." in project.run("check", *["other.py"] * 20).stdout
    )


def test_finding_no_files_is_not_silent(project):
    project.write("train.py")
    result = project.run("check", "--exclude", "*.py")
    assert result.exit_code == 0
    assert "warning: found no Python files" in result.stderr
