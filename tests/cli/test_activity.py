"""The line that a slow run shows. A pass stands in for slow work: it waits for a word from the test."""

import os
import re
import signal
import subprocess
import sys

import pytest

pty = pytest.importorskip("pty")
DRIVER = """
import itertools, select, sys
from codemods.cli import activity, main

gate, later = int(sys.argv[1]), float(sys.argv[2])
activity.Activity.__init__.__defaults__ = (itertools.chain([0], itertools.repeat(later)).__next__,)
activity._TICK_SECONDS = 0.001
show = activity.Activity.show

def show_and_wait(self, text):
    show(self, text)
    # One long read would miss a signal that comes just ahead of it, or to the other thread.
    while "Pass" in text and not select.select([gate], [], [], 0.01)[0]:
        pass

activity.Activity.show = show_and_wait
main(sys.argv[3:])
"""
LINE = "Pass 1 of 1: scheduler-shadows-optimizer"


class Run:
    def __init__(self, *arguments, seconds=2.0, **streams):
        self.keyboard, terminal = pty.openpty()
        gate, self.opener = os.pipe()
        command = [sys.executable, "-Pc", DRIVER, str(gate), str(seconds), *arguments]
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal) | streams
        self.process = subprocess.Popen(
            [*command, "--select", "scheduler-shadows-optimizer"], pass_fds=[gate], **streams
        )
        os.close(terminal)
        os.close(gate)
        self.written = ""

    def read_until(self, text):
        while text not in self.written:
            self.written += os.read(self.keyboard, 4096).decode()

    def carry_on(self):
        os.close(self.opener)

    def screen(self):
        """The lines that are left on the terminal at the end."""
        try:
            while data := os.read(self.keyboard, 4096):
                self.written += data.decode()
        except OSError:  # how Linux says that the other end is closed
            pass
        os.close(self.keyboard)
        self.process.wait()
        rows = []
        for row in re.sub(r"\x1b\[\d*m", "", self.written).split("\n"):
            shown = ""
            for part in row.split("\r"):
                shown = part + shown[len(part) :]
            rows.append(shown.rstrip())
        return rows


def test_a_slow_run_shows_its_pass_and_leaves_no_trace(project):
    project.write("train.py")
    slow, quick = Run("check"), Run("check", seconds=1.9)
    slow.read_until(LINE)
    slow.carry_on()
    quick.carry_on()
    assert slow.screen() == quick.screen()
    assert "Found 1 problem." in quick.written
    assert LINE not in quick.written


def test_nothing_is_shown_unless_standard_error_is_a_terminal(project):
    project.write("train.py")
    run = Run("check", stderr=subprocess.PIPE)
    run.carry_on()
    run.screen()
    assert LINE not in run.written
    assert run.process.communicate()[1] == b""


def test_a_prompt_has_its_line_to_itself(project):
    project.write("train.py")
    run = Run("apply", "--interactive")
    run.read_until(LINE)
    run.carry_on()
    run.read_until("[q]uit: ")
    os.write(run.keyboard, b"y\n")
    screen = run.screen()
    assert "Apply this fix? [y]es, [n]o, [a]ll of this pass, [q]uit: y" in screen
    assert not any("Pass 1" in row for row in screen)
    assert project.read("train.py") == project.repaired


def test_an_interruption_erases_the_line(project):
    project.write("train.py")
    run = Run("check")
    run.read_until(LINE)
    run.process.send_signal(signal.SIGINT)
    assert run.screen() == ["error: interrupted", ""]
    assert run.process.returncode == 130
    run.carry_on()
