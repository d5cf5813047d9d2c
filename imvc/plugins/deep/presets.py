"""The deep methods with their authors' sizes and schedules, on every column and without noise.

No program of IMC-DSM, AIMC or CRA is known, so theirs are full-length schedules of our own.
"""

from typing import Any

from imvc import StageEntry


def _paper(
    name: str,
    following: list[StageEntry],
    epochs: tuple[int, int],
    rates: tuple[float, float],
    **params: Any,
) -> tuple[str, list[StageEntry]]:
    params |= {"pretrain_epochs": epochs[0], "pretrain_learning_rate": rates[0]}
    params |= {"epochs": epochs[1], "learning_rate": rates[1]}
    plain = {"rescale": False, "noise": 0.0, "anneal": False, "batch_size": 256}
    return name, ["min-max", {name: plain | params}, *following]


PAPERS = dict(
    [
        _paper(
            "cpspan",
            [{"code-fill": {"n_neighbors": 1}}, "concatenate", "kmeans"],
            epochs=(200, 50),
            rates=(5e-4, 1e-4),
            hidden=(500, 500, 2000),
            code_size=10,
            sample_weight=1e-3,
            prototype_weight=1e-3,
            centre_codes=False,
        ),
        _paper(
            "imc-dsm",
            ["kmeans"],
            epochs=(100, 30),
            rates=(1e-3, 1e-4),
            hidden=(256,),
            n_neighbors=5,
            graph_weight=0.1,
        ),
        _paper(
            "pmvc-cgan",
            ["argmax"],
            epochs=(4, 8),
            rates=(1e-4, 1e-4),
            hidden=(500, 300),
            code_size=100,
            batch_size=1,
            adversarial_epochs=4,
            adversarial_weight=1.0,
        ),
        _paper(
            "aimc",
            ["kmeans"],
            epochs=(50, 50),
            rates=(1e-3, 1e-4),
            hidden=(512, 256),
            code_size=64,
            completed_epochs=50,
        ),
        _paper(
            "completer",
            ["kmeans"],
            epochs=(100, 400),
            rates=(1e-4, 1e-4),
            hidden=(1024, 1024, 1024),
            code_size=128,
            predictor_hidden=(128, 256, 128),
            reconstruction_weight=0.1,
        ),
        _paper(
            "cra",
            ["concatenate", "kmeans"],
            epochs=(30, 50),
            rates=(1e-3, 1e-4),
            hidden=(256,),
            n_blocks=5,
            max_width=None,
        ),
        _paper(
            "vigan",
            ["concatenate", "kmeans"],
            epochs=(5, 40),
            rates=(2e-4, 2e-4),
            hidden=(400,),
            joint_hidden=(500, 200, 400, 500),
            batch_size=1,
            adversarial_epochs=5,
            adversarial_weight=0.2,
            max_width=None,
        ),
    ]
)
