"""The encoders by name, and the recipes that name a set of them."""

from importlib import import_module
from pathlib import Path

from venue.datasets.dataset import Identity, misfit
from venue.encoders.base import Encoder
from venue.errors import VenueError, unknown_choice

# The first of each modality takes a bare hub id or folder.
ENCODERS = {
    "visual": {
        "siglip": "siglip.Siglip",
        "alexnet": "alexnet.AlexNet",
        "classic": "classic.Classic",
        "timm": "timm_models.Timm",
    },
    "audio": {"whisper": "whisper.Whisper", "dae": "spectrum.Spectrum"},
    "text": {"minilm": "minilm.MiniLM", "paragraph": "captions.RawCaptions"},
}
RECIPES = {
    "modern": {"visual": "siglip", "audio": "whisper", "text": "minilm"},
    "paper": {"visual": "alexnet", "audio": "dae", "text": "paragraph"},
    "classic": {"visual": "classic", "audio": "dae", "text": "paragraph"},
}
DEFAULT_RECIPE = "modern"


def _encoder_class(modality: str, name: str) -> type[Encoder]:
    if name not in ENCODERS[modality]:
        raise unknown_choice(f"{modality} encoder", name, [*ENCODERS[modality], "none"])
    module, _, attribute = ENCODERS[modality][name].rpartition(".")
    return getattr(import_module(f"{__package__}.{module}"), attribute)


def parse(modality: str, choice: str) -> tuple[str, str]:
    """Split `NAME`, `NAME:SOURCE` or a bare hub id or folder into a name and a source."""
    name, _, source = choice.partition(":")
    if name not in ENCODERS[modality] and ("/" in choice or Path(choice).is_dir()):
        return next(iter(ENCODERS[modality])), choice
    return name, source


def _with_weights(name: str, source: str, weights: str | None) -> str:
    if not weights:
        return source
    if name not in ("alexnet", "timm"):
        raise VenueError(f'--weights is for "alexnet" and "timm:NAME", not for "{name}".')
    weights = str(Path(weights).absolute())
    return f"{source.partition('@')[0]}@{weights}" if name == "timm" else weights


def make_encoder(modality: str, choice: str, weights: str | None = None) -> Encoder:
    """The encoder that a user names. `weights` is a file for AlexNet or a timm model."""
    name, source = parse(modality, choice)
    return _encoder_class(modality, name)(_with_weights(name, source, weights))


def remake_encoder(
    modality: str, identity: Identity, source: str = "", weights: str | None = None
) -> Encoder:
    """The very encoder that was recorded. `source` or `weights` says where its weights now are."""
    name = identity["name"]
    if name == "vine":
        raise VenueError(
            "a Vine .h5 file does not say which encoders made it, so nothing else can be encoded "
            "to match. Give a file of the same layout, or start from media."
        )
    source = _with_weights(name, source or identity["source"], weights)
    encoder = _encoder_class(modality, name).remake(source, identity)
    if difference := misfit(modality, identity, encoder.identity):
        raise VenueError(f"the model or store does not fit {encoder.source}: {difference}.")
    return encoder
