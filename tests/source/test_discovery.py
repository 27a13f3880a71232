import os
import subprocess
from pathlib import Path
from random import Random

import pytest

from codemods.source.discovery import discover, find_root


def selected(*paths, exclude=()):
    given = [Path(path) for path in paths]
    found = discover(given, find_root(given), exclude)
    return sorted(path.relative_to(Path.cwd()).as_posix() for path in found.selected)


def test_gitignore_files_nest_and_negate(project):
    for name in ("a.py", "out/b.py", "src/gen_c.py", "src/gen_kept.py", "src/d.py", "d.py"):
        project.write(name)
    project.write(".gitignore", "out/\ngen_*.py\n")
    project.write("src/.gitignore", "!gen_kept.py\n/d.py\n")
    assert selected(".") == ["a.py", "d.py", "src/gen_kept.py"]


def test_rules_from_above_apply_in_a_subdirectory(project, monkeypatch):
    subprocess.run(["git", "init", "-q"], check=True)
    project.write(".gitignore", "src/old.py\n")
    project.write("src/old.py")
    project.write("src/new.py")
    monkeypatch.chdir("src")
    assert selected(".") == ["new.py"]


def test_a_path_that_is_named_is_taken(project):
    project.write(".gitignore", "*.py\n")
    project.write("a.py")
    project.write("script")
    assert selected("a.py", "script", exclude=["a.py"]) == ["a.py", "script"]


def test_commands_with_a_python_shebang_are_taken(project):
    for name in ("bin/train", "data/sample"):
        project.write(name, "#!/usr/bin/env python3\n")
    project.write("bin/launch", "#!/bin/sh\npython train\n")
    project.write("scripts/old", "#!/usr/bin/python2\n")
    assert selected(".") == ["bin/train"]


def test_environments_are_skipped_whatever_their_name(project):
    for name in (
        "py311/pyvenv.cfg",
        "py311/lib/a.py",
        "conda/conda-meta/history",
        "conda/lib/b.py",
        "env/gym.py",
    ):
        project.write(name)
    assert selected(".") == ["env/gym.py"]


def test_exclude(project):
    for name in ("a.py", "vendor/b.py", "src/vendor/c.py", "src/test_d.py"):
        project.write(name)
    assert selected(".", exclude=["vendor", "test_*.py"]) == ["a.py"]


def test_a_broken_link_is_named(project):
    (project.root / "loop.py").symlink_to("loop.py")
    assert "loop.py: skipped: cannot be read" in project.run("check").stdout


def test_an_allow_list_hides_no_folder(project):
    for name in ("train.py", "lib/net.py", "lib/deep/loss.py", "lib/demo.ipynb"):
        project.write(name)
    project.write(".gitignore", "*\n!*/\n!*.py\n")
    assert selected(".") == ["lib/deep/loss.py", "lib/net.py", "train.py"]


PIECES = ["*", "**", "*.py", "a", "b", "a.py", "b.py", "?", "[ab]", "[!a].py", "a*", ".c", "[[:alpha:]]"]


@pytest.mark.parametrize("seed", range(60))
def test_the_files_that_git_ignores_are_left_out(project, seed):
    random = Random(seed)
    folders = ["", *(f"{a}/" for a in ("a", "b", ".c")), *(f"{a}/{b}/" for a in "ab" for b in "ab")]
    names = [f"{folder}{stem}.py" for folder in folders for stem in "ab"]
    for name in names:
        project.write(name, "")
    for folder in ["", *random.sample(folders[1:], 2)]:
        globs = ("/".join(random.choices(PIECES, k=random.choice([1, 1, 2, 3]))) for _ in range(4))
        lines = (random.choice(["", "", "!", "!", "/", "!/"]) + glob for glob in globs)
        project.write(
            f"{folder}.gitignore", "".join(line + random.choice(["\n", "/\n", " \n"]) for line in lines)
        )
    git = ["git", "-c", f"core.excludesFile={os.devnull}"]
    subprocess.run([*git, "init", "-q"], check=True)
    ignored = subprocess.run([*git, "check-ignore", *names], capture_output=True, text=True).stdout.split()
    assert selected(".") == sorted(set(names) - set(ignored))


HOOK = "def finish(scheduler):\n    print(scheduler.get_last_lr())\n"


def script_with_hook(project, module):
    """Its fault shows only to a run that reads the hook, which might otherwise step the scheduler."""
    script = project.faulty.replace("optimizer = torch.optim.lr_", "scheduler = torch.optim.lr_")
    project.write("train.py", f"from {module} import finish\n{script}    finish(scheduler)\n")


def test_ignored_code_is_read_if_it_is_imported(project):
    project.write(".gitignore", "local/\n")
    project.write("local/__init__.py", "")
    project.write("local/hooks.py", "from local.deeper import finish\n")
    project.write("local/deeper.py", HOOK)
    project.write("local/unused.py")
    script_with_hook(project, "local.hooks")
    subprocess.run(["git", "init"], check=True, capture_output=True)
    found = discover([Path()], project.root)
    assert {path.name for path in found.snapshot.scripts} == {
        "train.py",
        "__init__.py",
        "hooks.py",
        "deeper.py",
    }
    assert {path.name for path in found.selected | found.writable} == {"train.py"}
    assert "scheduler-never-stepped" in project.run("check").stdout


@pytest.mark.parametrize("git", [None, ["init"], ["init", "add -f local/hooks.py"]])
def test_ignored_code_may_be_changed_only_if_the_project_ships_it(project, git):
    project.write(".gitignore", "local/\n")
    project.write("local/hooks.py", HOOK)
    script_with_hook(project, "local.hooks")
    for command in git or ():
        subprocess.run(["git", *command.split()], check=True, capture_output=True)
    writable = {path.name for path in discover([Path()], project.root).writable}
    assert writable == ({"train.py"} if git == ["init"] else {"train.py", "hooks.py"})


@pytest.mark.parametrize(("version", "hashes"), [(2, "sha1"), (3, "sha1"), (4, "sha1"), (4, "sha256")])
def test_tracked_code_is_found_in_each_layout_of_the_index(project, version, hashes):
    names = ["local/a.py", f"local/{'b' * 150}/{'c' * 150}.py", "local/d.py", "local/de.py"]
    for name in (*names, "local/untracked.py"):
        project.write(name, "")
    project.write(".gitignore", "local/\n")
    for command in (
        ["init", f"--object-format={hashes}"],
        ["add", "-f", *names[1:]],
        ["add", "-f", *["--intent-to-add"] * (version > 2), names[0]],
        ["update-index", f"--index-version={version}"],
    ):
        subprocess.run(["git", *command], check=True, capture_output=True)
    assert Path(".git/index").read_bytes()[7] == version
    assert selected(".") == names


@pytest.mark.parametrize("target", ["lib", "../outside"])
def test_an_import_leads_through_a_link(project, target):
    project.write(f"{target}/hooks.py", HOOK)
    (project.root / "common").symlink_to(target)
    script_with_hook(project, "common.hooks")
    assert "scheduler-never-stepped" in project.run("check").stdout


@pytest.mark.parametrize("is_repository", [False, True])
def test_ignored_code_is_named_where_no_repository_tells_what_is_tracked(project, is_repository):
    project.write(".gitignore", "data/\nlocal/\nimages/\nenv/\nthird/\nold-*.py\n")
    for name in (
        "data/deep/prepare.py",
        "old-1.py",
        "images/a.png",
        "env/pyvenv.cfg",
        "env/a.py",
        "third/a.py",
    ):
        project.write(name, "")
    project.write("local/hooks.py", "")
    project.write("train.py", "import local.hooks\n")
    if is_repository:
        subprocess.run(["git", "init"], check=True, capture_output=True)
    warning = " ".join(project.run("check", "--exclude", "third").stderr.split())
    assert warning == "" if is_repository else "leaves out code in data, old-1.py, and" in warning
    assert project.run("check", ".", "data", "old-1.py", "--exclude", "third").stderr == ""


@pytest.mark.parametrize("start", ["init", "init --separate-git-dir ../store"])
def test_a_script_that_git_tracks_is_taken_though_it_is_ignored(project, start):
    project.write(".gitignore", "data/\n")
    project.write("data/deep/prepare.py", "")
    project.write("data/scratch.py", "")
    project.write("data/deep/look.ipynb", '{"cells": [], "metadata": {}, "nbformat": 4}')
    for command in (start, "add -f data/deep"):
        subprocess.run(["git", *command.split()], check=True, capture_output=True)
    assert {path.name for path in discover([Path()], project.root).selected} == {"prepare.py", "look.ipynb"}
