"""The interface that every encoder implements."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]


class Encoder(Protocol):
    """An embedding model that is safe to call from several threads."""

    # The number of concurrent `encode` calls, and of texts in each, that gives the best throughput.
    worker_count: int
    batch_size: int

    def encode(self, texts: Sequence[str]) -> Vectors:
        """Return one row for each of `texts`: a unit vector, or zeros if it has no known token."""
