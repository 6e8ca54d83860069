"""Photos and clips as a repost shows them: in a frame of another shape, between borders."""

import subprocess
import tempfile
from pathlib import Path

import av
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont, ImageOps

KINDS = ("black", "captioned", "blurred")
PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp")
TALL, WIDE = (360, 640), (640, 360)
BLUR_PIXELS, DIMMING = 14, 0.75
# They name no place, so that an encoder that reads them learns nothing.
CAPTION, HANDLE = "wait for it...\nI can't believe this", "@someone"
JPEG_QUALITY = 85

Size = tuple[int, int]


def repost(source: Path, target: Path, kind: str) -> None:
    """Write `source` with borders of one of `KINDS`. A clip keeps its sound; name it `.mp4`.

    An upright picture is put into a wide frame, and any other into a tall one.
    """
    if kind not in KINDS:
        raise ValueError(f'unknown kind "{kind}"; choose from {", ".join(KINDS)}')
    write = _repost_photo if source.suffix.lower() in PHOTO_SUFFIXES else _repost_clip
    write(source, target, kind)


def _repost_photo(source: Path, target: Path, kind: str) -> None:
    with Image.open(source) as opened:
        photo = ImageOps.exif_transpose(opened).convert("RGB")
    frame, inner = _layout(*photo.size)
    canvas = Image.new("RGB", frame)
    if kind == "blurred":
        blurred = ImageOps.fit(photo, frame).filter(ImageFilter.GaussianBlur(BLUR_PIXELS))
        canvas = ImageEnhance.Brightness(blurred).enhance(DIMMING)
    canvas.paste(photo.resize(inner), _corner(frame, inner))
    if kind == "captioned":
        writing = _writing(frame, inner)
        canvas.paste(writing, mask=writing)
    canvas.save(target, quality=JPEG_QUALITY)


def _repost_clip(source: Path, target: Path, kind: str) -> None:
    frame, inner = _layout(*_shown_size(source))
    size, (left, top) = "{}:{}".format(*frame), _corner(frame, inner)
    shrink = "scale={}:{},setsar=1".format(*inner)
    graph = f"[0:v:0]{shrink},pad={size}:{left}:{top}"
    inputs: list[str | Path] = ["-i", source]
    with tempfile.TemporaryDirectory() as folder:
        if kind == "captioned":
            writing = Path(folder, "writing.png")
            _writing(frame, inner).save(writing)
            inputs += ["-i", writing]
            graph += "[barred];[barred][1:v]overlay"
        elif kind == "blurred":
            graph = (
                f"[0:v:0]{shrink},split[picture][copy];"
                f"[copy]scale={size}:force_original_aspect_ratio=increase,crop={size},setsar=1,"
                f"gblur=sigma={BLUR_PIXELS}:steps=2,lutyuv=y=16+(val-16)*{DIMMING}[fill];"
                f"[fill][picture]overlay={left}:{top}"
            )
        output = "-map [out] -map 0:a:0? -c:v libx264 -preset veryfast -pix_fmt yuv420p".split()
        command = ["ffmpeg", "-v", "error", "-nostdin", "-y", *inputs]
        subprocess.run([*command, "-filter_complex", f"{graph}[out]", *output, target], check=True)


def _shown_size(clip: Path) -> tuple[float, float]:
    with av.open(str(clip)) as container:
        stream = container.streams.video[0]
        first = next(container.decode(stream))
        size = first.width * float(stream.sample_aspect_ratio or 1), first.height
        return size[::-1] if first.rotation % 180 else size


def _layout(width: float, height: float) -> tuple[Size, Size]:
    """The size of the frame, and of the picture in it. H.264 needs even sides."""
    frame = WIDE if height > width else TALL
    scale = min(frame[0] / width, frame[1] / height)
    return frame, (2 * round(width * scale / 2), 2 * round(height * scale / 2))


def _corner(frame: Size, inner: Size) -> tuple[int, int]:
    return (frame[0] - inner[0]) // 2, (frame[1] - inner[1]) // 2


def _writing(frame: Size, inner: Size) -> Image.Image:
    """A caption in the first bar and a handle in the second, on a transparent ground."""
    (width, height), (left, top) = frame, _corner(frame, inner)
    if frame == TALL:
        caption_at, handle_at, points = (width / 2, top * 0.7), (width / 2, height - top * 0.7), 26
    else:
        caption_at, handle_at, points = (
            (left / 2, height * 0.3),
            (width - left / 2, height * 0.8),
            18,
        )
    writing = Image.new("RGBA", frame)
    draw, font = ImageDraw.Draw(writing), ImageFont.load_default(points)
    draw.text(caption_at, CAPTION, "white", font, anchor="mm", align="center")
    draw.text(handle_at, HANDLE, "lightgrey", font, anchor="mm")
    return writing
