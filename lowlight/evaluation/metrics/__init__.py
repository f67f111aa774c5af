"""A metric is a callable of `(output)` or `(output, reference)`, each (1, 3, h, w) sRGB in [0, 1], to a number.

It returns NaN where it is not defined. Its file in `configs/metric/` gives it a name and puts it to use.
"""
