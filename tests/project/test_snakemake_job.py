import os

import pytest

from maxcosine.project import snakemake_job


@pytest.mark.parametrize(("second_job", "second_gpu"), [("7", "1"), ("8", "0")])
def test_a_gpu_is_taken_only_within_its_own_allocation(second_job, second_gpu, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SLURM_JOB_ID", "7")
    monkeypatch.setenv(snakemake_job.VISIBLE, "0,1")
    with snakemake_job.own_gpu(True):
        assert os.environ[snakemake_job.VISIBLE] == "0"
        monkeypatch.setenv("SLURM_JOB_ID", second_job)
        monkeypatch.setenv(snakemake_job.VISIBLE, "0,1")
        with snakemake_job.own_gpu(True):
            assert os.environ[snakemake_job.VISIBLE] == second_gpu
