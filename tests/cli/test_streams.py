"""Standard streams that are not UTF-8, lead nowhere, or are left by their reader."""

import json
import os
import subprocess
import sys

import pytest

NAME = "é训.py"
COMMAND = [sys.executable, "-m", "codemods"]


def with_comment(text):
    return text.replace(", 2)\nfor", ", 2)  # é 训\nfor").replace("\n", "\r\n", 6).encode()


@pytest.fixture
def run(project):
    """Runs a command on a file whose name and text the streams' encoding can hold only in part."""
    project.write(NAME, with_comment(project.faulty))

    def run(encoding, *arguments, stdin=b""):
        environment = {**os.environ, "PYTHONIOENCODING": encoding}
        done = subprocess.run([*COMMAND, *arguments], input=stdin, capture_output=True, env=environment)
        assert done.returncode < 2, done.stderr
        return done

    return run


@pytest.mark.parametrize("encoding", ["cp1252", "cp437"])
def test_the_patch_is_exact_and_the_report_escapes_what_it_must(project, run, encoding):
    done = run(encoding, "apply", "--dry-run")
    assert done.stdout == project.run("apply", "--dry-run").stdout_bytes
    assert done.stdout.startswith(f"--- a/{NAME}\n+++ b/{NAME}\n".encode())
    body = done.stdout.splitlines(keepends=True)[3:]
    for sign, text in ((b"-", project.repaired), (b"+", project.faulty)):
        assert with_comment(text).endswith(b"".join(line[1:] for line in body if line[:1] != sign))
    assert done.stderr.decode(encoding).startswith("é\\u8bad.py:5:1: ")


def test_a_filter_keeps_the_bytes(project, run):
    done = run("cp437", "apply", "-", stdin=with_comment(project.faulty))
    assert done.stdout == with_comment(project.repaired)


def test_reports_for_programs_are_utf_8(run):
    assert f"{NAME},line=5," in run("cp1252", "check", "--format", "github").stdout.decode()
    assert json.loads(run("cp1252", "check", "--format", "json").stdout)["findings"][0]["path"] == NAME


def test_the_null_device(project):
    project.write("train.py")
    nowhere = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    assert subprocess.run([*COMMAND, "apply", "--dry-run"], **nowhere).returncode == 1
    assert subprocess.run([*COMMAND, "apply"], **nowhere).returncode == 0
    assert project.read("train.py") == project.repaired


def test_a_reader_that_leaves_is_no_error(project):
    project.write("train.py")
    with subprocess.Popen([*COMMAND, "check"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 1)
