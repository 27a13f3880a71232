"""Finds and repairs faults in PyTorch training code.

The public interface is the `codemod` command, `codemods.api`, `codemods.testing` and `__version__`.
"""

__version__ = "0.2.0"
