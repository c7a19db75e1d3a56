"""The fix `even-out`: post-processing for demographic parity or equal opportunity (Hardt et al., 2016).

Start at `fix`. `fitting` sets up its linear program, and `solver` solves it, with `prices` for many classes.
"""
