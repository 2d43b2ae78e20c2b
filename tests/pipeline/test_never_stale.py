"""Changes that must reach the results. These run the real stages under the real engines."""

import shutil
import subprocess

from dvc.repo import Repo

from maxcosine.corpus.tokenised import Corpus


def train_pairs(project, engine):
    project.run(engine, "prepare")
    return len(Corpus.load(project.root / "data/demo/prepare").splits["train"])


def test_a_change_after_the_project_was_copied_without_links(small, tmp_path, project_at):
    subprocess.run(["cp", "-rL", small.root, tmp_path / "copy"], check=True)
    copy = project_at(tmp_path / "copy")
    copy.write_pairs(copy.root / "pairs/train.csv", 50, seed=5)
    assert train_pairs(copy, "snakemake") == 50


def test_a_link_above_the_source_that_is_pointed_elsewhere_and_a_change_in_a_dvc_repository(small, tmp_path):
    old, new = (shutil.copytree(small.root / "pairs", tmp_path / name / "pairs") for name in ("old", "new"))
    small.write_pairs(new / "train.csv", 50, seed=5)
    Repo.init(new, no_scm=True).close()
    (link := tmp_path / "current").symlink_to(old.parent.name)
    small.set("sources.corpus=../current/pairs")
    assert train_pairs(small, "dvc") == 96
    link.unlink()
    link.symlink_to(new.parent.name)
    assert train_pairs(small, "dvc") == 50
    small.write_pairs(new / "train.csv", 40, seed=5)
    assert train_pairs(small, "dvc") == 40


def test_a_source_that_is_edited_while_prepare_reads_it(small):
    script = small.root / "stages/prepare.py"
    original = script.read_text()
    edit = """
def prepare(*arguments, real=prepare):
    prepared = real(*arguments)
    if Path("edit now").exists():
        Path("edit now").rename("pairs/train.csv")
    return prepared

from pathlib import Path
if __name__"""
    script.write_text(original.replace("\nif __name__", edit))
    small.write_pairs(small.root / "edit now", 50, seed=5)
    assert "pairs changed while the pipeline ran" in small.call("dvc", "repro", "prepare", status=255)
    assert train_pairs(small, "dvc") == 50


def test_a_commit_from_before_a_source_was_renamed_still_runs(small, tmp_path):
    small.call("git", "mv", "pairs", "renamed")
    small.write_pairs(small.root / "renamed/train.csv", 50, seed=5)
    small.set("sources.corpus=renamed")
    assert train_pairs(small, "dvc") == 50
    small.commit()
    small.call("git", "checkout", "HEAD~")
    assert train_pairs(small.copy(tmp_path / "copy"), "dvc") == 96
    assert train_pairs(small, "snakemake") == 96


def test_untouched_local_files_leave_both_engines_idle(finished_small):
    assert finished_small.run("dvc", "ensemble") == {"watch@local"}
    assert "Nothing to be done" in finished_small.call("snakemake", "-n", "ensemble")


def test_a_bad_evaluation_set_stops_the_run_before_anything_is_deleted(small):
    (small.root / "more.csv").write_text("premise,hypothesis,label\na cat,a dog,neutral\na cat,a dog,maybe\n")
    small.set("evaluation_sets={more: more.csv}")
    output = small.fail("dvc")
    assert "failed to reproduce 'check'" in output and "more.csv, line 3" in output
    assert (small.root / "data/demo/prepare/corpus.json").exists()


def test_export_after_half_a_run_is_refused(small):
    small.write_pairs(small.root / "pairs/test.csv", 30, seed=5)
    small.run("dvc", "match")
    assert "Run the pipeline" in small.call("maxcosine", "export", "base", "exports/base", status=1)


def test_an_edit_to_training_trains_again(small):
    small.append("src/maxcosine/training/batches.py", "\nEDITED = True\n")
    assert "train@base" in small.run("dvc", "--single-item", "train@base")
    assert small.epochs() == [(1, 1), (1, 2)]
    assert "the code changed" in small.said


def test_a_list_of_files_an_archives_member_and_vectors_from_the_corpus_follow_their_files(small):
    small.write_pairs(small.root / "more.csv", 20, seed=5)
    small.call("tar", "-cf", "more.tar", "more.csv", "vectors.txt")
    splits = "{train: [pairs/train.csv, more.tar/more.csv], dev: pairs/dev.csv, test: pairs/test.csv}"
    small.set(f"sources.corpus={splits}", "sources.glove=from-corpus")
    assert train_pairs(small, "dvc") == 116
    small.write_pairs(small.root / "more.csv", 30, seed=5)
    small.call("tar", "-cf", "more.tar", "more.csv", "vectors.txt")
    assert "embed@glove" in small.run("dvc", "embed@glove")
    assert len(Corpus.load(small.root / "data/demo/prepare").splits["train"]) == 126
