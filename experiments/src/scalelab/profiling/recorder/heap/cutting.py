"""Cuts back what has grown. It is done only in a trial run, which need not survive it."""

from collections import deque
from contextlib import suppress
from typing import Any

from ..sampling.values import is_tensor, length
from .kinds import LRU_CACHE


def cut_back(objects: list[Any], kept: int) -> bool:
    """Each keeps its first entries, which may have been set up on purpose, and its latest.
    Returns whether anything was taken out."""
    was_cut = False
    for each in objects:
        with suppress(Exception):
            was_cut |= _cut(each, kept // len(objects))
    return was_cut


def _cut(value: Any, kept: int) -> bool:
    if (count := length(value)) is not None and count <= kept + 1:
        return False
    if isinstance(value, list | bytearray):
        del value[kept:-1]
    elif isinstance(value, dict):
        for key in [*value][kept:-1]:
            del value[key]
    elif isinstance(value, deque):
        value.rotate(-kept)
        for _ in range(len(value) - kept - 1):
            value.popleft()
        value.rotate(kept)
    elif isinstance(value, set):
        for _ in range(len(value) - kept):
            value.pop()
    elif type(value) is LRU_CACHE:
        value.cache_clear()
    elif is_tensor(value) and value.grad_fn is not None:
        value.detach_()
    else:
        return False
    return True
