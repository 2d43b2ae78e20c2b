"""What the links in the download stage's output rely on in DVC."""

import shutil
import zipfile

from dvc.repo import Repo

from maxcosine.config import preset
from maxcosine.project import scaffold
from maxcosine.sources.demo.pairs import write_corpus


def test_dvc_sees_changes_to_local_sources_and_never_harms_them(tmp_path, monkeypatch):
    with zipfile.ZipFile(write_corpus(tmp_path)) as archive:
        pairs = archive.extract("demo_nli/demo_nli_dev.jsonl", tmp_path)
    (own := tmp_path / "my pairs").mkdir(mode=0o750)
    shutil.copy(pairs, own / "train.jsonl")
    extra = shutil.copy(pairs, tmp_path / "extra.jsonl")
    scaffold.create(project := tmp_path / "project")
    settings = ["sources.corpus=../my pairs", "evaluation_sets={extra: ../extra.jsonl}"]
    preset.write("demo", settings, project / "params.yaml")
    monkeypatch.chdir(project)
    stages = ["download@corpus", "download@evaluation_sets", "prepare"]

    with Repo() as repo:
        repo.reproduce("prepare")
        assert repo.status(stages) == {}
        shutil.copy(pairs, own / "dev.jsonl")
        assert list(repo.status(stages)) == ["prepare"]
        extra.write_bytes(extra.read_bytes() * 2)
        assert "download@evaluation_sets" in repo.status(stages)

        before = [(path.stat().st_mode, path.stat().st_size) for path in (extra, own, *own.iterdir())]
        with repo.lock:
            for name in stages:
                repo.stage.get_target(name).remove_outs()
    assert not (project / "data/demo/download/corpus").exists()
    assert [(path.stat().st_mode, path.stat().st_size) for path in (extra, own, *own.iterdir())] == before
