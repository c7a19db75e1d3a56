"""What the parts of a split are called."""

import re
from collections.abc import Iterable

import numpy as np

from evenhop.graph import NO_SPLIT, TEST, TRAIN, VAL, Array, Categories
from evenhop.support.errors import InputError, listing

_CODES = {
    **dict.fromkeys(("train", "training"), TRAIN),
    **dict.fromkeys(("val", "valid", "validation", "dev"), VAL),
    **dict.fromkeys(("test", "testing"), TEST),
}
_KEY = re.compile(rf"(?:idx_|mask_)?({'|'.join(_CODES)})(?:_?(masks?|idx|index|indices|ids))?", re.IGNORECASE)


def split_codes(values: Categories, where: str) -> Array:
    """`TRAIN`, `VAL`, `TEST` or `NO_SPLIT` for each row of a column of names."""
    codes = {**_CODES, "none": NO_SPLIT}
    if unknown := [name for name in values.names if name.casefold() not in codes]:
        raise InputError(f"{where} has {listing(unknown, 5)}; a split is train, val, test or empty.")
    code_of_category = [codes[name.casefold()] for name in values.names]
    return np.array([*code_of_category, NO_SPLIT], np.int8)[values.codes]


def part_of(key: object) -> int | None:
    """The part that a key such as `train`, `valid_mask` or `idx_test` stands for."""
    match = _KEY.fullmatch(str(key))
    return None if match is None else _CODES[match[1].lower()]


def mask_columns(names: Iterable[str]) -> list[str]:
    """A table's `train_mask`, `val_mask` and `test_mask`, as DGL and PyG name them. One alone is no split."""
    keys = mask_keys(name for name in names if "mask" in name.lower())
    return keys if len(keys) > 1 else []


def mask_keys(keys: Iterable[str]) -> list[str]:
    """Among a graph's arrays, one for each part of its split: `val_mask` before `valid_mask`, and masks first."""
    chosen: dict[int, str] = {}
    for key in sorted(keys, key=lambda key: ("mask" not in key, len(key))):
        if "_" in key and (part := part_of(key)) is not None:
            chosen.setdefault(part, key)
    return list(chosen.values())
