import gzip
import threading
from random import Random

import pytest

from maxcosine.sources import transfer as module
from maxcosine.sources.transfer import TransferError, transfer


@pytest.fixture
def partial(tmp_path):
    return tmp_path / "file.partial"


def starts(server):
    return [int(request.get("Range", "bytes=0-")[6:-1]) for request in server.requests]


@pytest.mark.parametrize(
    "headers", [{}, {"ETag": 'W/"weak"', "Last-Modified": "Mon, 01 Jan 2024 00:00:00 GMT"}]
)
def test_a_dropped_connection_is_resumed_where_it_broke(server, partial, headers):
    server.headers, server.faults = headers, [{"drop_after": 2 * module.CHUNK}]
    transfer(server.url, partial)
    assert partial.read_bytes() == server.body
    assert starts(server) == [0, 2 * module.CHUNK - 1]


@pytest.mark.parametrize("seed", range(5))
def test_any_number_of_drops_is_survived_while_bytes_keep_coming(server, partial, seed, monkeypatch):
    monkeypatch.setattr(module, "CHUNK", 1000)
    random = Random(seed)
    server.faults = [{"drop_after": random.randrange(2000, 20_000)} for _ in range(12)]
    transfer(server.url, partial)
    assert partial.read_bytes() == server.body
    assert len(server.requests) == 13


def test_a_later_call_carries_on_from_a_failed_one(server, partial):
    server.faults = [{"drop_after": 200_000}] + [{"status": 503}] * 3
    with pytest.raises(TransferError, match="503"):
        transfer(server.url, partial)
    transfer(server.url, partial)
    assert partial.read_bytes() == server.body
    assert starts(server)[-1] > 100_000


def test_a_job_killed_after_the_last_byte_does_not_start_again(server, partial):
    transfer(server.url, partial)
    transfer(server.url, partial)
    assert partial.read_bytes() == server.body
    assert starts(server) == [0, len(server.body) - 1]


def test_a_server_without_ranges_is_read_from_the_start(server, partial):
    server.ranges, server.faults = False, [{"drop_after": 200_000}]
    transfer(server.url, partial)
    assert partial.read_bytes() == server.body


@pytest.mark.parametrize("size", [10, 400_000])
@pytest.mark.parametrize("server_does", ["check the version", "ignore the version", "give no version"])
def test_two_versions_of_a_file_are_never_spliced(server, partial, server_does, size):
    server.checks_version = server_does == "check the version"
    server.headers = {"ETag": None} if server_does == "give no version" else {}
    server.faults = [{"drop_after": 200_000, "then": b"n" * size}]
    transfer(server.url, partial)
    assert partial.read_bytes() == b"n" * size


def test_a_silent_server_times_out_and_is_asked_again(server, partial, monkeypatch):
    monkeypatch.setattr(module, "TIMEOUT", 0.3)
    server.faults = [{"stall": (release := threading.Event())}]
    transfer(server.url, partial)
    release.set()
    assert partial.read_bytes() == server.body
    assert len(server.requests) > 1


@pytest.mark.parametrize(("status", "attempts"), [(403, 1), (404, 1), (429, 4), (500, 4)])
def test_only_failures_that_may_pass_are_retried(server, partial, status, attempts):
    server.faults = [{"status": status}] * 10
    with pytest.raises(TransferError, match=f"answered {status}"):
        transfer(server.url, partial)
    assert len(server.requests) == attempts


def test_a_redirect_is_followed_and_the_file_keeps_its_name(server, partial):
    server.faults = [{"status": 302, "headers": {"Location": "/blobs/0123"}}]
    assert transfer(server.url, partial) == "vectors.bin"
    assert [request["path"] for request in server.requests] == ["/vectors.bin", "/blobs/0123"]


@pytest.mark.parametrize(
    ("path", "disposition", "name"),
    [
        ("/my%20pairs%C3%A9.csv?dl=1", None, "my pairsé.csv"),
        ("/get?id=7", 'attachment; filename="dev.tsv"', "dev.tsv"),
        ("/get", "attachment; filename*=UTF-8''d%C3%A9v.tsv", "dév.tsv"),
        ("/get", 'attachment; filename="../../dev.tsv"', "dev.tsv"),
        ("/", None, "download"),
    ],
)
def test_the_name_is_a_bare_one_from_the_server_or_the_address(server, partial, path, disposition, name):
    server.headers = {"Content-Disposition": disposition}
    assert transfer(server.root + path, partial) == name


@pytest.mark.parametrize(("name", "unpacked"), [("pairs.csv", True), ("pairs.csv.gz", False)])
def test_compression_in_transport_gives_what_the_name_says(server, partial, name, unpacked):
    plain, server.body = server.body, gzip.compress(server.body)
    server.headers, server.faults = {"Content-Encoding": "gzip"}, [{"drop_after": 200_000}]
    transfer(f"{server.root}/{name}", partial)
    assert partial.read_bytes() == (plain if unpacked else server.body)


def test_the_proxy_settings_are_honoured(server, proxy, partial, monkeypatch):
    monkeypatch.setenv("http_proxy", proxy.root)
    transfer(server.url, partial)
    assert ([request["path"] for request in proxy.requests], server.requests) == ([server.url], [])
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    transfer(server.url, partial)
    assert (len(proxy.requests), len(server.requests)) == (1, 1)


def test_a_dead_proxy_is_named_as_the_cause(server, unreachable, partial, monkeypatch):
    monkeypatch.setenv("http_proxy", unreachable)
    with pytest.raises(TransferError, match=r"refused \(through the proxy\)"):
        transfer(server.url, partial)


def test_progress_is_shown(server, partial, capsys):
    transfer(server.url, partial)
    assert "vectors.bin: 100%" in capsys.readouterr().err
