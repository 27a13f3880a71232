import json

import pytest

from codemods.engine import readability

SHADOWS = "scheduler-shadows-optimizer"


def warnings(project, *arguments):
    found = json.loads(project.run("check", "--format", "json", *arguments).stdout)["warnings"]
    return [f"{warning['line']} {warning['kind']}: {warning['message']}" for warning in found]


def commented(text, comment):
    return text.replace("(optimizer, 2)", f"(\n    optimizer, 2  # codemod: {comment}\n)")


@pytest.mark.parametrize(
    ("comment", "message"),
    [
        ("ignore[scheduler-shadow-optimizer]", f"did you mean '{SHADOWS}'?"),
        ("ignor[apex-amp]", "unknown directive 'ignor'; did you mean 'ignore'?"),
        ("skip_file", "did you mean 'skip-file'?"),
        ("noqa", "write `ignore[pass-name]` or `skip-file`"),
        ("ignore[]", "the brackets name no pass, so this suppresses nothing"),
    ],
)
def test_a_misspelling_is_reported_by_every_format_and_by_apply(project, comment, message):
    project.write("a.py", commented(project.faulty, comment))
    [warning] = warnings(project)
    assert warning.startswith("6 unknown-suppression: ") and warning.endswith(message)
    assert (
        "::warning title=codemod (unknown-suppression)" in project.run("check", "--format", "github").stdout
    )
    assert "unknown-suppression: " in project.run("check", "--format", "sarif").stdout
    assert "a.py:6:19: unknown-suppression: " in project.run("apply").stdout


@pytest.mark.parametrize(
    "comment", [f"ignore[{SHADOWS}]", "ignore", "ignore[bowler:mine]", "written by hand"]
)
def test_a_comment_that_works_or_is_prose_is_left_in_peace(project, comment):
    project.write("a.py", commented(project.faulty, comment) + "text = '# codemod: ignore[nothing]'\n")
    assert warnings(project) == []


def test_an_unused_comment_is_reported_and_does_not_fail_the_run(project):
    project.write("a.py", commented(project.faulty, f"ignore[{SHADOWS}, apex-amp]") + "# codemod: ignore\n")
    assert warnings(project) == [
        "6 unused-suppression: apex-amp finds nothing in this statement",
        "13 unused-suppression: no pass finds anything here; a comment does not cover the next statement",
    ]
    result = project.run("check")
    assert result.exit_code == 0
    assert result.stdout.endswith("No problems found. 2 warnings about suppressions.\n")


def test_unused_is_not_claimed_without_looking(project):
    text = "import helper  # codemod: ignore[apex-amp]\nx = 1  # codemod: ignore\n"
    project.write("a.py", text)
    project.write("b.py", text + "# codemod: skip-file\n")
    project.write("helper.py", "")
    assert len(warnings(project)) == 2
    assert len(warnings(project, "--select", "apex-amp")) == 1
    assert warnings(project, "--ignore", "apex-amp") == warnings(project, "helper.py") == []
    project.write("helper.py", "(")
    assert warnings(project) == []


@pytest.mark.parametrize(
    ("pin", "line"),
    [
        ("numpy==1.18.0", "np.float(1)  # codemod: ignore[removed-numpy-name]"),
        ("torch>=1.6", "torch.cuda.amp.GradScaler()  # codemod: ignore[deprecated-amp-spelling]"),
        ("torch>=2", "torch.nn.functional.grid_sample(x, y)  # codemod: ignore[changed-align-corners]"),
        ("torch>=2", "torch.cuda.amp.GradScaler()  # codemod: ignore"),
    ],
)
def test_a_comment_that_other_releases_need_is_not_unused(project, pin, line):
    project.write("requirements.txt", pin)
    project.write("a.py", f"import numpy as np, torch\n{line}\n")
    assert warnings(project) == []
    project.write("a.py", f"import numpy as np, torch\nprint(){line[line.index('  #') :]}\n")
    assert len(warnings(project)) == 1


def test_a_large_project_counts_the_unparsed_files_and_parses_the_named(project, monkeypatch):
    monkeypatch.setattr(readability, "_PARSE_ALL_UP_TO_BYTES", 10)
    project.write("train.py", project.repaired)
    project.write("one.py", "def (:\n")
    project.write("two.py", "def (:\n")
    result = project.run("check")
    assert result.exit_code == 0
    assert "Did not parse 2 files that no pass needed; name one to check its syntax." in result.stdout
    found = json.loads(project.run("check", ".", "one.py", "--format", "json").stdout)
    assert ([file["path"] for file in found["skipped"]], found["unparsed"]) == (["one.py"], 1)
    assert project.run("check", "one.py", "two.py").exit_code == 1
