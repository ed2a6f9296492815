"""The likelihood as a surface over free coordinates: its height, its peaks, and walks on it.

These kernels take plain arrays. Importing `height`, or what uses it, compiles the filters.
"""
