from maxcosine.project.stage import run

run(lambda params: None)
