import hashlib
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from lowlight.data.lol import lol_or_root
from lowlight.errors import LowlightError


@pytest.fixture(autouse=True)
def _no_waiting(monkeypatch):
    monkeypatch.setattr("pooch.core.time.sleep", lambda _: None)


@pytest.fixture
def served(tmp_path, pairs_root):
    """A small lol_dataset.zip on a loopback server: its address, its hash and its path."""
    archive = tmp_path / "lol_dataset.zip"
    with zipfile.ZipFile(archive, "w") as file:
        for path in pairs_root.rglob("*.png"):
            file.write(path, "lol_dataset" / path.relative_to(pairs_root))
        file.writestr("lol_dataset/our485/low/.DS_Store", "junk")
        file.writestr("../../escaped.txt", "junk")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}/{archive.name}", hashlib.sha256(archive.read_bytes()).hexdigest()
        server.shutdown()


def test_it_downloads_once_and_unpacks_inside_its_folder(tmp_path, served):
    assert len(lol_or_root(None, tmp_path / "data", *served).train) == 14
    (tmp_path / "lol_dataset.zip").unlink()
    assert len(lol_or_root(None, tmp_path / "data", *served).test) == 2
    assert not list(tmp_path.rglob("escaped.txt"))


def test_a_download_is_tried_again(tmp_path, served, monkeypatch):
    answers, get = iter([503, 503]), SimpleHTTPRequestHandler.do_GET
    monkeypatch.setattr(
        SimpleHTTPRequestHandler, "do_GET", lambda self: self.send_error(503) if next(answers, 0) else get(self)
    )
    assert len(lol_or_root(None, tmp_path / "data", *served).train) == 14


def test_a_wrong_hash_leaves_nothing(tmp_path, served):
    with pytest.raises(LowlightError, match="SHA256"):
        lol_or_root(None, tmp_path / "data", served[0], "0" * 64)
    assert not list((tmp_path / "data").glob("lol*"))


def test_a_failed_download_says_what_to_do_and_that_works(tmp_path, served):
    arguments = None, tmp_path / "data", served[0] + ".gone", served[1]
    with pytest.raises(LowlightError, match=r"as .*data/lol_dataset\.zip.*experiment=demo"):
        lol_or_root(*arguments)
    (tmp_path / "lol_dataset.zip").rename(tmp_path / "data/lol_dataset.zip")
    assert len(lol_or_root(*arguments).train) == 14


def test_a_users_other_archive_is_not_replaced(tmp_path, served):
    with pytest.raises(LowlightError, match="not LOL's archive"):
        lol_or_root(None, tmp_path, served[0], "0" * 64)
    assert zipfile.is_zipfile(tmp_path / "lol_dataset.zip")
