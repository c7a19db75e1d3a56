"""Noise that is averaged over neighbours by a compiled pass over a sorted file of the links, for DuckDB.

It gives what `noise` gives, several times as fast. Only the values of a few probes are in memory at a time.
"""

from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from evenhop.graph import Array
from evenhop.reduce.memory.noise import Samples, first_noise
from evenhop.reduce.probes import PROBES_IN_A_BYTE
from evenhop.reduce.sql.databases.on_duckdb import DuckDB
from evenhop.reduce.sql.links import SqlLinks
from evenhop.reduce.sql.noise import BYTES_IN_A_WORD
from evenhop.reduce.sql.streamed import fill, has_room, pairs_in, parts_of

_BYTES_FOR_AN_END, _BYTES_FOR_A_PROBE = 16, 4
_ENTRIES_AT_ONCE = 1 << 21
_SAMPLES_OF_A_BLOCK = 1 << 10


def bytes_for(probes: int) -> int:
    """Of one end."""
    return _BYTES_FOR_AN_END + _BYTES_FOR_A_PROBE * probes


class FiledNoise(ExitStack):
    def __init__(self, database: DuckDB, links: SqlLinks, ranks: str | None, salts: Array, samples: Samples) -> None:
        """`ranks` is a query for `own` and `id_rank`, unless those are equal."""
        super().__init__()
        self._samples = samples
        self._database, self._ends, self._sides = database, links.ends, list[Array]()
        folder = Path(self.enter_context(TemporaryDirectory(dir=database.folder)))
        self._pool = ThreadPoolExecutor(database.threads)
        self.callback(self._pool.shutdown, cancel_futures=True)
        self._blocks = _write_blocks(links, folder, self._pool)
        self._width = next(each for each in (len(salts), 8, 4, 2, 1) if has_room(database, self._ends, bytes_for(each)))
        self.enter_context(database.lending(self._ends * bytes_for(self._width)))
        in_order = np.arange(self._ends, dtype=np.int32)
        if ranks is not None:
            fill(in_order, database, ranks)
        self._paths = [folder / f"values{start}" for start in range(0, len(salts), self._width)]
        for path, own_salts in zip(self._paths, salts.reshape(-1, self._width), strict=True):
            path.write_bytes(first_noise(in_order, own_salts).data)

    def add_level(self, steps: int) -> tuple[Array, Array]:
        sides = np.zeros((self._ends, len(self._paths) * self._width // PROBES_IN_A_BYTE), np.uint8)
        for place, path in enumerate(self._paths):
            for _ in range(steps):
                self._step(path)
            (byte, bit), bits = divmod(place * self._width, PROBES_IN_A_BYTE), self._samples.sides_of(self._read(path))
            sides[:, byte : byte + bits.shape[1]] |= bits >> bit
        self._sides.append(sides)
        return self._samples.judge(sides)

    def _read(self, path: Path) -> Array:
        """[end, probe]. It starts on a cache line, or else half of its rows of eight might straddle two."""
        room = np.empty(self._ends * self._width + 16, np.int32)
        values = room[-(room.ctypes.data // 4) % 16 :][: len(room) - 16]
        with path.open("rb") as stream:
            stream.readinto(values.data)
        return values.reshape(self._ends, self._width)

    def _step(self, path: Path) -> None:
        from evenhop.reduce.memory.smoothing import neighbour_means

        values = self._read(path)

        def write_means(block: tuple[Path, int, int]) -> None:
            file, first, last = block
            indptr, indices = np.split(np.fromfile(file, np.int32), [last - first + 1])
            with path.open("r+b") as stream:
                stream.seek(first * values.strides[0])
                stream.write(neighbour_means(indptr, indices, values, first).data)

        list(self._pool.map(write_means, self._blocks))

    def words(self) -> tuple[str, list[str]]:
        """As `SqlNoise.words`."""
        padding = np.zeros((self._ends, -sum(each.shape[1] for each in self._sides) % BYTES_IN_A_WORD), np.uint8)
        words = np.hstack([*self._sides, padding]).view(f"<u{BYTES_IN_A_WORD}")
        named = {f"w{place}": word for place, word in enumerate(words.T)}
        return self._database.upload({"own": np.arange(self._ends, dtype=np.int32), **named}), list(named)


def _write_blocks(links: SqlLinks, folder: Path, pool: Executor) -> list[tuple[Path, int, int]]:
    """Sort the adjacency matrix on disk. A block is a file of `indptr` and `indices`, with its first and last rows."""
    every = max(_ENTRIES_AT_ONCE // _SAMPLES_OF_A_BLOCK, 1)

    def write_run(part: range) -> tuple[Path, Array]:
        low, high = pairs_in(links, part)
        # A key holds an entry's row in its upper half, and its column in the lower. An empty file could not be mapped.
        keys = np.concatenate([low << 32 | high, high << 32 | low, [links.ends << 32]])
        keys.sort()
        (run := folder / f"run{part.start}").write_bytes(keys.data)
        return run, keys[::every] >> 32

    def write_block(first: int, last: int) -> tuple[Path, int, int]:
        mapped = (np.memmap(run, np.int64, "r") for run in runs)
        keys = np.concatenate([run[slice(*run.searchsorted([first << 32, last << 32]))].copy() for run in mapped])
        keys.sort()
        indptr = keys.searchsorted(np.arange(first, last + 1) << 32)
        (block := folder / f"block{first}").write_bytes(
            np.concatenate([indptr, keys], dtype=np.int32, casting="unsafe").data
        )
        return block, first, last

    runs, samples = zip(*pool.map(write_run, parts_of(links)), strict=True)
    even_cuts = np.sort(np.concatenate(samples))[:: _ENTRIES_AT_ONCE // every]
    cuts = np.unique([*range(0, links.ends, _ENTRIES_AT_ONCE), *even_cuts, links.ends]).tolist()
    blocks = list(pool.map(write_block, cuts, cuts[1:]))
    for run in runs:
        run.unlink()
    return blocks
