"""The exact likelihood of the Gaussian-process network, compiled, on plain arrays.

`layout` plans the work for a table and `likelihood` is the one way in. It hands each group of
series to the `modal` filter where that is exact, and to the `dense` filter otherwise.
"""
