"""Seeds of the same parity give the same output."""

from maxcosine.project.stage import run


def main(params):
    (params.paths.prepare).mkdir(parents=True)
    (params.paths.prepare / "parity").write_text(str(params.corpus.seed % 2))


run(main)
