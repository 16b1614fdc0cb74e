from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import CAPTIONS, ENCODER, pairs, stored, vectors
from hypothesis import given
from hypothesis import strategies as st
from pycocoevalcap.cider.cider import Cider
from scipy.stats import norm
from transformers.models.bert.modeling_bert import BertConfig, BertLayer

from captionlab.captioners.diffusion.denoiser import Network
from captionlab.captioners.diffusion.process import Process, square_root_schedule
from captionlab.captioners.diffusion.published import DiffusionLM
from captionlab.captioners.diffusion.sampling import caption
from captionlab.captioners.diffusion.settings import Denoiser, Denoising
from captionlab.captioners.diffusion.training import load_system, train_system
from captionlab.captioners.diffusion.vocabulary import Vocabulary

TINY = Denoiser(layers=1, width=32, heads=2, dropout=0, embedding=8, length=6, epochs=350, lr=1e-2, timesteps=100)


def test_schedule_is_the_square_root_one():
    t, alpha_bar = np.arange(2000), square_root_schedule(2000).numpy()
    assert alpha_bar[:-1] == pytest.approx((1 - np.sqrt(t / 2000 + 1e-4)) / 0.99, rel=1e-5)
    assert alpha_bar[-1] == pytest.approx(alpha_bar[-2] * 0.001, rel=1e-4)  # β is capped.


def test_forward_process_equals_the_chain_of_single_steps():
    torch.manual_seed(0)
    process, x0 = Process(square_root_schedule(20)), torch.full((100_000, 1, 1), 2.0)
    chain = x0
    for t in range(1, 13):
        kept = process.alpha_bar[t] / process.alpha_bar[t - 1]
        chain = kept.sqrt() * chain + (1 - kept).sqrt() * torch.randn_like(chain)
    direct = process.add_noise(x0, torch.full((len(x0), 1), 12), torch.randn_like(x0))
    assert [direct.mean().item(), direct.std().item()] == pytest.approx(
        [chain.mean().item(), chain.std().item()], abs=0.012
    )


@given(st.integers(1, 40), st.integers(1, 9), st.floats(-2, 2), st.floats(-2, 2))
def test_posterior_is_bayes_rule_on_a_grid(s, jump, x0, xt):
    process, t, grid = Process(square_root_schedule(50)), s + jump, np.linspace(-8, 8, 16001)
    earlier, kept = process.alpha_bar[s].item(), (process.alpha_bar[t] / process.alpha_bar[s]).item()
    weight = norm.pdf(grid, earlier**0.5 * x0, (1 - earlier) ** 0.5) * norm.pdf(xt, kept**0.5 * grid, (1 - kept) ** 0.5)
    mean = np.average(grid, weights=weight)
    found = [part.item() for part in process.posterior(torch.tensor(x0), torch.tensor(xt), t, s)]
    assert found == pytest.approx([mean, np.average((grid - mean) ** 2, weights=weight)], abs=1e-4)


def test_denoiser_layer_is_berts():
    ours = Network(TINY, attends=False).layers[0].eval()
    shape = {"hidden_size": 32, "num_attention_heads": 2, "intermediate_size": 128, "layer_norm_eps": 1e-5}
    bert = BertLayer(BertConfig(**shape, attn_implementation="eager")).eval()
    attention = bert.attention.self
    for part in ("weight", "bias"):
        joined = torch.cat([getattr(layer, part) for layer in (attention.key, attention.value)])
        getattr(ours.attention.key_value, part).data = joined
    ours.attention.query, ours.attention.out = attention.query, bert.attention.output.dense
    ours.mlp[0], ours.mlp[2] = bert.intermediate.dense, bert.output.dense
    x = torch.randn(1, 6, 32)
    torch.testing.assert_close(ours(x)[0], bert(x)[0].view(6, 32))


@pytest.mark.parametrize("rounding", ["clean", "predicted"])
def test_the_loss_and_its_gradient_are_those_of_equation_4(rounding):
    torch.manual_seed(0)
    vocabulary = Vocabulary.learn(CAPTIONS, 50)
    model = DiffusionLM("classifier", TINY.changed(rounding=rounding), ENCODER, 8, vocabulary)
    batch = model.corrupt(tokens := vocabulary.encode(CAPTIONS, 6), image := torch.from_numpy(vectors(CAPTIONS)))
    batch["t"] = t = torch.tensor([1, 2, 50, 100])
    table, signal, image = model.embedding.weight, model.process.alpha_bar, model.standardise(image)

    x0 = table[tokens] + (1 - signal[1]) ** 0.5 * batch["jitter"]
    xt = signal[t, None, None] ** 0.5 * x0 + (1 - signal[t, None, None]) ** 0.5 * batch["noise"]
    predicted = model.denoise(xt, t, image)
    errors = torch.cat([table[tokens[:1]], x0[1:]]) - predicted
    distances = ((x0 if rounding == "clean" else predicted)[:, :, None] - table).square().sum(3)
    words = torch.distributions.Categorical(logits=-distances / 2).log_prob(tokens)
    expected = (errors**2 + signal[-1] * x0**2).mean((1, 2)) - words.mean(1)
    expected += (model.classifier(predicted).mean(1) - image).square().mean(1)

    found = model.loss(**batch)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(*(torch.autograd.grad(loss.sum(), table) for loss in (found, expected)))


def right_share(model, **settings):
    torch.manual_seed(0)
    said = caption(model, vectors(CAPTIONS), Denoising(steps=20, step_size=0.3, samples=25, **settings))
    return np.mean(np.array(said).T == CAPTIONS)


def trained(system, settings=TINY, width=8):
    data = stored(vectors(CAPTIONS, width)), pairs(repeats=16), pairs()
    train_system(system, settings, ENCODER, *data, seed=0)[0].save(Path(system))
    return load_system(Path(system))


def test_only_guidance_ties_the_classifier_model_to_its_image():
    model = trained("classifier")
    assert right_share(model, updates=0) < 0.4
    assert right_share(model) > 0.8


def test_cross_attention_ties_the_classifier_free_model_to_its_image_and_the_curve_shows_it():
    settings = TINY.changed(noise="even", timesteps=20, checks=Denoising(steps=20))
    data = stored(vectors(CAPTIONS)), pairs(repeats=16), pairs()
    model, history = train_system("classifier_free", settings, ENCODER, *data, seed=0)
    assert right_share(model) > 0.8
    curve = [row["val_cider"] for row in history if "val_cider" in row]
    references = {i: [text] for i, text in enumerate(CAPTIONS)}
    perfect = Cider().compute_score(references, references)[0]
    assert len(curve) == 16 and "val_cider" in history[-1]
    assert curve[0] < 0.8 * perfect and max(curve) == pytest.approx(perfect)
