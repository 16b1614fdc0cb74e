"""CUDA paths. On a machine with a GPU, the other model tests run on it too."""

import numpy as np
import pytest
import torch
from helpers import CAPTIONS, pairs, stored, tiny_agent, vectors
from test_diffusion import right_share, trained
from test_game import played

from captionlab.captioners.clipcap.pretraining import train_decoder
from captionlab.config import Sampling

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")


def test_the_decoder_trains_in_bf16_and_decodes():
    agent, seen = tiny_agent(epochs=80, lr=1e-2), set()
    agent.decoder.mapper.register_forward_hook(lambda _, __, out: seen.add((out.device.type, out.dtype)))
    train_decoder(agent, stored(vectors(CAPTIONS)), pairs(), pairs(), seed=0)
    assert ("cuda", torch.bfloat16) in seen
    assert agent.caption(vectors(CAPTIONS), Sampling(temperature=0)) == CAPTIONS


def test_the_game_runs():
    match = played("mhcg")
    assert match.players["a"].agent_state.z.is_cuda
    assert np.isfinite([row["current"] for row in match.monitor.records["likelihoods"]]).all()


def test_guided_diffusion_finds_its_image():
    model = trained("classifier")
    assert model.embedding.weight.is_cuda
    assert right_share(model) > 0.7
