"""Where `autocast` goes, and what computes differently under it than under apex.

`autocasting` makes the plan from the other modules. `regions` finds the statements to wrap; `dtypes` and
`trails` infer what type a tensor has there. Each of the rest handles one difference from apex.
"""
