"""The paper's visual features: the last hidden layer of ImageNet AlexNet."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

from venue.encoders.base import Encoder, Network, frame_network
from venue.encoders.weights import digest_weights, load_weights
from venue.errors import VenueError
from venue.hardware import fastest_dtype
from venue.media.sampling import Sampling

if TYPE_CHECKING:
    import torch

log = logging.getLogger(__name__)

WEIGHTS_FILE = "alexnet-owt-7be5be79.pth"


class AlexNet(Encoder):
    """4,096 features of one frame a second. `source` is a file of weights, else torchvision's."""

    name = "alexnet"
    sampling = Sampling(224, "crop", 256, "bilinear")

    def __init__(self, source: str = "", revision: str = "") -> None:
        super().__init__(source, digest_weights(source or _download()))
        self.views = {"visual": 4096}

    def load(self, device: torch.device) -> Network:
        import torch

        with torch.device("meta"):
            model = _architecture()
        load_weights(model, self.source or _download(), "AlexNet")
        dtype = fastest_dtype(device)
        model = model.eval().to(device, dtype, memory_format=torch.channels_last)
        hidden = torch.nn.Sequential(
            model["features"], torch.nn.Flatten(), model["classifier"][:-1]
        )
        return frame_network(hidden, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225), device, dtype)


def _architecture() -> Any:
    """torchvision's AlexNet under its own layer names. Importing torchvision takes a second."""
    from torch import nn

    features: list[nn.Module] = []
    for shape in [
        (3, 64, 11, 4, 2),
        (64, 192, 5, 1, 2),
        (192, 384, 3, 1, 1),
        (384, 256, 3, 1, 1),
        (256, 256, 3, 1, 1),
    ]:
        features += [nn.Conv2d(*shape), nn.ReLU(inplace=True)]
        features += [nn.MaxPool2d(3, 2)] if len(features) in (2, 5, 12) else []
    classifier: list[nn.Module] = []
    for width in (9216, 4096):
        classifier += [nn.Dropout(), nn.Linear(width, 4096), nn.ReLU(inplace=True)]
    parts = {"features": features, "classifier": [*classifier, nn.Linear(4096, 1000)]}
    return nn.ModuleDict({name: nn.Sequential(*layers) for name, layers in parts.items()})


def _download() -> str:
    """The file of torchvision's ImageNet weights, fetched into torch's cache if need be."""
    import torch

    path = Path(torch.hub.get_dir(), "checkpoints", WEIGHTS_FILE)
    if not path.exists():
        from torchvision.models import AlexNet_Weights

        weights = AlexNet_Weights.IMAGENET1K_V1
        log.info("Downloading AlexNet (%.0f MB), once.", weights.meta["_file_size"])
        try:
            weights.get_state_dict(progress=False, check_hash=True, weights_only=True)
        except (OSError, RuntimeError) as error:
            raise VenueError(
                f"AlexNet's ImageNet weights could not be downloaded: {error}\n"
                f"Fetch {weights.url} elsewhere and give it as --weights FILE, "
                "or use --visual timm:resnet18.a1_in1k or --recipe classic."
            ) from None
    return str(path)
