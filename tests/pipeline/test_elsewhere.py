"""The real stages, started from a notebook or in one of DVC's temporary copies."""

import shutil

KERNEL = "module://matplotlib_inline.backend_inline"


def test_a_notebooks_plotting_backend_does_not_reach_a_stage_or_a_command(small):
    (small.root / "stages/draw.py").write_text(
        "import matplotlib.pyplot as plt\nplt.figure().savefig('a.png')"
    )
    small.call("python", "-m", "stages.draw", MPLBACKEND=KERNEL)
    assert (small.root / "a.png").exists()
    small.call("maxcosine", "report", "data/demo/predict", "--name", "joined", MPLBACKEND=KERNEL)
    assert (small.root / "reports/joined/report.html").exists()


def test_a_temporary_experiment_reads_ignored_sources_and_leaves_its_members_in_the_store(small):
    shutil.move(small.root / "pairs", small.root / "data/pairs")
    shutil.move(small.root / "vectors.txt", small.root.parent)
    small.set("sources.corpus=data/pairs", "sources.glove=../vectors.txt")
    small.commit()
    said = small.call("dvc", "exp", "run", "--temp", "-S", "grid.seeds=[1,2]", "train@base")
    assert "1 members trained and 1 kept" in said
    assert len(list(small.root.glob("store/base/dropout0.1-seed2-*"))) == 1
