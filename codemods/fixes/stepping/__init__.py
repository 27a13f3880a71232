"""Works out where a scheduler's step belongs, and what it is given."""

from codemods.fixes.stepping.adding import add_step, relocate_step
from codemods.fixes.stepping.planning import plan_step
from codemods.fixes.stepping.step import Step

__all__ = ["Step", "add_step", "plan_step", "relocate_step"]
