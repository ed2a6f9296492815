"""Find the network behind a set of time series, and how sure it is."""

import lazy_loader

# The public names are in __init__.pyi. Each loads on first use, because PyMC takes seconds.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
