"""Type aliases for numpy arrays."""

import numpy as np
from numpy.typing import NDArray

type FloatArray = NDArray[np.float32]
type Float64Array = NDArray[np.float64]
type BoolArray = NDArray[np.bool_]
type IntArray = NDArray[np.int64]
# Each element is YES, NO or UNKNOWN of `classifier.problem`.
type LabelArray = NDArray[np.int8]
