from pathlib import Path

import numpy as np
import open_clip
import pytest
import torch
import transformers
from helpers import photograph
from PIL import Image

from captionlab import CaptionlabError
from captionlab.config import Encoder
from captionlab.encoders.clip import Clip, name_for
from captionlab.encoders.towers import encode, load_tower

TOWER = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}


def tiny_blip(folder, kind=transformers.BlipForImageTextRetrieval):
    torch.manual_seed(0)
    vision = TOWER | {"image_size": 32, "patch_size": 16, "initializer_range": 0.02}
    model = kind(transformers.BlipConfig(text_config=TOWER, vision_config=vision, image_text_hidden_size=12)).eval()
    model.save_pretrained(folder)
    transformers.BlipImageProcessor(size={"height": 32, "width": 32}).save_pretrained(folder)
    return model


def test_shared_prefixes_give_open_clips_own_vectors(clip):
    captions = ["a cat", "a cat on a mat", "A cat", "a dog on a mat", "", "a cat", "!!!", "猫 " + "very long " * 60]
    tokens = clip.tokenizer(captions)
    assert tokens[-1, -1] == clip.tokenizer.eot_token_id  # Cut, with the end token kept.
    expected = clip.model.encode_text(tokens.to(clip.model.text_projection.device), normalize=True)
    assert clip.texts(captions) == pytest.approx(expected.cpu().numpy(), abs=2e-6)


@pytest.mark.parametrize(("name", "message"), [("ViT-B-32", "use ViT-B-32-quickgelu"), ("ViT-Z", "no model")])
def test_a_wrong_clip_name_is_an_error(name, message):
    with pytest.raises(CaptionlabError, match=message):
        Clip(name, "openai")


def test_every_published_set_of_weights_can_be_named():
    for name, tag in open_clip.list_pretrained():
        right = name_for(name, tag)
        assert open_clip.get_pretrained_cfg(right, tag) and name_for(right, tag) == right
    assert name_for("roberta-ViT-B-32", "laion2b_s12b_b32k") == "roberta-ViT-B-32"


def test_a_depth_is_the_mean_patch_after_that_layer(clip):
    tower, states = clip.model.visual, []
    with tower.transformer.resblocks[2].register_forward_hook(lambda _, __, state: states.append(state)):
        pooled = clip.images([photograph(0)])
    expected = tower.ln_post(states[0])[0, 1:].mean(0) @ tower.proj
    found = encode(clip, Encoder(pretrained="openai", depths=[3]), [photograph(0)])
    assert found[0] == pytest.approx(np.stack([pooled[0], (expected / expected.norm()).cpu()]), abs=1e-5)
    with pytest.raises(CaptionlabError, match="has 12 layers"):
        clip.images([photograph(0)], depths=[13])


def test_eight_views_give_one_vector_however_a_picture_is_turned():
    class Corner:
        def images(self, pictures, grid):
            return np.array([picture.getpixel((1, 0)) for picture in pictures], float)

    pixels = np.random.default_rng(0).integers(0, 256, (4, 4, 3), np.uint8)
    turned = [Image.fromarray(np.rot90(side, k)) for side in (pixels, pixels[::-1]) for k in range(4)]
    edges = pixels[[0, 0, 1, 1, 2, 2, 3, 3], [1, 2, 0, 3, 0, 3, 1, 2]].sum(0)
    found = encode(Corner(), Encoder(pretrained="openai", views=8), turned)
    assert found == pytest.approx(np.tile(edges / np.linalg.norm(edges), (8, 1)))


def test_coca_has_no_grid(clip, monkeypatch):
    tower = open_clip.transformer.VisionTransformer(224, 112, 16, 1, 2, 1.0, attentional_pool=True, output_dim=16)
    monkeypatch.setitem(clip.model._modules, "visual", tower)
    with pytest.raises(CaptionlabError, match="not CoCa's"):
        clip.images([Image.new("RGB", (8, 8))], grid=2)


def test_blip_features_are_the_ones_that_it_retrieves_with():
    model, picture = tiny_blip("blip"), Image.new("RGB", (40, 40), "red")
    tower = load_tower(Encoder(kind="blip", model="blip"))
    pixels = tower.preprocess([picture], return_tensors="pt").pixel_values
    output = model(input_ids=torch.tensor([[1, 2]]), pixel_values=pixels, use_itm_head=False)
    text = torch.nn.functional.normalize(model.text_proj(output.question_embeds[:, 0])).detach().numpy()
    assert np.sum(tower.images([picture]) * text) == pytest.approx(output.itm_score.item(), abs=1e-4)


def test_blip_without_its_projection_is_refused():
    tiny_blip(Path("blip"), transformers.BlipForConditionalGeneration)
    with pytest.raises(CaptionlabError, match="image projection"):
        load_tower(Encoder(kind="blip", model="blip"))
