"""A slowly changing stock of things that are costly to make."""

from collections.abc import Callable
from functools import lru_cache
from typing import Generic, TypeVar

import numpy as np

Item = TypeVar("Item")


class Pool(Generic[Item]):
    """Holds the ``size`` newest items, and makes another every ``interval`` steps.

    Item number k depends on the seed and k alone, so the stock at a step is the same after a restart.
    """

    def __init__(self, make: Callable[[np.random.Generator], Item], seed: list[int], size: int, interval: int) -> None:
        self.size, self.interval = size, interval
        self._item = lru_cache(size + size // 2)(lambda number: make(np.random.default_rng([*seed, number])))

    def draw(self, step: int, rng: np.random.Generator) -> Item:
        newest = step // self.interval + self.size // 4
        return self._item(int(rng.integers(max(0, newest - self.size + 1), newest + 1)))
