"""The paths for AVX-512 processors, forced on whatever processor runs the tests."""

import numpy as np
import pytest
import torch
from accelerate.state import AcceleratorState
from helpers import CAPTIONS, pairs, stored, tiny_agent, tiny_gpt2, tiny_participant, vectors
from test_diffusion import TINY, trained
from test_game import learner_of, played
from test_tuned_diffusion import SETTINGS

from captionlab import kernels
from captionlab.captioners.clipcap.pretraining import train_decoder
from captionlab.captioners.diffusion import sampling
from captionlab.captioners.diffusion.settings import Denoising
from captionlab.config import Sampling
from captionlab.study.sections import PUBLISHED, TUNED, Comparison
from captionlab.training import loop

pytestmark = pytest.mark.skipif(
    torch.cuda.is_available() or not torch.backends.mkldnn.is_available(), reason="these paths need oneDNN and no GPU"
)


@pytest.fixture
def avx512(monkeypatch):
    monkeypatch.setattr(kernels, "AVX512", True)
    for module in (loop, sampling):
        monkeypatch.setattr(module, "has_bfloat16", lambda: True)
    AcceleratorState._reset_state(True)
    yield
    AcceleratorState._reset_state(True)


def test_onednn_gives_the_same_logits(avx512, monkeypatch):
    decoder, calls, linear = tiny_agent().decoder.cpu(), [], kernels.onednn_linear
    monkeypatch.setattr(kernels, "onednn_linear", lambda *args: calls.append(args[1].shape) or linear(*args))
    inputs = torch.randn(8, 8), decoder.tokenize(CAPTIONS * 2)
    with torch.no_grad(), kernels.FastLinear():
        found = decoder(*inputs)
    assert len(calls) == 7  # The mapper's two layers, GPT-2's four, and the head.
    torch.testing.assert_close(found, decoder(*inputs))


def test_onednn_gives_the_same_gradients_through_frozen_layers(avx512, monkeypatch):
    decoder, calls, linear = tiny_agent().decoder.cpu(), [], kernels.onednn_linear
    monkeypatch.setattr(kernels, "onednn_linear", lambda *args: calls.append(args[1].shape) or linear(*args))
    decoder.lm.requires_grad_(False)
    z, tokens, weights = torch.randn(8, 8), decoder.tokenize(CAPTIONS * 2), list(decoder.mapper.parameters())
    found, expected = (
        torch.autograd.grad(forward(z, tokens).square().sum(), weights)
        for forward in (kernels.FastLinear()(decoder.forward), decoder)
    )
    assert len(calls) == 10  # GPT-2's four layers and the head, both ways. The mapper learns, so it is left alone.
    torch.testing.assert_close(found, expected)


def test_a_pretrained_decoder_is_updated_in_float32(avx512):
    learner, seen = learner_of(tiny_participant(agent=tiny_agent(language_model=tiny_gpt2()))), set()
    learner.agent.decoder.mapper.register_forward_hook(lambda _, __, out: seen.add(out.dtype))
    learner.update_decoder(seed=0)
    assert seen == {torch.float32}


def test_agents_learn_and_play_in_bfloat16(avx512):
    agent, seen = tiny_agent(epochs=60, lr=1e-2), set()
    agent.decoder.mapper.register_forward_hook(lambda _, __, out: seen.add(out.dtype))
    train_decoder(agent, stored(vectors(CAPTIONS)), pairs(), pairs(), seed=0)
    assert torch.bfloat16 in seen
    assert agent.caption(vectors(CAPTIONS), Sampling(temperature=0, beams=3)) == CAPTIONS
    assert np.isfinite([row["current"] for row in played("mhcg", rounds=1).monitor.records["likelihoods"]]).all()


@pytest.mark.parametrize("system", [*PUBLISHED, *TUNED])
def test_each_diffusion_system_runs_in_bfloat16(avx512, system):
    settings, drawing = (SETTINGS, getattr(Comparison(), system)) if system in TUNED else (TINY, Denoising(steps=3))
    model = trained(system, settings.changed(epochs=2))
    said = sampling.caption(model, vectors(CAPTIONS), drawing)
    assert np.shape(said) == (4, 5) and np.char.str_len(said).any()
