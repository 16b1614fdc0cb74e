"""What the benchmarks count, and how they tell that outputs disagree."""

import pytest
import torch
import torch.nn.functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.__main__ import relative, unequal
from benchmarks.profiling import Profile
from captionlab.packing import packed


def test_fused_attention_counts_what_torch_counts_for_the_plain_products():
    parts = [torch.randn(2, 3, length, 8, requires_grad=True) for length in (5, 7, 7)]
    with Profile() as fused:
        F.scaled_dot_product_attention(*parts).sum().backward()
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as plain:
        F.scaled_dot_product_attention(*parts).sum().backward()
    assert "attention" in fused.seconds and fused.operations == plain.get_total_flops()


def test_a_packed_layer_counts_both_ways():
    layer, x = torch.nn.Linear(512, 600).requires_grad_(False), torch.randn(3, 512, requires_grad=True)
    with packed(layer), Profile() as found:
        layer(x).sum().backward()
    assert found.operations == 2 * (2 * 3 * 512 * 600)


def test_gaps_between_outputs():
    assert relative([1.0, 3.0], [1.1, 4.0]) == pytest.approx(-0.25)
    assert unequal([[1, 2], [3, 4]], [[1, 2], [3, 5]]) == 0.25
