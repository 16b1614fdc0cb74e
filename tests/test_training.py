from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from captionlab import CaptionlabError
from captionlab.config import Training
from captionlab.encoders.extraction import extract
from captionlab.encoders.store import Features
from captionlab.files import atomic
from captionlab.training.checkpoints import Checkpoint
from captionlab.training.loop import Examples, epoch_batches, fit, mean_loss

X = torch.randn(50, 3, generator=torch.Generator().manual_seed(0))
DATA = Examples(50, lambda i: {"x": X[i], "y": X[i].sum(1) + 0.1 * torch.randn(len(i))})


def train(fault_at=None, fault=None, **options):
    torch.manual_seed(0)
    model, calls = torch.nn.Sequential(torch.nn.Linear(3, 8), torch.nn.Dropout(0.1), torch.nn.Linear(8, 1)), []

    def loss(batch):
        calls.append(1)
        value = (model(batch["x"])[:, 0] - batch["y"]).square()
        return fault(value) if len(calls) == fault_at else value

    history = fit(model, loss, DATA, Training(epochs=6, batch_size=16, lr=0.05), label="toy", seed=0, **options)
    return model, history, loss, len(calls)


@given(st.integers(1, 300), st.integers(1, 40), st.booleans())
def test_an_epoch_holds_every_example_once(count, size, bucketed):
    parts = epoch_batches(Examples(count, dict, np.arange(count) % 7 if bucketed else None), size, seed=1)
    assert sorted(np.concatenate(parts)) == list(range(count))
    assert max(map(len, parts)) <= size


def test_a_nan_loss_stops_training_and_the_checkpoint_resumes_exactly():
    checkpoint = Checkpoint(Path("checkpoint"), seconds=0)
    with pytest.raises(CaptionlabError, match="not finite at step 11"):
        train(11, lambda value: value * torch.nan, checkpoint=checkpoint)
    resumed, whole = train(checkpoint=checkpoint), train()
    assert (resumed[3], whole[3]) == (14, 24)
    assert resumed[1] == whole[1]
    assert whole[1][-1]["train"] < whole[1][0]["train"] / 4
    torch.testing.assert_close(resumed[0].state_dict(), whole[0].state_dict(), atol=0, rtol=0)


def test_the_best_validation_epoch_is_kept():
    opposite = Examples(50, lambda i: {"x": X[i], "y": -X[i].sum(1)})
    model, history, loss, _ = train(validation=opposite, keep_best=True)
    assert mean_loss(model, loss, opposite, 64) == history[0]["val"] < history[-1]["val"]


def test_extraction_resumes_after_a_torn_write():
    source, asked = np.random.default_rng(0).normal(size=(10, 4)), []

    def encode(part):
        asked.append(part.start)
        return source[part] * (len(asked) != 3)

    with pytest.raises(CaptionlabError, match="zero or non-finite"):
        extract(encode, (10, 4), 3, Path("scratch"), Path("out.npy"))
    with Path("scratch/vectors.npy").open("ab") as stream:
        stream.write(b"torn")
    extract(encode, (10, 4), 3, Path("scratch"), Path("out.npy"))
    assert asked == [0, 3, 6, 6, 9]
    rows = np.array([19, 0, 10, 4])
    unit = source / np.linalg.norm(source, axis=1, keepdims=True)
    assert Features([Path("out.npy")] * 2)[rows] == pytest.approx(unit[rows % 10], abs=1e-3)


def test_a_failed_write_leaves_the_old_file_and_no_scraps():
    (path := Path("table")).write_text("old")
    with pytest.raises(OSError, match="midway"), atomic(path) as scratch:
        scratch.write_text("half")
        raise OSError("midway")
    assert [(p.name, p.read_text()) for p in Path().iterdir()] == [("table", "old")]
