"""DINOv2-small (Oquab et al. 2023), fixed, with low-rank adapters (Hu et al. 2021) that training changes."""

from collections.abc import Mapping
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F

from saliency_lib.learned.feed import IMAGENET_DEVIATION, IMAGENET_MEAN

GRID, WIDTH = 20, 384  # patches a side; numbers a token
PATCH, HEADS, TRAINED_GRID = 14, 6, 37
TAPPED_BLOCKS = (6, 9, 12)
TOKENS = (1 + GRID**2, len(TAPPED_BLOCKS) * WIDTH)
_RANK = 12


class Dinov2(nn.Module):
    """Maps RGB in [0, 1] to the tapped blocks' tokens, as `dinov2_graph` does."""

    def __init__(self, weights: Mapping[str, NDArray[Any]]) -> None:
        super().__init__()
        self._adapted = [name for name, weight in weights.items() if "encoder" in name and weight.ndim == 2]
        self.down, self.up = nn.ParameterDict(), nn.ParameterDict()
        for name in self._adapted:
            outputs, inputs = weights[name].shape
            self.down[_key(name)] = torch.randn(_RANK, inputs) / inputs**0.5
            self.up[_key(name)] = torch.zeros(outputs, _RANK)
        fixed = {name: torch.tensor(weight) for name, weight in weights.items()}
        places = fixed["embeddings.position_embeddings"]
        grid = places[:, 1:].mT.unflatten(2, (TRAINED_GRID, TRAINED_GRID))
        fixed["places"] = F.interpolate(grid, (GRID, GRID), mode="bicubic").flatten(2).mT
        fixed["first"] = fixed["embeddings.cls_token"] + places[:, :1]
        fixed["mean"], fixed["deviation"] = torch.tensor([IMAGENET_MEAN, IMAGENET_DEVIATION]).view(2, 3, 1, 1)
        for name, values in fixed.items():
            self.register_buffer(_key(name), values, persistent=False)

    def forward(self, rgb: Tensor) -> Tensor:
        rgb = (F.interpolate(rgb, GRID * PATCH, mode="bilinear") - self._fixed("mean")) / self._fixed(
            "deviation"
        )
        patches = F.conv2d(rgb, *self._layer("embeddings.patch_embeddings.projection"), stride=PATCH)
        first = self._fixed("first").expand(len(rgb), 1, WIDTH)
        tokens, tapped = torch.cat([first, patches.flatten(2).mT + self._fixed("places")], 1), []
        for block in range(1, TAPPED_BLOCKS[-1] + 1):
            tokens = self._block(tokens, f"encoder.layer.{block - 1}")
            if block in TAPPED_BLOCKS:
                tapped.append(F.layer_norm(tokens, (WIDTH,), eps=1e-6))
        return torch.cat(tapped, 2)

    def adapters(self) -> dict[str, Tensor]:
        """Name the adapters after the weights that they change, as `saliency_lib.learned.backbone` expects."""
        parts = {"down": self.down, "up": self.up}
        return {f"{name}.{part}": parts[part][_key(name)].detach() for name in self._adapted for part in parts}

    def _block(self, tokens: Tensor, at: str) -> Tensor:
        x = F.layer_norm(tokens, (WIDTH,), *self._layer(f"{at}.norm1"), eps=1e-6)
        query, key, value = (
            self._linear(x, f"{at}.attention.attention.{part}").unflatten(2, (HEADS, -1)).transpose(1, 2)
            for part in ("query", "key", "value")
        )
        x = F.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        x = self._linear(x, f"{at}.attention.output.dense")
        tokens = tokens.addcmul(x, self._fixed(f"{at}.layer_scale1.lambda1"))
        x = F.layer_norm(tokens, (WIDTH,), *self._layer(f"{at}.norm2"), eps=1e-6)
        x = self._linear(F.gelu(self._linear(x, f"{at}.mlp.fc1")), f"{at}.mlp.fc2")
        return tokens.addcmul(x, self._fixed(f"{at}.layer_scale2.lambda1"))

    def _linear(self, x: Tensor, at: str) -> Tensor:
        (weight, bias), key = self._layer(at), _key(f"{at}.weight")
        return F.linear(x, weight + self.up[key] @ self.down[key], bias)

    def _layer(self, at: str) -> tuple[Tensor, Tensor]:
        return self._fixed(f"{at}.weight"), self._fixed(f"{at}.bias")

    def _fixed(self, name: str) -> Tensor:
        return getattr(self, _key(name))


def _key(name: str) -> str:
    return name.replace(".", "/")  # PyTorch keeps dots for nested modules
