"""The types of arrays, for annotations."""

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]
type Complexes = NDArray[np.complex128]
type Flags = NDArray[np.bool_]
