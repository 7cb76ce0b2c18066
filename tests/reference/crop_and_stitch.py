"""InpaintCrop and InpaintStitch, which ComfyUI lacks, for one picture, from PyTorch and SciPy."""

from typing import Any

import torch
from scipy.ndimage import distance_transform_edt


def resized(pixels: torch.Tensor, height: int, width: int) -> torch.Tensor:
    planes = torch.nn.functional.interpolate(
        pixels.movedim(-1, 1).double(), (height, width), mode="bicubic", antialias=True
    )
    return planes.movedim(1, -1).clamp(0, 1).float()


def padded(masked: torch.Tensor, padding: int) -> range:
    places = masked.nonzero()
    return range(
        max(int(places.min()) - padding, 0), min(int(places.max()) + 1 + padding, len(masked))
    )


def grown(span: range, wanted: int, whole: int) -> range:
    if wanted <= len(span):
        return span
    start = min(max(span.start - (wanted - len(span)) // 2, 0), whole - wanted)
    if wanted > whole:
        start = -((wanted - whole) // 2)
    return range(start, start + wanted)


def crop(
    image: torch.Tensor, mask: torch.Tensor, context_padding: int, width: int, height: int
) -> Any:
    masked = mask[0] > 0
    high, wide = padded(masked.any(1), context_padding), padded(masked.any(0), context_padding)
    rows = grown(high, round(len(wide) * height / width), masked.shape[0])
    columns = grown(wide, round(len(high) * width / height), masked.shape[1])

    def cut(pixels: torch.Tensor) -> torch.Tensor:
        pixels = pixels[:, torch.tensor(rows).clamp(0, masked.shape[0] - 1)]
        pixels = pixels[:, :, torch.tensor(columns).clamp(0, masked.shape[1] - 1)]
        return resized(pixels, height, width)

    return cut(image), cut(mask[..., None])[..., 0], (image, mask[0], rows, columns)


def stitch(stitch: Any, image: torch.Tensor, feather: int) -> Any:
    whole, mask, rows, columns = stitch
    fresh = resized(image, len(rows), len(columns))
    fresh = fresh[:, (torch.arange(mask.shape[0]) - rows.start).clamp(0, len(rows) - 1)]
    fresh = fresh[:, :, (torch.arange(mask.shape[1]) - columns.start).clamp(0, len(columns) - 1)]
    depth = torch.from_numpy(distance_transform_edt(mask.numpy() > 0)).float()
    share = (mask * (depth / (feather + 1)).clamp(max=1))[..., None]
    return (whole * (1 - share) + fresh * share,)
