"""Images from files, Pillow or arrays, read one at a time as they are needed."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skconcepts._core.columns import as_column
from skconcepts._core.extras import import_extra
from skconcepts.neural._rows import Rows


class Images:
    """The rows of X. Indexing by positions gives a model's pixel values, as an array would."""

    def __init__(self, X: Any, processor: Any) -> None:
        is_stack = isinstance(X, np.ndarray) and X.dtype.kind in "biuf"
        if is_stack and (X.ndim not in (3, 4) or (X.ndim == 3 and X.shape[2] in (3, 4))):
            raise ValueError(
                "X must be a list of images, or an array of the shape (n_images, height, width) or "
                f"(n_images, height, width, channels); got {X.shape}. For one image, pass [image]."
            )
        self.rows, self.processor = X if is_stack else as_column(X, "X"), processor
        if not len(self.rows):
            raise ValueError("X has 0 samples while a minimum of 1 is required.")

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: Rows) -> NDArray[np.float32]:
        pixels = self.processor([self.open(row) for row in rows])["pixel_values"]
        return np.stack(pixels).astype(np.float32, copy=False)

    def open(self, row: int) -> Any:
        """Return an upright RGB image, with anything transparent on white."""
        pillow, image = import_extra("PIL.Image", "pretrained"), self.rows[row]
        upright = import_extra("PIL.ImageOps", "pretrained").exif_transpose
        if isinstance(image, str | os.PathLike):
            try:
                with pillow.open(image) as file:
                    image = upright(file)
            except OSError as error:
                raise OSError(
                    f"The model takes images, and row {row} of X is no image file that can be "
                    f"read: {error!s:.300}"
                ) from error
        elif isinstance(image, pillow.Image):
            image = upright(image)
        else:
            image = pillow.fromarray(_as_bytes(np.asarray(image), row))
        if image.mode.startswith(("I", "F")):  # which converting would clip
            image = pillow.fromarray(_as_bytes(np.asarray(image), row))
        if image.has_transparency_data:
            white = pillow.new("RGBA", image.size, "white")
            image = pillow.alpha_composite(white, image.convert("RGBA"))
        return image.convert("RGB")


def _as_bytes(pixels: NDArray[Any], row: int) -> NDArray[np.uint8]:
    is_shaped = pixels.size and pixels.ndim > 1 and pixels.shape[2:] in ((), (1,), (3,), (4,))
    if pixels.dtype.kind not in "biuf" or not is_shaped:
        raise ValueError(
            f"Row {row} of X must be a path, a Pillow image, or numbers of the shape (height, "
            f"width) or (height, width, 1, 3 or 4); got {pixels.dtype} of the shape {pixels.shape}."
        )
    if pixels.dtype.kind in "bf":
        top = 1
    else:
        top = 65535 if pixels.dtype.kind == "u" and pixels.itemsize == 2 else 255
    if not 0 <= pixels.min() <= pixels.max() <= top:
        raise ValueError(
            f"Row {row} of X has {pixels.dtype} pixels from {pixels.min()} to {pixels.max()}. "
            "Give floats from 0 to 1, or integers from 0 to 255."
        )
    if pixels.dtype != np.uint8:
        pixels = (pixels * (255 / top)).round().astype(np.uint8)
    return pixels[..., 0] if pixels.shape[2:] == (1,) else pixels
