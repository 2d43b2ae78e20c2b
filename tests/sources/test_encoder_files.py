"""`sources.encoder`, against a stand-in for the hub on loopback."""

import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import yaml
from huggingface_hub import constants

from maxcosine.config.params import Params
from maxcosine.errors import InputError
from maxcosine.sources import watch
from maxcosine.sources.encoder_files import provide_encoder
from maxcosine.sources.pretrained import FILES, Pretrained

OLD, NEW = "a" * 40, "b" * 40
OUTPUT = Path("data/x/download/encoder")


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        _, _, name, _, revision, file = self.path.split("/")
        commit = self.server.main if revision == "main" else revision
        body, error = f'"{file} at {commit}"'.encode(), None
        self.server.asked.append(file)
        if name not in ("bert", "pickled"):
            error = "RepoNotFound"
        elif commit not in (OLD, NEW):
            error = "RevisionNotFound"
        elif name == "pickled" and file == "model.safetensors":
            error = "EntryNotFound"
        self.send_response(404 if error else 200)
        headers = {"X-Error-Code": error} if error else {"ETag": hashlib.sha256(body).hexdigest()}
        for key, value in (headers | {"X-Repo-Commit": commit, "Content-Length": len(body)}).items():
            self.send_header(key, value)
        self.end_headers()
        self.wfile.write(body * (self.command == "GET"))

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.main, server.asked, address = OLD, [], f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        yield server
        server.shutdown()


def params(source):
    return Params.parse({"name": "x", "sources": {"encoder": source}, "grid": {"variants": ["base"]}})


def provided(source):
    provide_encoder(params(source), OUTPUT, watch.pinned_revision(params(source)))
    return Pretrained.load(OUTPUT)


def test_only_three_files_are_fetched_and_a_second_run_works_offline(hub, monkeypatch):
    first = provided("some/bert")
    assert (first.pinned, set(hub.asked)) == (f"some/bert@{OLD}", set(FILES))
    assert (OUTPUT / "model.safetensors").read_text() == f'"model.safetensors at {OLD}"'
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert provided("some/bert") == first
    with pytest.raises(InputError, match=r"other/bert could not be fetched .* to a folder"):
        provided("other/bert")


def test_the_check_pins_the_revision_until_the_source_changes_or_the_pin_is_deleted(hub):
    def checked(source):
        watch.switch(params(source))
        watch.write(params(source))
        return provided(source).revision

    assert checked("some/bert") == OLD
    hub.main, hub.asked = NEW, []
    assert checked("some/bert") == OLD and not hub.asked
    assert yaml.safe_load(watch.SWITCH.read_text()) == {
        "watched": [],
        "encoder": {"source": "some/bert", "revision": OLD},
    }
    watch.SWITCH.write_text("watched: []")
    assert watch.changed(params("some/bert")) == ["encoder"] and checked("some/bert") == NEW
    assert [checked(f"some/bert@{OLD}"), checked(None)] == [OLD, None]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("some/typo", "neither a folder here nor an open model"),
        ("some/bert@v9", "has no revision v9"),
        ("some/pickled", "has no model.safetensors"),
        ("bert-base", "no folder .* named as OWNER/MODEL"),
        (".", "has no config.json or tokenizer.json or model.safetensors"),
    ],
)
def test_a_wrong_source_is_named(hub, source, message):
    with pytest.raises(InputError, match=f"sources.encoder: .*{message}"):
        provided(source)


def test_a_local_folder_comes_first_and_is_watched(hub):
    Path("some/bert").mkdir(parents=True)
    for file in *FILES, "pytorch_model.bin":
        Path("some/bert", file).write_text("1")
    assert provided("some/bert").pinned == "bert" and not hub.asked
    assert {file.name for file in OUTPUT.iterdir()} == {*FILES, "origin.json"}
    watch.write(params("some/bert"))
    assert watch.changed(params("some/bert")) == []
    Path("some/bert/model.safetensors").write_text("22")
    assert watch.changed(params("some/bert")) == ["encoder"]


def test_the_hub_finds_its_telemetry_off_whichever_module_imports_it_first():
    code = "import maxcosine, huggingface_hub.constants as hub; print(hub.HF_HUB_DISABLE_TELEMETRY)"
    unset = {name: value for name, value in os.environ.items() if not name.endswith(("TELEMETRY", "TRACK"))}
    assert subprocess.check_output([sys.executable, "-c", code], env=unset).strip() == b"True"
