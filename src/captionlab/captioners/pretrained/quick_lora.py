"""peft's LoRA layer, with its update added in place."""

from typing import Any

from peft.tuners import lora
from torch import Tensor, nn


class QuickLinear(lora.Linear):
    """peft scales the update and then adds it: two passes over the output, which take a fifth of a step on a CPU."""

    def forward(self, x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        (name,), rows = self.active_adapters, x.flatten(0, -2)
        down, up, output = self.lora_A[name], self.lora_B[name].weight, self.base_layer(rows)
        low = down(self.lora_dropout[name](rows.to(up.dtype))) * self.scaling[name]
        return output.addmm_(low.to(output.dtype), up.T.to(output.dtype)).unflatten(0, x.shape[:-1])


def quicken(network: nn.Module) -> None:
    """Only plain LoRA on plain layers. Their weights and their names stay."""
    layer: Any
    for layer in network.modules():
        is_plain = type(layer) is lora.Linear and type(layer.base_layer) is nn.Linear
        if is_plain and not layer.lora_variant and not any(layer.lora_bias.values()):
            layer.__class__ = QuickLinear
