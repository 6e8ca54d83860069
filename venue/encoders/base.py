"""What extraction needs to know about a frozen encoder."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from venue.datasets.dataset import Identity
from venue.errors import VenueError
from venue.files import fingerprint
from venue.media import DECODING_VERSION
from venue.media.sampling import Sampling

if TYPE_CHECKING:
    import torch

Network = Callable[[Sequence[Any]], Sequence[np.ndarray]]
"""Maps a batch of inputs to one array each: (n_frames, width) for pictures, else (width,)."""

_loaded: dict[tuple[str, str, str], Any] = {}


class Encoder:
    """A frozen encoder of one modality. Making one is cheap: no network is loaded until needed.

    `source` is a hub id, a folder or a file, and `revision` pins the weights found there.
    """

    name: ClassVar[str]
    views: dict[str, int]
    """The name and width of each block of its output."""
    sampling: Sampling | None = None
    """The frames that a visual encoder wants."""
    rate: int | None = None
    """The sample rate that an audio encoder wants."""
    prepare: Callable[[np.ndarray], np.ndarray] | None = None
    """Work on the frames or the waveform that needs no torch. It runs in the decoding workers."""

    def __init__(self, source: str = "", revision: str = "") -> None:
        self.source, self.revision = source, revision

    @classmethod
    def remake(cls, source: str, identity: Identity) -> Self:
        """The encoder that `identity` records, with its weights at `source`."""
        return cls(source, identity["revision"])

    def preprocessing(self) -> dict[str, Any]:
        """Every setting that changes the output."""
        if self.sampling:
            # A tuple would come back from JSON as a list, and be unequal.
            return {
                key: list(value) if isinstance(value, tuple) else value
                for key, value in asdict(self.sampling).items()
                if value is not None
            }
        return {"rate": self.rate} if self.rate else {}

    @property
    def identity(self) -> Identity:
        """What a store or a model records of this encoder."""
        identity: Identity = {
            "name": self.name,
            "source": self.source,
            "revision": self.revision,
            "preprocessing": self.preprocessing(),
            "views": self.views,
        }
        if self.sampling or self.rate:
            identity["decoding"] = DECODING_VERSION
        return identity

    def load(self, device: torch.device) -> Network:
        """Build the network. An encoder whose work is all in `prepare` has none."""
        return lambda inputs: inputs

    def load_text(self, device: torch.device) -> Network:
        """Build the network that puts text into this encoder's space, if it has one."""
        raise VenueError(
            f'"{self.name}" features cannot be matched with text. Use --recipe modern.'
        )

    @property
    def has_network(self) -> bool:
        """Whether this encoder needs torch and a device."""
        return type(self).load is not Encoder.load

    def loaded(self, build: Callable[[torch.device], Any], device: torch.device) -> Any:
        """The result of one of this encoder's loading methods, made once in each process."""
        key = (fingerprint(self.identity), build.__name__, str(device))
        if key not in _loaded:
            _loaded[key] = build(device)
        return _loaded[key]


def frame_network(
    forward: Callable[[torch.Tensor], torch.Tensor],
    mean: Sequence[float],
    std: Sequence[float],
    device: torch.device,
    dtype: torch.dtype,
) -> Network:
    """Run an image model over the frames of many clips, in batches that cross clips."""
    import torch

    scale = 1 / (255 * torch.tensor(std, device=device))
    offset = -255 * torch.tensor(mean, device=device) * scale

    def normalised(pixels: torch.Tensor) -> torch.Tensor:
        # Whole rows of pixels at a time vectorise, where three channels at a time do not.
        offsets, scales = (part.repeat(pixels.shape[2]).to(dtype) for part in (offset, scale))
        rows = torch.addcmul(offsets, scales, pixels.flatten(2).to(dtype))
        return rows.view(pixels.shape).permute(0, 3, 1, 2)

    @torch.inference_mode()
    def encode(clips: Sequence[np.ndarray]) -> list[np.ndarray]:
        # Bytes cross to the device, a quarter of the floats' size, and stay channels-last.
        pixels = torch.from_numpy(np.concatenate(clips)).to(device)
        size = 32 if device.type == "cpu" else 512
        parts = [forward(normalised(part)) for part in pixels.split(size)]
        features = torch.cat(parts).float().cpu().numpy()
        return np.split(features, np.cumsum([len(clip) for clip in clips])[:-1])

    return encode
