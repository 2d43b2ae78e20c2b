from maxcosine.project.stage import run


def main(params):
    rows = ["model,dropout,seed,dev_accuracy,test_accuracy"]
    for model in params.grid.variants:
        accuracy = (params.paths.train(model) / "accuracy").read_text()
        rows.append(f"{model},0.1,1,{accuracy},{accuracy}")
    params.paths.report.mkdir(parents=True)
    (params.paths.report / "results.csv").write_text("\n".join(rows))


run(main)
