"""Packed weights, quick dropout, and how often decoding waits for its device."""

from collections import Counter

import pytest
import torch
from helpers import CAPTIONS, tiny_agent, tiny_gpt2
from scipy.stats import binomtest
from torch.utils._python_dispatch import TorchDispatchMode

from captionlab import packing
from captionlab.captioners import decoding
from captionlab.captioners.clipcap.quick_dropout import QuickDropout
from captionlab.config import Sampling
from captionlab.packing import packed

needs_onednn = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")


@pytest.fixture
def calls(monkeypatch):
    """Every layer is large enough, and each packed product is noted."""
    noted, linear = [], packing.onednn_linear
    monkeypatch.setattr(packing, "SMALLEST", 1)
    monkeypatch.setattr(packing, "onednn_linear", lambda *args: noted.append(args[1].shape) or linear(*args))
    return noted


@pytest.fixture
def decoder():
    return tiny_agent().decoder.cpu().eval()


@needs_onednn
def test_packed_layers_give_the_same_logits_and_gradients(calls, decoder):
    decoder.lm.requires_grad_(False)
    z, tokens, weights = torch.randn(8, 8), decoder.tokenize(CAPTIONS * 2), list(decoder.mapper.parameters())

    def outcome():
        logits = decoder(z, tokens)
        return logits, torch.autograd.grad(logits.square().sum(), weights)

    with packed(decoder):
        found = outcome()
    assert len(calls) == 10  # GPT-2's four layers and the head, both ways. The mapper learns, so it is left alone.
    torch.testing.assert_close(found, outcome())
    assert len(calls) == 10


@needs_onednn
def test_a_weight_that_learns_is_never_read_from_an_old_copy(calls):
    layer, x = torch.nn.Linear(4, 4, bias=False), torch.eye(4)
    with packed(layer):
        for _ in range(2):
            layer.weight.data += 1
            with torch.no_grad(), packed(layer):
                torch.testing.assert_close(layer(x), layer.weight.T)
    assert len(calls) == 2


@needs_onednn
def test_an_inner_block_keeps_the_copies_and_the_budget_of_an_outer_one(calls, monkeypatch):
    layers = torch.nn.Sequential(*(torch.nn.Linear(4, 4, bias=False) for _ in range(3))).requires_grad_(False)
    monkeypatch.setattr(packing, "PACKED_BYTES", 2 * layers[0].weight.nbytes)
    with packed(layers):
        with packed(layers):
            layers(torch.eye(4))
        layers(torch.eye(4))
    assert len(calls) == 4


@pytest.mark.parametrize("rate", [0.01, 0.1, 0.5, 0.9])
def test_quick_dropout_drops_its_rate_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    x = torch.ones(333, 1001, requires_grad=True)
    found = QuickDropout(rate)(x)
    for lane in range(4):  # Four values share a random number.
        own = found.flatten()[lane::4]
        assert binomtest(int((own == 0).sum()), len(own), rate).pvalue > 1e-3
    assert found.max().item() == pytest.approx(1 / (1 - rate), rel=1e-3)
    assert torch.equal(torch.autograd.grad(found.sum(), x)[0], found)
    assert torch.equal(QuickDropout(rate).eval()(x), x)


def test_a_pretrained_decoder_has_quick_dropout():
    layers = tiny_agent(language_model=tiny_gpt2()).decoder.modules()
    assert {type(layer) for layer in layers if isinstance(layer, torch.nn.Dropout)} == {QuickDropout}


class Waits(TorchDispatchMode):
    """Counts the operators whose result a host must read from a GPU before it can go on."""

    def __init__(self):
        super().__init__()
        self.counts = Counter()

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        name = func.overloadpacket.__name__
        masked = name.startswith("index") and isinstance(args[1], list) and any(i.dtype == torch.bool for i in args[1])
        self.counts[name] += masked or name in ("nonzero", "_local_scalar_dense", "masked_select")
        return func(*args, **(kwargs or {}))


@pytest.mark.parametrize("sampling", [Sampling(), Sampling(temperature=0), Sampling(temperature=0, beams=3)])
def test_decoding_waits_once_a_token_as_a_gpu_runs_it(sampling, monkeypatch):
    class Noise:
        logits, steps = torch.randn(5, 30), 1

        def advance(self, rows, tokens):
            self.logits, self.steps = torch.randn(len(tokens), 30), self.steps + 1

    monkeypatch.setattr(decoding, "draw_again", decoding.draw_sorted)
    with Waits() as waits:
        decoding.decode(stream := Noise(), sampling, end=0, limit=8)
    assert +waits.counts == {"nonzero": stream.steps}
