"""Fine-tuning the last blocks of a pretrained network of images. PyTorch loads at the first fit."""

from collections.abc import Sequence

from ..errors import require_extra
from ..predictors.base import Predictor
from ..preparation import Preparation
from ..pretrained.embedder import Embedder
from ..space import Choice, Float, Int, Params, Space
from ..supervised.data.rows import Rows, Shape
from ..supervised.family import Family, Fitting

DEFAULT_EPOCHS = 4
PASSES_A_FIT = 2 + 2 * DEFAULT_EPOCHS
"""About what a default fit takes, in passes of the frozen network over its images."""


class FineTune(Family):
    """Trains the last blocks of `embedder`'s backbone further, on `device`."""

    name = "finetune"
    library = "transformers"
    calibrated = True
    cost_power = 1.0
    stores_trials = False

    def __init__(self, embedder: Embedder, device: str) -> None:
        self.embedder = embedder
        self.device = device

    def finds_gpu(self, device: str) -> bool:
        require_extra("torch", "images")
        from ..pretrained.networks import has_gpu

        return has_gpu(device)

    def space(self, shape: Shape) -> Space:
        return Space(
            {
                "trained_share": Float(0.1, 0.5, step=0.05),
                "learning_rate": Float(1e-5, 1e-3, log=True),
                "epochs": Int(2, 3 * DEFAULT_EPOCHS, log=True),
                "jitter": Float(0.0, 0.2),
                "mirror": Choice([False, True]),
            }
        )

    def starts(self, shape: Shape) -> Sequence[Params]:
        default = {
            "trained_share": 0.25,
            "learning_rate": 1e-4,
            "epochs": DEFAULT_EPOCHS,
            "jitter": 0.05,
            "mirror": True,
        }
        return [default]

    def fit(self, train: Rows, params: Params, run: Fitting, seed: int = 0) -> Predictor:
        self.embedder.load(Preparation())
        from .finetune_training import fine_tune

        return fine_tune(self.embedder.backbone, train, params, run, seed, self.device)
