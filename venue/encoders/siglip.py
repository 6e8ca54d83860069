"""SigLIP: frames and prompts in one space."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from venue.encoders.base import Network, frame_network
from venue.encoders.hub import HubEncoder
from venue.hardware import fastest_dtype
from venue.media.sampling import Sampling

if TYPE_CHECKING:
    import torch


class Siglip(HubEncoder):
    """Unit vectors of one frame every two seconds, from a fixed-size SigLIP or SigLIP 2 model."""

    name = "siglip"
    default_source = "google/siglip2-base-patch16-224"
    model_types = ("siglip",)

    def __init__(self, source: str = "", revision: str = "") -> None:
        super().__init__(source, revision)
        # A config file leaves out the values that are transformers' defaults.
        vision = self.config.get("vision_config", {})
        self.views = {"visual": vision.get("hidden_size", 768)}
        self.sampling = Sampling(vision.get("image_size", 224), interval=2.0, min_frames=2)

    def load(self, device: torch.device) -> Network:
        from torch.nn.functional import normalize
        from transformers import SiglipVisionModel

        dtype = fastest_dtype(device)
        model = self.pretrained(SiglipVisionModel, dtype=dtype).to(device)

        def forward(pixels: torch.Tensor) -> torch.Tensor:
            return normalize(model(pixel_values=pixels).pooler_output.float())

        return frame_network(forward, [0.5] * 3, [0.5] * 3, device, dtype)

    def load_text(self, device: torch.device) -> Network:
        """The text side, which puts prompts into the frames' space."""
        import torch
        from transformers import SiglipTextModel

        model = self.pretrained(SiglipTextModel, dtype=fastest_dtype(device)).to(device)
        # It was trained on lower-case text, padded to full length and not masked.
        tokenizer = self.tokenizer(model.config.max_position_embeddings, pad_to_max=True)

        @torch.inference_mode()
        def encode(prompts: Sequence[str]) -> list[np.ndarray]:
            tokens = tokenizer.encode_batch([prompt.lower() for prompt in prompts])
            ids = torch.tensor([row.ids for row in tokens], device=device)
            vectors = model(input_ids=ids).pooler_output.float()
            return list(torch.nn.functional.normalize(vectors).cpu().numpy())

        return encode
