"""Where values come from and where they go, with the dicts and numbers that they make up."""
