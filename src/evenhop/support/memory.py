"""How much memory there is, and sizes as users write them."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from evenhop.support.errors import InputError, is_number

_SIZE = re.compile(r"\s*(\d+(?:\.\d+)?)\s*([KMGT])(I?)B?\s*", re.IGNORECASE)
_LEAST_LIMIT, _MOST_LIMIT = 100_000_000, 10**15
_OWN_GROUPS, _GROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def free_bytes() -> int:
    import psutil

    # psutil sees the host's memory, not a container's or a job's.
    used = psutil.Process().memory_info().rss
    return int(min([psutil.virtual_memory().available, *(limit - used for limit in (*_of_groups(), *_of_slurm()))]))


def _of_groups() -> Iterator[int]:
    """The limits of this process's control group and those above it, in versions 2 and 1."""
    own = {"": "/", "memory": "/"}
    with contextlib.suppress(OSError):
        for line in _OWN_GROUPS.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            own |= dict.fromkeys(controllers.split(","), path)
    for controller, name in (("", "memory.max"), ("memory", "memory.limit_in_bytes")):
        group = Path(own[controller].lstrip("/"))
        for each in (group, *group.parents):
            with contextlib.suppress(OSError, ValueError):
                yield int((_GROUP_ROOT / controller / each / name).read_text())


def _of_slurm() -> Iterator[int]:
    """Slurm may enforce its limit without a control group. Its sizes are MiB, and 0 is the whole node."""
    mebibytes = _slurm_number("MEM_PER_NODE") or _slurm_number("MEM_PER_CPU") * _slurm_number("CPUS_ON_NODE")
    if mebibytes:
        yield mebibytes * 2**20


def _slurm_number(name: str) -> int:
    value = os.environ.get(f"SLURM_{name}", "")
    return int(value) if value.isdecimal() else 0


def as_bytes(option: object, size: object) -> int:
    """From text such as 2GB or 1.5GiB, or from a number of bytes."""
    if isinstance(size, str) and (match := _SIZE.fullmatch(size)):
        number, prefix, is_binary = match.groups()
        found = float(number) * (1024 if is_binary else 1000) ** ("KMGT".index(prefix.upper()) + 1)
    elif is_number(size):
        found = float(size)  # type: ignore[arg-type]
    else:
        raise InputError(f"{option} is {size!r}; give a size with its unit, such as 2GB or 500MB.")
    if not _LEAST_LIMIT <= found <= _MOST_LIMIT:
        raise InputError(f"{option} is {size!r}; the limit is {in_words(_LEAST_LIMIT)} to {in_words(_MOST_LIMIT)}.")
    return int(found)


def in_words(size: float) -> str:
    return f"{size / 1e6:.0f} MB" if size < 1e9 else f"{size / 1e9:,.1f} GB".replace(".0 ", " ")
