"""The likelihood as a surface over free coordinates: its height, slope, curvature and peaks.

These kernels take plain arrays. Importing `height` or `newton` compiles the filters, or loads them.
"""
