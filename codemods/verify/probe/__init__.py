"""The part of `codemod verify` that runs in the user's interpreter.

That interpreter has torch but not this package, and may be as old as Python 3.9. So these modules use
relative imports, and nothing but torch and the standard library. `launchers` and `mirror` serve both sides.
"""
