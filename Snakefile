"""The pipeline for Snakemake. dvc.yaml has the same stages, and a test compares the two.

Each job has DVC run and record one stage, so after either engine the other has nothing to do.
"""

import sys

sys.path.insert(0, "src")
from maxcosine.project.snakefile import Project

project = Project(config, main=workflow.is_main_process)
if_stale = project.if_stale
NAME, MODELS = project.params.name, project.params.grid.models
DATA, REPORTS, LOGS = f"data/{NAME}", f"reports/{NAME}", f"logs/{NAME}"
CORES = workflow.resource_settings.cores or 1
JOB = "PYTHONPATH=src${PYTHONPATH:+:$PYTHONPATH} exec python -m maxcosine.project.snakemake_job"


wildcard_constraints:
    source="[^/]+", library="[^/]+", space="[^/]+", model="[^/]+"


onstart:
    project.check_report()
    project.keep_members()
    project.relay_notices(LOGS)


onsuccess:
    project.print_results()


rule all:
    input: f"{DATA}/stamps", f"{DATA}/track.json"


rule check:
    input: if_stale("check")
    output: directory(f"{DATA}/stamps")
    log: f"{LOGS}/check.log"
    priority: 1
    threads: CORES  # so that it runs first, and alone
    localrule: True
    shell: "{JOB} check &> {log:q}"


rule download:
    input: if_stale("download@{source}")
    output: directory(f"{DATA}/download/{{source}}")
    log: f"{LOGS}/download-{{source}}.log"
    localrule: True  # compute nodes often have no internet
    shell: "{JOB} download@{wildcards.source:q} &> {log:q}"


rule prepare:
    input: expand(rules.download.output, source=["corpus", "evaluation_sets"]), if_stale("prepare")
    output: directory(f"{DATA}/prepare")
    log: f"{LOGS}/prepare.log"
    resources: mem_mb=5000, runtime=20
    shell: "{JOB} prepare &> {log:q}"


rule embed:
    input: rules.prepare.output, f"{DATA}/download/{{library}}", if_stale("embed@{library}")
    output: directory(f"{DATA}/embed/{{library}}")
    log: f"{LOGS}/embed-{{library}}.log"
    resources: mem_mb=5000, runtime=30
    shell: "{JOB} embed@{wildcards.library:q} &> {log:q}"


rule encode:
    input: rules.prepare.output, f"{DATA}/download/encoder", if_stale("encode")
    output: directory(f"{DATA}/encode")
    log: f"{LOGS}/encode.log"
    threads: CORES if project.params.encoder else 1
    resources: mem_mb=5000, runtime=240, gpu=project.gpus if project.params.encoder else 0
    shell: "{JOB} encode {resources.gpu} &> {log:q}"


rule match:
    input: expand(rules.embed.output, library=["glove", "word2vec"]), rules.encode.output, if_stale("match@{space}")
    output: directory(f"{DATA}/match/{{space}}")
    log: f"{LOGS}/match-{{space}}.log"
    resources: mem_mb=5000, runtime=20
    shell: "{JOB} match@{wildcards.space:q} &> {log:q}"


rule forecast:
    input: expand(rules.match.output, space=["single", "both"]), if_stale("forecast")
    output: f"{DATA}/forecast"
    log: f"{LOGS}/forecast.log"
    priority: 1
    threads: CORES  # so that it runs before training, and alone
    resources: mem_mb=6000, runtime=20
    shell: "{JOB} forecast &> {log:q}"


rule train:
    input: expand(rules.match.output, space=["single", "both"]), if_stale("train@{model}")
    output: directory(f"{DATA}/train/{{model}}")
    log: f"{LOGS}/train-{{model}}.log"
    params: stage=lambda wildcards: project.stage("train@{model}", wildcards)
    threads: lambda wildcards: project.threads(wildcards.model, CORES)
    resources: mem_mb=12000, runtime=1440, gpu=project.gpus
    shell: "{JOB} {params.stage:q} {resources.gpu} &> {log:q}"


rule predict:
    input: f"{DATA}/train/{{model}}", if_stale("predict@{model}")
    output: directory(f"{DATA}/predict/{{model}}")
    log: f"{LOGS}/predict-{{model}}.log"
    params: stage=lambda wildcards: project.stage("predict@{model}", wildcards)
    threads: lambda wildcards: project.threads(wildcards.model, CORES)
    resources: mem_mb=6000, runtime=60, gpu=project.gpus
    shell: "{JOB} {params.stage:q} {resources.gpu} &> {log:q}"


rule ensemble:
    input: expand(rules.predict.output, model=MODELS), if_stale("ensemble")
    output: directory(f"{DATA}/ensemble"), f"{DATA}/predictions.parquet"
    log: f"{LOGS}/ensemble.log"
    resources: mem_mb=4000, runtime=20
    shell: "{JOB} ensemble &> {log:q}"


rule report:
    input: f"{DATA}/ensemble", if_stale("report")
    output:
        report([f"{REPORTS}/report.html", f"{REPORTS}/results.csv"], category="Results"),
        f"{REPORTS}/README.md", f"{REPORTS}/metrics.json"
    log: f"{LOGS}/report.log"
    resources: mem_mb=5000, runtime=30
    shell: "{JOB} report &> {log:q}"


rule export:
    input: f"{DATA}/ensemble", if_stale("export")
    output: directory(f"{DATA}/model")
    log: f"{LOGS}/export.log"
    resources: mem_mb=5000, runtime=20
    shell: "{JOB} export &> {log:q}"


rule track:
    input: rules.report.output, rules.export.output, rules.forecast.output, if_stale("track")
    output: f"{DATA}/track.json"
    log: f"{LOGS}/track.log"
    resources: mem_mb=4000, runtime=30
    shell: "{JOB} track &> {log:q}"


project.put_times_in_order(workflow.rules)
