"""A pretrained network as a reader of X and a module that gives one vector a row."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skconcepts._core.ragged import Ragged
from skconcepts._core.validation import check_option
from skconcepts.neural._pretrained.base import IMAGE_TOKENS, Runner, to_numpy
from skconcepts.neural._pretrained.checkpoint import Checkpoint
from skconcepts.neural._pretrained.images import Images
from skconcepts.neural._pretrained.texts import TextReader, distinct_texts
from skconcepts.neural._rows import Part, Rows, gather

# By the names that sentence-transformers gives them, now and formerly.
_POOLINGS = {"mean": "mean", "mean_tokens": "mean", "cls": "cls", "cls_token": "cls"}
_POOLINGS |= {"max": "max", "max_tokens": "max", "lasttoken": "last"}


class Features:
    """Reads texts or images, whichever the model takes, for ``module``."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        pooling: str,
        max_length: int | None,
        long_text: str,
        dtype: str,
    ) -> None:
        from skconcepts.neural._pretrained import networks

        check_option("pooling", pooling, ["auto", "mean", "cls", "max", "last"])
        chosen = _trained_pooling(checkpoint) if pooling == "auto" else pooling
        network = checkpoint.network("AutoModel", dtype)
        if network.config.is_encoder_decoder:
            network = network.get_encoder()
        takes_both = {"text_config", "vision_config"} <= set(network.config.sub_configs)
        if takes_both or network.main_input_name not in ("input_ids", "pixel_values"):
            raise ValueError(
                f"The model {checkpoint.name!r} is a {type(network).__name__}, and one that takes "
                "text alone or images alone is needed."
            )
        self.takes_text = network.main_input_name == "input_ids"
        self.module: Any
        if self.takes_text:
            self.reader = TextReader(checkpoint, max_length, long_text)
            self.module = networks.TextVectors(network, self.reader, chosen or "mean")
        else:
            self.processor = checkpoint.image_processor()
            has_summary = any("cls_token" in name for name, _ in network.named_parameters())
            self.module = networks.ImageVectors(
                network, chosen or ("cls" if has_summary else "mean")
            )

    def read(self, X: Any, prefix: str = "") -> tuple[Part, Rows]:
        """Return the module's input for each distinct row, and each row's position there."""
        if not self.takes_text:
            images = Images(X, self.processor)
            return images, np.arange(len(images))
        texts, codes = distinct_texts(X)
        return self.reader.windows([prefix + text for text in texts]), codes

    def sample(self) -> Part:
        """Return the input for one blank row."""
        return self.read([""] if self.takes_text else np.zeros((1, 32, 32)))[0]


def run(
    module: Any, part: Part, runner: Runner, rows: Rows | None = None, before_training: bool = False
) -> NDArray[Any]:
    """Return what a module makes of each row, or of some."""
    import torch

    lengths = part.lengths if isinstance(part, Ragged) else np.full(len(part), IMAGE_TOKENS)
    rows, result = np.arange(len(lengths)) if rows is None else rows, None
    # Inference mode is faster, but what a network caches there, it could not go on to train with.
    with torch.no_grad() if before_training else torch.inference_mode():
        for batch in runner.batches(lengths[rows]):
            output = to_numpy(module(runner.tensor(gather(part, rows[batch]))))
            if result is None:
                result = np.empty((len(rows), output.shape[1]), output.dtype)
            result[batch] = output
    assert result is not None
    return result


def _trained_pooling(checkpoint: Checkpoint) -> str | None:
    """Return the pooling that a sentence-transformers model was trained with."""
    steps = {step["type"].rpartition(".")[2] for step in checkpoint.read("modules.json")}
    settings = checkpoint.read("1_Pooling/config.json")
    modes = [key.removeprefix("pooling_mode_") for key, on in settings.items() if on is True]
    modes = np.ravel(
        settings.get("pooling_mode", [m for m in modes if m != "include_prompt"])
    ).tolist()
    unknown = sorted(steps - {"Transformer", "Pooling", "Normalize"})
    if unknown or len(modes) > 1 or not set(modes) <= _POOLINGS.keys():
        raise ValueError(
            f"The model {checkpoint.name!r} ends in steps that are not supported: "
            f"{unknown or modes}. To use the layers before them, set pooling='mean'."
        )
    return _POOLINGS[modes[0]] if modes else None
