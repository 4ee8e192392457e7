"""The figures that are reported, each a function of a solution."""
