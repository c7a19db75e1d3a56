"""The named datasets: which files each needs, and which recipe reads them."""

import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from importlib import resources
from os import PathLike
from pathlib import Path
from urllib.parse import quote

from evenhop.datasets import benchmarks, facebook, musae, other_tasks, pokec, tabular
from evenhop.datasets.fetch import Remote, fetch, find_local, known_files, remote
from evenhop.graph import Array, Graph
from evenhop.sources import CatalogueEntry
from evenhop.support.errors import InputError, listing

_SCHOOL_PREFIX = "facebook100:"
_OTHER_SCHOOLS = "https://raw.githubusercontent.com/sisaman/pyg-datasets/9a92bf1e84f73b7b24dd745eb14f13e4d1979769/datasets/facebook100/"


@dataclass(frozen=True)
class _Dataset:
    recipe: Callable[..., Graph]
    """It takes the path of each of `files`."""
    files: tuple[Remote, ...]
    standard_splits: str | None = None
    """The archive that holds its ten standard splits."""
    task: str = "classes"


def _dataset(recipe: Callable[..., Graph], *paths: str, splits: str | None = None, task: str = "classes") -> _Dataset:
    return _Dataset(recipe, tuple(map(remote, paths)), splits, task)


def _with_standard_splits(name: str) -> _Dataset:
    path = f"{name}/{name}.npz"
    return _dataset(benchmarks.with_first_split, path, splits=path)


def _musae(recipe: Callable[..., Graph], stem: str) -> _Dataset:
    return _dataset(recipe, f"{stem}_target.csv", f"{stem}_edges.csv", f"{stem}.json")


_DATASETS = {
    "chameleon": _dataset(benchmarks.wikipedia, "chameleon/Chameleon.zip", splits="chameleon/chameleon.npz"),
    "squirrel": _dataset(benchmarks.wikipedia, "squirrel/Squirrel.zip", splits="squirrel/squirrel.npz"),
    "emnlp": _dataset(benchmarks.emnlp, "emnlp/EMNLP.zip"),
    "tolokers-fair": _dataset(benchmarks.tolokers, "tolokers/tolokers.npz", splits="tolokers/tolokers.npz"),
    "penn94-fair": _dataset(facebook.penn94, "penn94_fair/Penn94_processed.pt"),
    "pokec-fair": _dataset(pokec.pokec, "pokec/soc-pokec-profiles.txt.gz", "pokec/soc-pokec-relationships.txt.gz"),
    "chameleon-filtered": _with_standard_splits("chameleon_filtered"),
    "squirrel-filtered": _with_standard_splits("squirrel_filtered"),
    "actor": _with_standard_splits("actor"),
    "minesweeper": _with_standard_splits("minesweeper"),
    "tolokers": _with_standard_splits("tolokers"),
    "twitch-de": _musae(musae.twitch, "twitch_de/DE"),
    "twitch-fr": _musae(musae.twitch, "twitch_fr/FR"),
    "twitch-ptbr": _musae(musae.twitch, "twitch_ptbr/PTBR"),
    "lastfm-asia": _dataset(tabular.lastfm, "lastfm_asia/lastfm_asia_target.csv", "lastfm_asia/lastfm_asia_edges.csv"),
    "usa-airports": _dataset(tabular.airports, "airports/labels-usa-airports.txt", "airports/usa-airports.edgelist"),
    "facebook-pages": _musae(musae.facebook_pages, "facebook_pages/facebook"),
    "nba": _dataset(tabular.nba, "nba/nba.csv", "nba/nba_relationship.txt"),
    "german": _dataset(tabular.german, "german/german.csv", "german/german_edges.txt"),
    "bail": _dataset(tabular.bail, "bail/bail.zip"),
    "credit": _dataset(tabular.credit, "credit/credit.csv", "credit/credit_edges.txt"),
    "cora": _dataset(benchmarks.archive, "cora/cora.npz"),
    "crocodile": _dataset(
        other_tasks.crocodile, "crocodile/crocodile_target.csv", "crocodile/crocodile_edges.csv", task="number"
    ),
    "blogcatalog": _dataset(other_tasks.blogcatalog, "blogcatalog/blogcatalog.mat", task="labels"),
    "movielens": _dataset(other_tasks.movielens, "movielens/ml-100k.user", "movielens/ml-100k.inter"),
    "bitcoin-otc": _dataset(other_tasks.bitcoin_otc, "bitcoin_otc/soc-sign-bitcoinotc.csv"),
}
NAMES = (*_DATASETS, f"{_SCHOOL_PREFIX}<School>")


def is_dataset(name: str) -> bool:
    return name in _DATASETS or name.startswith(_SCHOOL_PREFIX)


def look_up(graph: object, beside: Path | None = None) -> object:
    """The catalogue's entry for a dataset's name. Anything else is left for the readers.

    `beside` is the folder that a path starts from, if that is not the working folder.
    """
    if not isinstance(graph, str | PathLike):
        return graph
    path = Path(beside or "", graph)
    if isinstance(graph, str) and is_dataset(graph):
        if any(path.glob("nodes.*")):
            raise InputError(
                f"{graph!r} is a dataset and also a graph folder here. Write ./{graph} for the folder. For the "
                "dataset, rename the folder."
            )
        return CatalogueEntry(partial(load_dataset, graph), _find(graph).task)
    if not path.exists():
        raise InputError(
            f"{path if beside else graph} is not a graph folder, a file or a dataset ({listing(NAMES, len(NAMES))})."
        )
    return path if beside else graph


def _find(name: str) -> _Dataset:
    if name in _DATASETS:
        return _DATASETS[name]
    school = name.removeprefix(_SCHOOL_PREFIX)
    if school == name or not re.fullmatch(r"[A-Za-z][A-Za-z0-9 ]*", school):
        raise InputError(f"There is no dataset {name!r}. The datasets are {listing(NAMES, len(NAMES))}.")
    path = f"facebook100/{school}.mat"
    file = remote(path) if path in known_files() else Remote(path, _OTHER_SCHOOLS + quote(f"{school}.mat"), None)
    return _Dataset(facebook.school, (file,))


def files_of(name: str, is_split_numbered: bool) -> list[Remote]:
    dataset = _find(name)
    splits = [remote(dataset.standard_splits)] if is_split_numbered and dataset.standard_splits else []
    return list(dict.fromkeys([*dataset.files, *splits]))


def is_on_disk(name: str) -> bool:
    return all(map(find_local, _find(name).files))


def load_dataset(name: str, split_index: int | None = None) -> Graph:
    dataset = _find(name)
    graph = replace(dataset.recipe(*map(fetch, dataset.files)), name=name, benchmark=name)
    return graph if split_index is None else replace(graph, split=standard_split(name, split_index))


def standard_split(name: str, index: int) -> Array | None:
    archive = _DATASETS[name].standard_splits if name in _DATASETS else None
    if archive is None:
        having = [each for each, dataset in _DATASETS.items() if dataset.standard_splits]
        raise InputError(f"{name} has no numbered standard splits; {listing(having)} do.")
    return benchmarks.archive(fetch(remote(archive)), index).split


def describe_datasets() -> list[dict[str, object]]:
    about = tomllib.loads(resources.files(__package__).joinpath("about.toml").read_text(encoding="utf-8"))
    unknown = dict.fromkeys(("nodes", "edges", "classes", "sensitive"))
    return [
        {"name": name, **unknown, **about[name], "on_disk": name in _DATASETS and is_on_disk(name)} for name in NAMES
    ]
