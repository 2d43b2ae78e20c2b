"""Refuses a sweep of a key that reaches no model, since its report would say that the key does not matter."""

from collections.abc import Sequence
from contextlib import chdir

from maxcosine.config import grid
from maxcosine.config.catalog import MODELS
from maxcosine.config.params import Params
from maxcosine.corpus.tokenised import Corpus
from maxcosine.errors import InputError
from maxcosine.evaluation.arms import grouped
from maxcosine.members.start_from import keys_for
from maxcosine.project.workspace import Workspace
from maxcosine.vectors.space import Space


def check_reach(workspaces: Sequence[Workspace]) -> None:
    """Each key must make a difference between some arms that differ in it alone. `match` must have run."""
    plans, first = [(each.combination.values, _plan(each)) for each in workspaces], workspaces[0].combination
    for key in first.values:
        lines = grouped(plans, lambda each: repr(each[0] | {key: None}))  # noqa: B023
        if all(plan == line[0][1] for line in lines for _, plan in line):
            raise InputError(
                f"These values of {key} all give the same members and ensembles, so there is nothing to "
                f"compare. {_advice(key, first.params)}"
            )


def _plan(workspace: Workspace) -> set[tuple[object, ...]]:
    """Each member's key, when it stops, and how it is joined with others."""
    params, plan = workspace.combination.params, set[tuple[object, ...]]()
    with chdir(workspace.root):
        corpus = Corpus.load(params.paths.prepare)
        for model in params.grid.models:
            keys = keys_for(params, model, corpus, Space.load(params.paths.match(MODELS[model].space)))
            members, own = grid.members(params, model), keys.settings
            average = len({member.seed for member in members}) > 1 and params.ensemble.average
            plan |= {(keys.of(member), own.epochs, own.patience, average) for member in members}
    return plan


def _advice(key: str, params: Params) -> str:
    own = "dropout" if key == "grid.dropouts" else key.removeprefix("train.")
    models = [model for model in params.grid.baselines if vars(params.baselines[model]).get(own) is not None]
    if overrides := ", ".join(f"baselines.{model}.{own}" for model in models):
        return f"It is overridden by {overrides}. Sweep that."
    return "No model in the grid uses it, or none can tell these values apart."
