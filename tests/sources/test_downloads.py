import hashlib
import resource
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from maxcosine.errors import InputError
from maxcosine.sources.downloads import fetch


def leftovers(cache):
    return [file.name for file in cache.rglob("*") if file.is_file() and file.suffix != ".lock"]


@pytest.mark.parametrize("algorithm", ["md5", "sha256"])
def test_a_file_is_downloaded_once(server, cache, algorithm):
    expected = f"{algorithm}:{hashlib.new(algorithm, server.body).hexdigest()}"
    first, second = fetch(server.url, expected), fetch(server.url, expected)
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
        fetch(server.url, "md5:00")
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
