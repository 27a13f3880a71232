"""Models and their parameters: what runs, replaces and updates them."""
