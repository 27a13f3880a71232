import json
import shutil
import subprocess
from pathlib import Path

import pytest

STORED = Path(__file__).parent / "baseline-1"
SHADOWS, FLOAT = "scheduler-shadows-optimizer", "removed-numpy-name"
OLD = "import numpy as np\n\n\ndef half(x):\n    return np.float(x) / len('ab')\n"
WITH = ("--baseline", "known.txt")


def git(*arguments):
    settings = ("-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    return subprocess.run(["git", *settings, *arguments], capture_output=True).returncode


def record(project, *arguments):
    result = project.run("check", "--write-baseline", "known.txt", *arguments)
    assert result.exit_code == 0, result.output
    return result


def report(project, *arguments):
    return json.loads(project.run("check", "--format", "json", *arguments).stdout)


def new(project, *arguments):
    return [(f["path"], f["line"]) for f in report(project, *(arguments or WITH))["findings"]]


def listed(project):
    lines = project.read("known.txt").splitlines()[1:]
    return sorted(line.split()[0] for line in lines if not line.startswith("#"))


def prune(project, *arguments):
    project.run("check", *WITH, "--prune-baseline", *arguments)
    return listed(project)


def test_only_new_findings_fail(project):
    project.write("old.py")
    project.write("broken.py", "def (:\n")
    assert record(project).stderr == "known.txt: 2 added, 0 pruned, 2 in all.\n"
    result = project.run("check", *WITH)
    assert (result.exit_code, result.output) == (
        0,
        "No new problems found. The baseline hides 2 known problems.\n",
    )
    project.write("new.py")
    result = project.run("check", *WITH)
    assert result.exit_code == 1
    assert "Found 1 new problem. `codemod apply --baseline known.txt` fixes 1, and 1 in the" in result.output
    for name in ("text", "json", "sarif", "github"):
        output = project.run("check", *WITH, "--format", name).output
        assert "new.py" in output and "old.py" not in output and "broken.py" not in output


@pytest.mark.parametrize(
    "text",
    [
        "# A title\n\n" + OLD,
        OLD.replace("\n", "\r\n"),
        "\ufeff" + OLD.replace("    ", "\t").replace("'", '"'),
        OLD.replace("np.float(x) / len('ab')", "(\n np.float(\n x,  # why\n )\n / len('a' u'b')\n)"),
        OLD.replace("def half(x):\n", "class Maths:\n  def divide(self, x):\n   if x:\n"),
    ],
)
def test_an_entry_survives_moving_and_reformatting(project, text):
    project.write("a.py", OLD)
    record(project)
    project.write("a.py", text)
    found = report(project, *WITH)
    assert (found["findings"], found["baselined"], found["prunable"]) == ([], 1, 0)


def test_a_second_fault_is_new_even_if_it_is_the_same(project):
    project.write("a.py", OLD)
    record(project)
    twin = OLD.replace("half", "twin")
    for text, line in ((OLD + OLD, 10), (twin + OLD, 5), (OLD + twin, 10), (OLD.replace("/", "*"), 5)):
        project.write("a.py", text)
        assert new(project) == [("a.py", line)]


def test_the_sites_of_a_fix_are_known_when_a_partial_run_withholds_it(project):
    project.load(Path(__file__).parents[2] / "golden/apex-amp/engine-module-clip/before")
    record(project)
    for name in ("engine.py", "main.py"):
        assert new(project, name) != []
        assert new(project, name, *WITH) == []


def test_pruning_drops_only_what_it_saw_fixed(project):
    for name in ("a/fixed.py", "a/deleted.py", "b/fixed.py", "b/deleted.py", "b/broken.py", "b/stays.py"):
        project.write(name)
    record(project)
    for folder in "ab":
        project.write(f"{folder}/fixed.py", project.repaired)
        (project.root / folder / "deleted.py").unlink()
    project.write("b/broken.py", project.faulty + "(")
    project.write("b/new.py")
    everything = listed(project)
    assert report(project, *WITH)["prunable"] == 4
    assert prune(project, "b/stays.py") == everything
    assert prune(project, "--select", FLOAT) == everything
    assert prune(project, "a", "--exclude", "fixed.py") == everything[1:]
    assert prune(project, "a") == everything[2:]
    assert prune(project) == ["b/broken.py", "b/stays.py"]
    assert new(project) == [("b/new.py", 5)]
    record(project, "b/new.py")
    assert listed(project) == ["b/broken.py", "b/new.py", "b/stays.py"]


def test_pruning_keeps_what_only_other_releases_or_a_broken_file_hide(project):
    project.write("requirements.txt", "numpy==1.18.0\n")
    project.write("a.py", OLD)
    record(project, "--upgrade", "--select", FLOAT)
    assert prune(project) == ["a.py"]
    project.write("a.py", OLD.replace("import numpy as np", "import mine as np\nimport helper"))
    project.write("helper.py", "(")
    assert prune(project) == ["a.py"]
    project.write("helper.py", "")
    assert prune(project) == []


def test_branches_that_add_and_prune_merge(project):
    for name in "abcde":
        project.write(f"{name}.py")
    record(project)
    assert git("init", "-qb", "main") == git("add", ".") == git("commit", "-m", "Start") == 0
    for branch, fixed, added in (("one", "ac", "f"), ("two", "bcd", "g")):
        git("checkout", "-b", branch, "main")
        for name in fixed:
            project.write(f"{name}.py", project.repaired)
        project.write(f"{added}.py")
        record(project)
        assert git("add", ".") == git("commit", "-m", branch) == 0
    assert git("merge", "--no-edit", "one") == 0
    assert listed(project) == ["e.py", "f.py", "g.py"]
    assert new(project) == []


def test_pruning_resolves_a_conflict(project):
    project.write("a.py")
    project.write("b.py")
    record(project)
    a, b = (line for line in project.read("known.txt").splitlines() if SHADOWS in line)
    conflict = f"<<<<<<< HEAD\n{a}\n||||||| base\n{a}\n=======\n{b}\n>>>>>>> other\n"
    project.write("known.txt", "codemod baseline, version 1\n" + conflict)
    result = project.run("check", *WITH)
    assert result.exit_code == 2
    assert result.stderr == "error: known.txt:2: has a merge conflict, which `--prune-baseline` resolves\n"
    assert prune(project) == ["a.py", "b.py"]


@pytest.mark.parametrize(
    ("content", "error"),
    [
        ("codemod baseline, version 2\n{}", "has format version 2, and this release reads 1; upgrade"),
        ("codemod baseline, version 1\na.py pass 3f\n", "known.txt:2: expected a file, a pass and a digest"),
        ("import torch\n", "is not a baseline"),
        (b"\x00\x01", "is not a baseline"),
    ],
)
def test_a_file_that_is_not_understood_is_refused_and_kept(project, content, error):
    project.write("a.py")
    before = project.write("known.txt", content).read_bytes()
    for arguments in (("check", *WITH), ("apply", *WITH), ("check", "--write-baseline", "known.txt")):
        result = project.run(*arguments)
        assert (result.exit_code, error in result.stderr) == (2, True)
    assert project.files() == {"a.py": project.faulty.encode(), "known.txt": before}


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (WITH, "there is no such baseline"),
        (("--prune-baseline",), "needs --baseline"),
        (("--no-baseline", *WITH), "no other option"),
        (("--write-baseline", "known.txt", "-"), "standard input"),
        (("--write-baseline", "missing/known.txt"), "was not written"),
    ],
)
def test_bad_usage(project, arguments, error):
    project.write("a.py")
    result = project.run("check", *arguments)
    assert (result.exit_code, error in result.stderr) == (2, True)


def test_a_failed_write_leaves_the_old_file(project, monkeypatch):
    project.write("a.py")
    record(project)
    project.write("b.py")
    before = project.files()

    def full(_descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    assert project.run("check", "--write-baseline", "known.txt").exit_code == 2
    assert project.files() == before


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_read_and_keeps_its_line_ends(project, encoding):
    project.write("src/a.py")
    project.write("src/b.py")
    record(project)
    text = project.read("known.txt").replace("src/", "src\\") + "# Ask Kim first\n"
    project.write("known.txt", text.replace("\n", "\r\n").encode(encoding))
    assert new(project) == []
    project.write("src/b.py", "")
    assert prune(project) == ["src\\a.py"]
    assert project.read("known.txt").endswith("\r\n# Ask Kim first\r\n")


def test_the_key_holds_in_any_folder_and_for_any_name(project, monkeypatch):
    project.write("pyproject.toml", '[tool.codemods]\nbaseline = "ci/known.txt"\n')
    for name in ("ci/a.py", "src/#1 100%20.py", "src/训练 é.py"):
        project.write(name)
    project.write("src/setup.py", "")
    monkeypatch.chdir("ci")
    record(project, "..")
    assert new(project, "..") == new(project, ".") == []
    assert new(project, "../src", *WITH) == []
    assert len(new(project, "..", "--no-baseline")) == 3


def test_apply_fixes_known_findings_and_does_not_fail_on_those_it_leaves(project):
    project.write("a.py", "from apex import amp\n" + project.faulty + "amp.wrap_optimizer(x)\n")
    record(project)
    result = project.run("apply", *WITH)
    assert result.exit_code == 0
    assert "Fixed 1 problem in 1 file. The baseline hides 1 known problem." in result.output
    assert project.run("apply").exit_code == 1


def test_a_baseline_of_version_1_is_still_read(project):
    """Never write this file again: teams have committed its like."""
    shutil.copytree(STORED, project.root, dirs_exist_ok=True)
    for path in project.root.rglob("*.in"):
        path.rename(path.with_suffix(""))
    found = report(project, *WITH, "--upgrade", "--select", f"{SHADOWS},{FLOAT},apex-still-required")
    assert (found["findings"], found["skipped"], found["prunable"]) == ([], [], 0)
    assert found["baselined"] == 4
