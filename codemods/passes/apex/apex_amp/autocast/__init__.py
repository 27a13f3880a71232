"""Where `autocast` goes, and what computes differently under it than under apex."""
