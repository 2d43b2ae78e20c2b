import gzip
import hashlib
import io
import resource
import sys
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from random import Random

import pytest

from maxcosine.errors import InputError
from maxcosine.sources import downloads
from maxcosine.sources.downloads import TransferError, fetch, transfer
from maxcosine.sources.known import ORIGINALS, Original, identify


def leftovers(cache):
    return [file.name for file in cache.rglob("*") if file.is_file() and file.suffix != ".lock"]


@pytest.mark.parametrize("algorithm", ["md5", "sha256"])
def test_a_file_is_downloaded_once(server, cache, algorithm):
    original = Original(
        "vectors", server.url, f"{algorithm}:{hashlib.new(algorithm, server.body).hexdigest()}"
    )
    first, second = fetch(original), fetch(original)
    assert first == second and first.read_bytes() == server.body
    assert len(server.requests) == 1
    assert leftovers(cache) == ["vectors.bin"]


@pytest.mark.skipif(sys.platform != "linux", reason="the folder differs by platform")
def test_the_default_cache_is_the_users(server, tmp_path, monkeypatch):
    monkeypatch.delenv("MAXCOSINE_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "user"))
    assert fetch(server.url).is_relative_to(tmp_path / "user" / "maxcosine")


def test_files_of_one_name_from_two_addresses_stay_apart(server):
    first = fetch(f"{server.root}/a/train.csv")
    server.body = b"other"
    assert fetch(f"{server.root}/b/train.csv").read_bytes() == b"other" != first.read_bytes()


def test_a_second_job_waits_for_the_first(server, capsys):
    server.faults = [{"stall": (release := threading.Event())}]
    printed = ""
    with ThreadPoolExecutor() as pool:
        jobs = [pool.submit(fetch, server.url) for _ in range(2)]
        while "Waiting" not in printed and not any(job.done() for job in jobs):
            time.sleep(0.01)
            printed += capsys.readouterr().err
        release.set()
    assert [job.result().read_bytes() for job in jobs] == [server.body] * 2
    assert len(server.requests) == 1


def test_a_wrong_checksum_leaves_nothing(server, cache):
    found = hashlib.md5(server.body).hexdigest()
    with pytest.raises(InputError, match=f"vectors.bin .* checksum is md5:{found} instead of md5:00"):
        fetch(Original("vectors", server.url, "md5:00"))
    assert leftovers(cache) == []


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        (b"<!DOCTYPE html>\n<title>Sign in</title>", "web page"),
        (b"\xef\xbb\xbf\r\n\n<HTML><body>Quota exceeded", "web page"),
        (b"<!-- portal -->\n<html>", "web page"),
        (b"", "empty file"),
    ],
)
def test_a_page_in_place_of_the_file_leaves_nothing(server, cache, body, problem):
    server.body = body
    with pytest.raises(InputError, match=problem):
        fetch(server.url)
    assert leftovers(cache) == []


def test_data_that_only_resembles_a_page_is_kept(server):
    server.body, server.headers = b"<unk> 0.1 0.2\n<html> 0.3 0.4\n", {"Content-Type": "text/html"}
    assert fetch(server.url).read_bytes() == server.body


def test_a_disk_that_takes_no_more_leaves_nothing_and_a_rerun_succeeds(server, cache):
    server.body *= 20
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(server.body) - 1, limits[1]))
    try:
        with pytest.raises(InputError, match=r"File too large.*MAXCOSINE_CACHE"):
            fetch(server.url)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert leftovers(cache) == []
    assert fetch(server.url).read_bytes() == server.body


def test_an_unfinished_download_is_not_taken_for_the_file(server):
    server.faults = [{"drop_after": 200_000}] + [{"status": 503}] * 3
    with pytest.raises(InputError, match="503"):
        fetch(server.url)
    assert fetch(server.url).read_bytes() == server.body


@pytest.mark.parametrize("url", ["s3://bucket/train.csv", "http://", "http://127.0.0.1:port/a", "http://[/a"])
def test_an_unusable_address_is_refused(url):
    with pytest.raises(InputError, match="address"):
        fetch(url)


def md5(content):
    return f"md5:{hashlib.md5(content).hexdigest()}"


def zipped(text, comment=b""):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("glove.txt", text)
        archive.comment = comment
    return content.getvalue()


@pytest.fixture
def original(server, second):
    """A zip whose second address serves another zip of the same text."""
    text = server.body
    server.body, second.body = zipped(text), zipped(text, b"repacked")
    return Original("vectors", server.url, md5(server.body), None, second.url, ("glove.txt", md5(text)))


def test_the_second_address_is_not_asked_while_the_first_works(server, second, original):
    assert fetch(original).read_bytes() == server.body
    assert second.requests == []


@pytest.mark.parametrize("fault", ["down", "broken off", "a page", "another file"])
def test_the_second_address_stands_in_for_the_first(server, second, original, unreachable, cache, fault):
    if fault == "down":
        original = replace(original, url=f"{unreachable}/vectors.bin")
    elif fault == "broken off":
        server.faults = [{"drop_after": 200_000}] + [{"status": 503}] * 3
    else:
        server.body = b"<html>Down for maintenance" if fault == "a page" else zipped("other")
    assert fetch(original).read_bytes() == fetch(original).read_bytes() == second.body
    assert (starts(second), leftovers(cache)) == ([0], ["vectors.bin"])


def test_a_second_copy_with_other_text_is_refused_and_both_causes_are_named(server, second, original, cache):
    server.faults, second.body = [{"status": 404}], zipped("other")
    with pytest.raises(InputError, match=f"{server.url} .* 404 .* Nor can {second.url}: its checksum"):
        fetch(original)
    assert leftovers(cache) == []


def test_what_the_first_release_downloaded_is_found(cache):
    original = Original("pairs", "http://127.0.0.1:0/snli.zip", "md5:00", second_url="http://127.0.0.1:0/b")
    (kept := cache / "583c8cffb06729bf" / "snli.zip").parent.mkdir(parents=True)
    kept.touch()
    assert fetch(original) == kept


def test_a_local_copy_is_known_by_its_bytes_or_by_the_text_inside(
    server, second, original, tmp_path, monkeypatch
):
    def name_of(content):
        (file := tmp_path / "copy").write_bytes(content)
        return identify(file, hashlib.sha256(content).hexdigest())

    monkeypatch.setitem(ORIGINALS, "tiny", original)
    text = zipfile.ZipFile(io.BytesIO(server.body)).read("glove.txt")
    assert [name_of(copy) for copy in (server.body, second.body, text)] == ["tiny"] * 3
    damaged = second.body[:100] + b"damage" + second.body[106:]
    assert [name_of(other) for other in (zipped(text[1:]), text[1:], damaged)] == [None] * 3


@pytest.fixture
def partial(tmp_path):
    return tmp_path / "file.partial"


def starts(server):
    return [int(request.get("Range", "bytes=0-")[6:-1]) for request in server.requests]


@pytest.mark.parametrize(
    "headers", [{}, {"ETag": 'W/"weak"', "Last-Modified": "Mon, 01 Jan 2024 00:00:00 GMT"}]
)
def test_a_dropped_connection_is_resumed_where_it_broke(server, partial, headers):
    server.headers, server.faults = headers, [{"drop_after": 2 * downloads.CHUNK}]
    transfer(server.url, partial)
    assert partial.read_bytes() == server.body
    assert starts(server) == [0, 2 * downloads.CHUNK - 1]


@pytest.mark.parametrize("seed", range(5))
def test_any_number_of_drops_is_survived_while_bytes_keep_coming(server, partial, seed, monkeypatch):
    monkeypatch.setattr(downloads, "CHUNK", 1000)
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
    monkeypatch.setattr(downloads, "TIMEOUT", 0.3)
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
