import subprocess
import sys
from pathlib import Path

import pytest

OPEN = """
import sys
sys.modules["maxcosine_english"] = sys.modules["huggingface_hub"] = sys.modules["torch"] = None
from maxcosine import Predictor
print(*Predictor.load(sys.argv[1]).predict([("The old dog runs.", "A cat sings.")])[0].probabilities.values())
"""


def test_a_model_that_an_earlier_release_fine_tuned_answers_as_it_did_without_the_one_it_started_from():
    """Users rely on this. If it fails, change the code and never the stored files."""
    stored = Path(__file__).with_name("format4-encoder")
    said = subprocess.check_output([sys.executable, "-c", OPEN, stored], text=True)
    assert list(map(float, said.split())) == pytest.approx([0.42101, 0.3562, 0.22279], abs=1e-3)
