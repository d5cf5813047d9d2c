"""What this plugin adds to imvc."""

import imvc

IMVC_INTERFACE = 1


@imvc.hookimpl
def imvc_stages() -> list[imvc.StageSpec]:
    return [imvc.StageSpec("votes", "imvc_votes.fusion:Votes", "Cluster each view, and vote.")]


@imvc.hookimpl
def imvc_methods() -> list[imvc.MethodSpec]:
    stages = ["normalize", "votes", {"kmeans": {"unit_rows": True}}]
    return [imvc.MethodSpec("votes", stages, "plugin", "A vote among the views.", cost="n")]
