"""Where LoRA sits in an agent."""

import warnings

from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import LoraLayer
from torch import nn
from transformers.pytorch_utils import Conv1D

from captionlab.captioners.clipcap.agent import Agent
from captionlab.captioners.clipcap.decoder import ClipCap
from captionlab.captioners.clipcap.image_decoder import ImageDecoder
from captionlab.captioners.clipcap.quick_dropout import quicken_dropout

ATTENTION = ("attn", "attention", "mixer.in_proj")  # The last is Mamba's.


def _decoder_layers(decoder: ClipCap) -> list[nn.Module]:
    """The mapper, and the attention or what takes its place.

    A decoder trained from scratch also gets LoRA on its embeddings and output head: it has never
    learnt the tokens that spell its partner's words.
    """
    lm, layers = decoder.lm, [decoder.mapper[0], decoder.mapper[2]]
    for name, module in lm.named_modules():
        if isinstance(module, nn.Linear | Conv1D) and any(part in name for part in ATTENTION):
            layers.append(module)
    own = [] if decoder.settings.language_model else [lm.get_input_embeddings(), lm.get_output_embeddings()]
    return layers + own


def add_lora(agent: Agent, rank: int, alpha: int, dropout: float, image_adapter: bool = False) -> None:
    """Freeze the agent, and adapt ξ, φ's heads, and ψ's if it is to learn."""
    targets: list[nn.Module] = []
    for adapter in [agent.adapters.text, agent.adapters.image] if image_adapter else [agent.adapters.text]:
        targets += [adapter.mean, adapter.log_scale, adapter.shape]
    adapted: nn.Module = agent
    if isinstance(agent.decoder, ClipCap):
        targets += _decoder_layers(agent.decoder)
    else:  # A pretrained model in ξ's place chooses its own layers.
        agent.decoder.add_lora(rank, alpha, dropout)
        adapted = agent.adapters
    names = [name for name, module in adapted.named_modules() if module in targets]
    lora = LoraConfig(r=rank, lora_alpha=alpha, lora_dropout=dropout, target_modules=names)
    with warnings.catch_warnings():  # peft gets GPT-2's transposed layers right, and says so for each.
        warnings.filterwarnings("ignore", "fan_in_fan_out")
        inject_adapter_in_model(lora, adapted).eval()
    quicken_dropout(agent.decoder)
    for name, weight in adapted.named_parameters():
        if "lora_embedding_B" in name:  # peft draws it from N(0, 1): one step would swamp embeddings of size 0.02.
            weight.data /= weight.shape[0] ** 0.5


def add_image_decoder_lora(image_decoder: ImageDecoder, rank: int, alpha: int, dropout: float) -> None:
    """Freeze θ, and adapt each of its layers."""
    names = [name for name, module in image_decoder.named_modules() if isinstance(module, nn.Linear)]
    lora = LoraConfig(r=rank, lora_alpha=alpha, lora_dropout=dropout, target_modules=names)
    inject_adapter_in_model(lora, image_decoder).eval()


def merge_lora(agent: Agent) -> None:
    """Fold LoRA into the weights, leaving an agent of the pretrained shape."""
    for name, module in list(agent.named_modules()):
        if isinstance(module, LoraLayer):
            module.merge()
            agent.set_submodule(name, module.get_base_layer())
