"""Tells whether a number falls or rises as the model improves."""

import ast
from enum import Enum

from codemods.analysis.local.definitions import Path
from codemods.analysis.program import Program
from codemods.analysis.values.trails import Lead
from codemods.training.metrics.readings import Reading, Readings


class Direction(Enum):
    """Which way a metric goes as the model improves. The values are ReduceLROnPlateau's modes."""

    FALLS = "min"
    RISES = "max"


def direction_of(program: Program, node: ast.AST, path: Path = ()) -> Direction | None:
    """The direction of a value that is one number, if all its sources agree."""
    found = Readings(program).of(Lead(node, path)) - {Reading(0)}
    return Direction.FALLS if found == {Reading(-1)} else Direction.RISES if found == {Reading(1)} else None


def may_be_several(program: Program, node: ast.AST, path: Path = ()) -> bool:
    """Whether some source shows it to be more than one number."""
    return any(reading.axes for reading in Readings(program).of(Lead(node, path)))
