"""The GitHub Action's own script, run as the runner runs it, and the job summary."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from codemods.report import job_summary

ACTION = yaml.safe_load((Path(__file__).parents[2] / "action.yml").read_text())
STEPS = {step["id"]: step for step in ACTION["runs"]["steps"]}


@pytest.fixture
def summary(project, tmp_path, monkeypatch):
    (project.root / ".git").mkdir()
    path = tmp_path / "summary.md"
    runner = {"SERVER_URL": "https://example.com", "REPOSITORY": "a/b", "SHA": "c0ffee"}
    for name, value in {**runner, "WORKSPACE": project.root, "STEP_SUMMARY": path}.items():
        monkeypatch.setenv(f"GITHUB_{name}", str(value))
    return path


def run_check(**inputs):
    inputs = {name: given["default"] for name, given in ACTION["inputs"].items()} | inputs
    context = {f"inputs.{name}": value for name, value in inputs.items()}
    context["steps.install.outputs.python-path"] = sys.executable

    def filled(text):
        return re.sub(r"\$\{\{ (\S+) }}", lambda found: context[found[1]], text)

    step = STEPS["check"]
    return subprocess.run(
        ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
        env=os.environ | {name: filled(value) for name, value in step["env"].items()},
        cwd=filled(step["working-directory"]),
        capture_output=True,
        text=True,
    )


def test_no_expression_is_pasted_into_a_script():
    assert [name for name, step in STEPS.items() if "${{" in step.get("run", "")] == []


def test_the_action_annotates_and_lists_every_finding(project, summary):
    for number in range(12):
        project.write(f"src/my $HOME/{number}.py")
    project.write("src/other.py")
    project.write("src/shlex.py", "raise SystemExit('the project was imported')\n")
    done = run_check(**{"args": '"my $HOME"\n--jobs 1', "working-directory": "src"})
    assert (done.returncode, done.stdout.count("::error "), done.stderr) == (1, 12, "")
    text = summary.read_text()
    assert "Found 12 problems." in text and text.count("<tr><td>") == 12
    assert 'href="https://example.com/a/b/blob/c0ffee/src/my%20%24HOME/11.py#L5"' in text
    assert run_check(args="src/shlex.py").returncode == 0
    assert summary.read_text().startswith(text) and "No problems found." in summary.read_text()


def test_a_users_text_stays_text(project, summary):
    project.write("a`b_&amp;.py", "x = 1  # codemod: ignore[<img>,@team,:tada:]\n")
    project.run("check", "--format", "github")
    table = summary.read_text().partition("<table>")[2].partition("</table>")[0]
    assert "<code>a`b_&amp;amp;.py:1</code>" in table
    assert "&lt;img&gt;" in table and "\n\n" not in table
    assert not re.search("@team|:tada:", re.sub("<code>.*?</code>", "", table))


def test_the_summary_stays_within_the_limit(project, summary):
    for number in range(5):
        project.write(f"{number}.py")
    summary.write_bytes(b"x" * (job_summary._MOST_BYTES - 1200))
    project.run("check", "--format", "github")
    text = summary.read_text()
    left = int(re.search(r"log has the (\d) rows that did not fit", text)[1])
    assert 0 < text.count("<tr><td>") == 5 - left
    assert summary.stat().st_size <= 1024 * 1024
