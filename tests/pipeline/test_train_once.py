"""Changes that must not cost a finished member. These run the real stages under the real engines."""

import shutil

import numpy as np

from maxcosine.members.record import Record

MEMBER = "data/demo/train/base/dropout0.1-seed1"
TRAIN = "dvc", "--single-item", "train"
MINE = '''"""A bag of words."""

import torch

from maxcosine.models.layers import Linear, Model
from maxcosine.models.sequences import pool


class Bag(Model):
    def __init__(self, size):
        super().__init__()
        self.decide = Linear(size, 2 * size.width, size.classes)
        self.scale = torch.nn.Parameter(torch.ones(size.members))

    def forward(self, batch):
        pooled = pool(batch.vectors(batch.hypothesis.words), batch.hypothesis)
        return self.decide(pooled) * self.scale[:, None, None]
'''


def test_a_new_evaluation_set_costs_one_predict_stage(trained):
    trained.write_pairs(trained.root / "more.csv", 12, seed=9)
    trained.append("more.csv", "an unheard word,another one,neutral\n")
    trained.set("evaluation_sets={more: more.csv}")
    assert "predict@base" in trained.run("dvc", "predict@base")
    assert trained.epochs() == []
    assert len(Record.probabilities(trained.root / MEMBER.replace("train", "predict"))["more"]) == 13


def test_another_device_or_a_comment_reruns_nothing_after_the_train_stage(trained):
    trained.set("train.device=cpu", "train.threads=2")
    trained.append("stages/train.py", '\n\n# A comment.\n"""And a docstring."""\n')
    assert trained.run("dvc", "ensemble") & {"train@base", "predict@base", "ensemble"} == {"train@base"}
    assert trained.epochs() == []


def test_a_message_or_a_comment_in_the_library_trains_nothing(trained):
    trained.append("src/maxcosine/training/step.py", '\n\n# A comment.\n"""And a docstring."""\n')
    trained.append("src/maxcosine/members/store.py", 'MESSAGE = "Other words."\n')
    assert "train@base" in trained.run(*TRAIN) and trained.epochs() == []


def test_more_epochs_continue_and_end_as_an_unbroken_run_would(trained):
    trained.set("train.epochs=4", "train.patience=9")
    trained.run("snakemake", "data/demo/train/base")
    assert trained.epochs() == [(1, 3), (1, 4)]
    continued = Record.weights(trained.root / MEMBER)

    for folder in ("store", "data/demo/train"):  # and this is all that a bare GPU node runs
        shutil.rmtree(trained.root / folder)
    assert "epoch 1:" in trained.call("python", "-m", "stages.train", "--model", "base")
    np.testing.assert_equal(Record.weights(trained.root / MEMBER), continued)


def test_a_grid_grows_in_a_clone_after_dvc_pull(small, tmp_path):
    clone = small.clone(tmp_path / "clone", "train@base")
    clone.call("dvc", "pull", "train@base")
    shutil.rmtree(tmp_path / "remote")
    shutil.rmtree(clone.root / ".dvc/cache")
    clone.set("grid.seeds=[1, 2]")
    clone.run("dvc", "match")
    clone.run("snakemake", "data/demo/train/base")
    assert clone.epochs() == [(2, 1), (2, 2)]


def test_a_grid_grows_from_a_commit_whose_members_only_the_cache_holds(trained):
    for folder in ("store", "data/demo/train"):
        shutil.rmtree(trained.root / folder)
    trained.set("grid.seeds=[1, 2]")
    trained.run(*TRAIN)
    assert trained.epochs() == [(2, 1), (2, 2)]


def test_a_members_retraining_is_explained_first_and_the_old_one_is_kept(trained):
    before = (trained.root / MEMBER / "run.json").read_bytes()
    trained.set("train.learning_rate=0.04")
    trained.run("snakemake", "data/demo/train/base")
    reason = "dropout0.1-seed1 trains again, because learning_rate is 0.04, not 0.05"
    assert trained.logs().index(reason) < trained.logs().index("epoch 1:")
    assert trained.terminal.count(reason) == 1
    trained.set("train.learning_rate=0.05")
    trained.run(*TRAIN)
    assert trained.epochs() == [] and (trained.root / MEMBER / "run.json").read_bytes() == before


def test_another_experiment_takes_its_members_from_the_projects_store(trained):
    trained.set("name=second")
    assert "train@base" in trained.run("dvc", "train@base") and trained.epochs() == []


def test_an_edit_to_a_users_helper_trains_their_model_again(trained):
    (trained.root / "models/_helpers").mkdir()
    (trained.root / "models/_helpers/scale.py").write_text("FACTOR = 1\n")
    helped = (
        MINE.replace("return self", "return FACTOR * self") + "from models._helpers.scale import FACTOR\n"
    )
    (trained.root / "models/mine.py").write_text(helped)
    trained.call("maxcosine", "set", "grid.variants=[base, mine]")
    trained.run("dvc", "train")
    (trained.root / "models/_helpers/scale.py").write_text("FACTOR = 2.0\n")
    trained.run(*TRAIN)
    assert trained.epochs() == [(1, 1), (1, 2)] and "mine: 1 members trained" in trained.said


def test_nothing_is_stored_under_the_key_of_code_that_did_not_run(trained):
    """This model edits itself as it is imported, which is after its key has been read."""
    edit = "with open(__file__, 'a') as file:\n    file.write('EDITED = 1\\n')\n"
    (trained.root / "models/mine.py").write_text(MINE + edit)
    said = trained.call("python", "-m", "stages.train", "--model", "mine", status=1)
    assert "models/mine.py changed while this stage ran" in said
    assert not list((trained.root / "store/mine").rglob("*.safetensors"))


def test_a_damaged_member_comes_back_from_dvcs_cache(trained):
    whole = (trained.root / MEMBER / "weights.safetensors").read_bytes()
    for file in [trained.root / MEMBER / "weights.safetensors", *trained.root.glob("store/base/*/weights.*")]:
        file.write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
    trained.run(*TRAIN)
    assert trained.epochs() == [] and (trained.root / MEMBER / "weights.safetensors").read_bytes() == whole


def test_a_stale_member_is_not_scored(trained):
    trained.set("train.learning_rate=0.04")
    said = trained.call("python", "-m", "stages.predict", "--model", "base", status=1)
    assert "dropout0.1-seed1 is from other data, settings or code" in said
