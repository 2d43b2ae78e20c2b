import random

import pytest
import yaml
from dvc.utils.serialize import parse_yaml

from maxcosine.config import dialect, preset
from maxcosine.config.params import Params
from maxcosine.errors import InputError


def test_a_value_without_quotes_means_what_it_means_to_dvc():
    chance = random.Random(0)
    words = ["".join(chance.choices("0118eEoxb._-+:", k=chance.randint(1, 5))) for _ in range(2000)]
    for word in [*words, "yes", "No", "on", "OFF", "True", "~", "Null", "", "-.inf", "2024-01-02", "1:30.5"]:
        try:
            theirs = parse_yaml(f"a: {word}", "")
        except Exception:
            with pytest.raises(yaml.YAMLError):
                dialect.load(f"a: {word}")
        else:
            assert repr(dialect.load(f"a: {word}")) == repr(theirs), word


def test_params_are_read_so_and_a_key_given_twice_is_refused_with_its_line(tmp_path):
    file, demo = tmp_path / "params.yaml", preset.DEMO.read_text()
    file.write_text(demo.replace("hidden: 32", "hidden: 010").replace("labels: null", "labels: [yes, no]"))
    assert (Params.load(file).train.hidden, Params.load(file).corpus.labels) == (10, ("yes", "no"))
    file.write_text("name: a\ntrain: {hidden: 8}\ntrain: {epochs: 2}\n")
    with pytest.raises(InputError, match=r"(?s)params\.yaml: train is given twice.*line 3"):
        Params.load(file)
