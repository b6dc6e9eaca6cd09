"""Boxes around the objects in images."""

import copy
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from skconcepts._core.columns import object_array
from skconcepts._core.progress import track
from skconcepts.neural._pretrained.base import to_numpy
from skconcepts.neural._pretrained.checkpoint import Checkpoint
from skconcepts.neural._pretrained.images import Images
from skconcepts.neural._pretrained.task import Task

_RESNET_DEPTHS = {"resnet50": [3, 4, 6, 3], "resnet101": [3, 4, 23, 3]}


class Detection(Task):
    """Images pass one at a time, since padding them to one size would move the boxes."""

    kind = "AutoModelForObjectDetection"

    def predict(self, X: Any) -> NDArray[np.object_]:
        images = Images(X, self.processor)
        rows = track(range(len(images)), self.runner.verbose, "Images")
        return object_array([self._detect(images.open(row)) for row in rows])

    def _detect(self, image: Any) -> dict[str, Any]:
        inputs = {name: self.runner.tensor(value) for name, value in self.processor(image).items()}
        with torch.inference_mode():
            output = self.network(**inputs)
            output.logits = torch.from_numpy(to_numpy(output.logits))
            output.pred_boxes = torch.from_numpy(to_numpy(output.pred_boxes))
            (found,) = self.processor.post_process_object_detection(
                output, threshold=self.settings["threshold"], target_sizes=[image.size[::-1]]
            )
        scores = found["scores"].numpy().astype(np.float64)
        order = np.argsort(-scores, kind="stable")
        return {
            "boxes": found["boxes"].numpy().astype(np.float64).clip(0, image.size * 2)[order],
            "labels": self.names[found["labels"].numpy()[order]],
            "scores": scores[order],
        }

    def _network(self, checkpoint: Checkpoint) -> Any:
        return checkpoint.network(self.kind, self.settings["dtype"], **_without_timm(checkpoint))

    def _prepare(self, checkpoint: Checkpoint) -> None:
        self.processor, self.names = checkpoint.image_processor(), object_array(self._label_names())


def _without_timm(checkpoint: Checkpoint) -> dict[str, Any]:
    """Read DETR's ResNet into transformers' own, which is the same network under other names.

    DETR would otherwise need timm and torchvision.
    """
    backbone = getattr(checkpoint.config, "backbone_config", None)
    depths = _RESNET_DEPTHS.get(getattr(backbone, "backbone", ""))
    if checkpoint.config.model_type != "detr" or not depths or checkpoint.config.dilation:
        return {}
    config = copy.deepcopy(checkpoint.config)
    config.backbone_config = checkpoint.transformers.ResNetConfig(
        depths=depths, out_indices=[1, 2, 3, 4]
    )
    names = {r"\.model\.conv1\.": ".model.embedder.embedder.convolution."}
    names[r"\.model\.bn1\."] = ".model.embedder.embedder.normalization."
    parts = {r"downsample\.0": "shortcut.convolution", r"downsample\.1": "shortcut.normalization"}
    for at in range(3):
        parts |= {
            f"conv{at + 1}": f"layer.{at}.convolution",
            f"bn{at + 1}": f"layer.{at}.normalization",
        }
    for stage, depth in enumerate(depths):
        for block in range(depth):
            for old, new in parts.items():
                names[rf"\.layer{stage + 1}\.{block}\.{old}\."] = (
                    f".encoder.stages.{stage}.layers.{block}.{new}."
                )
    return {"config": config, "key_mapping": names}
