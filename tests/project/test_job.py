import os

import pytest

from maxcosine.project import job


@pytest.mark.parametrize(("second_job", "second_gpu"), [("7", "1"), ("8", "0")])
def test_a_gpu_is_taken_only_within_its_own_allocation(second_job, second_gpu, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SLURM_JOB_ID", "7")
    monkeypatch.setenv(job.VISIBLE, "0,1")
    with job.own_gpu(True):
        assert os.environ[job.VISIBLE] == "0"
        monkeypatch.setenv("SLURM_JOB_ID", second_job)
        monkeypatch.setenv(job.VISIBLE, "0,1")
        with job.own_gpu(True):
            assert os.environ[job.VISIBLE] == second_gpu
