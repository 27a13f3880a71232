"""Works out where a scheduler's step belongs and what it is given, and writes it.

`planning` makes a `Step` by way of `plain` or `plateau`. It checks the step against the schedule's length
(`fitting`), other code that sets the rate (`conflicts`), checkpoints (`crossing`) and comments (`disabled`).
`adding` turns the step into a fix.
"""
