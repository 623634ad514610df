"""A transformer layer, by which each place sees the whole picture."""

from torch import Tensor, nn
from torch.nn import functional as F


class TransformerLayer(nn.Module):
    def __init__(self, width: int, heads: int = 4) -> None:
        super().__init__()
        self.heads = heads
        self.qkv = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.projection = nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )

    def forward(self, tokens: Tensor) -> Tensor:
        qkv = self.qkv(tokens).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attended = F.scaled_dot_product_attention(qkv[0], qkv[1], qkv[2])
        tokens = tokens + self.projection(attended.transpose(1, 2).flatten(2))
        return tokens + self.mlp(tokens)


def over_grid(layers: nn.Module, grid: Tensor) -> Tensor:
    """Apply transformer layers to (N, C, H, W) features, with each place as a token."""
    return layers(grid.flatten(2).mT).mT.reshape(grid.shape)
