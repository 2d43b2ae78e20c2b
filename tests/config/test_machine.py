import builtins
import io
import os
import sys

import pytest

from maxcosine.config.machine import cores

QUOTA = "/sys/fs/cgroup/cpu.max"


@pytest.mark.skipif(sys.platform != "linux", reason="quotas are Linux's")
@pytest.mark.parametrize(
    ("quota", "stated", "expected"), [("150000", "", 2), ("max", "", 48), ("150000", "3", 3)]
)
def test_the_cores_are_those_of_a_containers_quota_unless_stated(monkeypatch, quota, stated, expected):
    exists, opened = os.path.exists, open
    monkeypatch.setenv("OMP_NUM_THREADS", stated)
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(48))
    monkeypatch.setattr(os.path, "exists", lambda path: path == QUOTA or exists(path))
    monkeypatch.setattr(
        builtins,
        "open",
        lambda path, *a, **k: io.StringIO(f"{quota} 100000") if path == QUOTA else opened(path, *a, **k),
    )
    assert cores() == expected
