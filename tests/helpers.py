"""Tiny models, files and studies that several test files use."""

import io
import json
import subprocess
import tarfile
import zlib
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image
from ruamel.yaml import YAML

from captionlab import config
from captionlab.captioners.clipcap.settings import AgentSettings
from captionlab.data.manifest import Pairs
from captionlab.pipeline.settings import merged, read_yaml

ROOT = Path(__file__).resolve().parents[1]
ENCODER = config.Encoder(pretrained="openai")
CAPTIONS = ["a red cat", "a blue dog on grass", "two birds", "a green car in a street"]
COMPACT = {"language_model": None, "layers": 1, "width": 32, "heads": 2, "dropout": 0.0, "prefix": 2, "vocabulary": 300}


def vectors(texts, width=8):
    return np.stack([np.random.default_rng(zlib.crc32(t.encode())).normal(size=width) for t in texts]).astype("f4")


def pairs(captions=CAPTIONS, repeats=1):
    return Pairs(np.tile(np.arange(len(captions)), repeats), pa.array(list(captions) * repeats))


def stored(features):
    from captionlab.encoders.store import Features

    np.save("features.npy", features)
    return Features([Path("features.npy")])


def tiny_agent(width=8, seed=0, captions=CAPTIONS, **decoder):
    from captionlab.captioners.clipcap.agent import Agent
    from captionlab.captioners.clipcap.pretraining import new_agent

    shape = {} if decoder.get("language_model") else COMPACT
    settings = AgentSettings(adapter={"hidden": 16}, decoder=shape | {"max_tokens": 20} | decoder)
    new_agent(settings, ENCODER, width, pairs(captions), seed).save(folder := Path(f"agent{seed}"))
    return Agent.load(folder)


def tiny_gpt2():
    """The folder of a random stand-in for a pretrained language model, without dropout."""
    from transformers import GPT2Config, GPT2LMHeadModel, PreTrainedTokenizerFast

    from captionlab.captioners.clipcap.decoder import train_tokenizer

    shape = {"n_embd": 16, "n_layer": 1, "n_head": 2, "resid_pdrop": 0, "embd_pdrop": 0, "attn_pdrop": 0}
    GPT2LMHeadModel(GPT2Config(vocab_size=300, **shape)).save_pretrained("tiny")
    PreTrainedTokenizerFast(tokenizer_object=train_tokenizer(CAPTIONS, 300), eos_token="<end>").save_pretrained("tiny")
    return "tiny"


def tiny_game(**changes):
    from captionlab.methods.game.settings import Game

    return Game(**{"rounds": 2, "epochs": 1, "decoder_lr": 1e-2, "adapter_lr": 1e-2} | changes)


def tiny_participant(seed=0, pool=None, width=8, agent=None):
    from captionlab import Participant

    pool, memory = vectors("abcdef", width) if pool is None else pool, (vectors(CAPTIONS, width), CAPTIONS)
    return Participant(agent or tiny_agent(width, seed), lambda texts: vectors(texts, width), pool, memory)


def vector_dataset(folder, count=60, seed=0):
    """CLIP-sized vectors in four noisy clusters, each with its caption. Returns the dataset's settings."""
    rng, kinds = np.random.default_rng(seed), np.arange(count) % len(CAPTIONS)
    Path(folder, "metadata").mkdir(parents=True)
    Path(folder, "img_emb").mkdir()
    np.save(f"{folder}/img_emb/img_emb_0.npy", vectors(CAPTIONS, 512)[kinds] + 6 * rng.normal(size=(count, 512)))
    table = pa.table({"image_path": [f"{i}.jpg" for i in range(count)], "caption": [CAPTIONS[k] for k in kinds]})
    pq.write_table(table, f"{folder}/metadata/metadata_0.parquet")
    return {"format": "embeddings", "path": str(Path(folder).resolve()), "encoder": "clip", "val": 12, "test": 12}


def jpeg(number, side=32):
    pixels = np.random.default_rng(number).integers(0, 256, (side, side, 3), np.uint8)
    return saved(Image.fromarray(pixels), "JPEG")


def photograph(number):
    """Smooth shapes with some detail, as a camera gives, where `jpeg` gives noise."""
    rng = np.random.default_rng(number)
    coarse, fine = (
        Image.fromarray(rng.integers(0, 256, (side, side, 3), np.uint8)).resize((320, 240)) for side in (6, 30)
    )
    return Image.blend(coarse, fine, 0.3)


def saved(picture, form, **options):
    picture.save(stream := io.BytesIO(), form, **options)
    return stream.getvalue()


def tar(members):
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w") as archive:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return stream.getvalue()


def write(name, content):
    (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
    content = json.dumps(content) if isinstance(content, dict | list) else content
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def sh(command, cwd=".", check=True):
    done = subprocess.run(command, shell=True, cwd=cwd, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert (done.returncode == 0) == check, done.stdout[-4000:]
    return done.stdout


def set_params(folder, **changes):
    path = Path(folder, "params.yaml")
    YAML().dump(merged(read_yaml(path), changes), path)


def commit(folder):
    sh(
        "git config user.name test && git config user.email test@example.org && git add -A && git commit -qm study",
        folder,
    )
