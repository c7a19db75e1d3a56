"""Fetching a dataset's file, from a server that the tests start."""

import hashlib
import http.server
import os
import stat
import threading

import pytest

import evenhop
from evenhop.datasets.fetch import Remote, fetch

CONTENTS = b"contents"
DIGEST = hashlib.sha256(CONTENTS).hexdigest()


class Handler(http.server.BaseHTTPRequestHandler):
    """Gives the server's `faults` in turn, and then the file. A fault is a status, or a body in place of the file."""

    def do_GET(self):
        self.server.requests += 1
        answer = self.server.faults.pop(0) if self.server.faults else CONTENTS
        if isinstance(answer, int):
            self.send_error(answer)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(CONTENTS)))
        self.end_headers()
        self.wfile.write(answer)


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("EVENHOP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("EVENHOP_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as running:
        running.url, running.faults, running.requests = f"http://127.0.0.1:{running.server_port}/file", [], 0
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()


def test_a_file_comes_from_the_data_folder_then_the_cache_then_its_source(server, tmp_path):
    file = Remote("a/file", server.url, DIGEST)
    assert fetch(file) == tmp_path / "cache" / "a" / "file"
    assert fetch(file).read_bytes() == CONTENTS
    (tmp_path / "data" / "a").mkdir(parents=True)
    (tmp_path / "data" / "a" / "file").write_bytes(CONTENTS)
    assert fetch(file) == tmp_path / "data" / "a" / "file"
    (tmp_path / "data" / "a" / "file").write_bytes(b"changed")
    with pytest.raises(evenhop.InputError, match="SHA-256"):
        fetch(file)
    assert server.requests == 1


@pytest.mark.parametrize(
    ("fault", "digest"), [(503, DIGEST), (429, DIGEST), (b"CONTENTS", DIGEST), (b"cont", DIGEST), (b"cont", None)]
)
def test_a_passing_fault_is_tried_again(server, fault, digest):
    server.faults = [fault, fault]
    assert fetch(Remote("a/file", server.url, digest)).read_bytes() == CONTENTS
    assert server.requests == 3


@pytest.mark.parametrize(
    ("fault", "attempts", "cause"),
    [
        (404, 1, "not at this address .HTTP 404"),
        (403, 1, "refused it .HTTP 403"),
        (503, 3, "HTTP 503.*try again later"),
        (b"cont", 3, "connection failed"),
        (b"CONTENTS", 3, "SHA-256"),
    ],
)
def test_a_failed_download_gives_its_cause_and_keeps_nothing(server, tmp_path, fault, attempts, cause):
    server.faults = [fault] * 9
    with pytest.raises(evenhop.InputError, match=cause) as error:
        fetch(Remote("a/file", server.url, DIGEST))
    assert server.requests == attempts
    assert server.url in str(error.value) and str(tmp_path / "cache" / "a" / "file") in str(error.value)
    assert not list((tmp_path / "cache" / "a").iterdir())


def test_a_cache_that_cannot_be_written_is_named(server, tmp_path):
    (tmp_path / "cache").write_text("a file is in the way")
    with pytest.raises(evenhop.InputError, match="set EVENHOP_CACHE"):
        fetch(Remote("a/file", server.url, DIGEST))
    assert server.requests == 0


@pytest.mark.skipif(os.name != "posix", reason="only POSIX has these modes")
@pytest.mark.parametrize(("umask", "mode"), [(0o022, 0o644), (0o007, 0o660)])
def test_a_download_has_the_mode_of_any_new_file(server, umask, mode):
    before = os.umask(umask)
    try:
        found = fetch(Remote("a/file", server.url, DIGEST))
    finally:
        os.umask(before)
    assert stat.S_IMODE(found.stat().st_mode) == mode
