"""`maxcosine track`: the track stage's work, whether or not the pipeline thinks it is due."""


def command() -> None:
    """Log this project's results in MLflow. Rebuilds a deleted database, and adds nothing twice."""
    from maxcosine.config.params import Params
    from maxcosine.export.mlflow_model import package
    from maxcosine.tracking.update import track

    track(Params.load(), package)
