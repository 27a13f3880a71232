import subprocess
from pathlib import Path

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
