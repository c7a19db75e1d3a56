"""Finding an upstream file: in `EVENHOP_DATA`, in the cache, or by a checked download."""

import hashlib
import os
import tomllib
from dataclasses import dataclass
from functools import cache
from importlib import resources
from pathlib import Path

from rich.progress import Progress

from evenhop.support.errors import InputError
from evenhop.support.files import cache_folder
from evenhop.support.progress import bar, say


@dataclass(frozen=True)
class Remote:
    path: str
    url: str
    sha256: str | None


def remote(path: str) -> Remote:
    return Remote(path, **known_files()[path])


@cache
def known_files() -> dict[str, dict[str, str]]:
    return tomllib.loads(resources.files(__package__).joinpath("files.toml").read_text(encoding="utf-8"))


def find_local(file: Remote) -> Path | None:
    folders = [Path(os.environ["EVENHOP_DATA"])] if os.environ.get("EVENHOP_DATA") else []
    return next((found for root in (*folders, cache_folder()) if (found := root / file.path).is_file()), None)


def fetch(file: Remote) -> Path:
    found = find_local(file)
    if found is None:
        return _download(file)
    with found.open("rb") as stream:
        if file.sha256 and hashlib.file_digest(stream, "sha256").hexdigest() != file.sha256:
            raise InputError(f"{found} is not the published file: its SHA-256 differs. Replace it with {file.url}")
    return found


def _download(file: Remote) -> Path:
    import pooch

    target = cache_folder() / file.path
    say(f"Downloading {file.url}")
    pooch.get_logger().setLevel("WARNING")
    try:
        with bar(target.name) as display:
            downloader = pooch.HTTPDownloader(progressbar=_DownloadBar(display), timeout=30, chunk_size=1 << 16)
            known_hash = file.sha256 and f"sha256:{file.sha256}"
            pooch.retrieve(file.url, known_hash, fname=target.name, path=target.parent, downloader=downloader)
    except (OSError, ValueError) as error:
        cause = "its SHA-256 is not the published one" if "SHA256" in str(error) else type(error).__name__
        raise InputError(
            f"Could not download {file.url} ({cause}). Get it by other means and save it as {target}, or as "
            f"{file.path} under the folder that EVENHOP_DATA names."
        ) from error
    return target


class _DownloadBar:
    """The part of tqdm's interface that pooch uses."""

    def __init__(self, display: Progress) -> None:
        self.display = display
        self.total = 0

    def update(self, size: int) -> None:
        self.display.update(self.display.task_ids[0], advance=size, total=self.total or None)

    def reset(self) -> None:
        self.display.reset(self.display.task_ids[0])

    def close(self) -> None:
        self.display.refresh()
