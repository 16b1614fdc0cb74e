"""Tiny random models of the image-to-text families, each with a processor of its own class."""

import torch
import transformers as tf
from helpers import CAPTIONS
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

SHAPE = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2, "num_attention_heads": 2}
VISION = SHAPE | {"num_hidden_layers": 1, "image_size": 16, "patch_size": 8, "initializer_range": 0.2}
SQUARE = {"size": {"height": 16, "width": 16}}
CROPPED = {"size": {"shortest_edge": 16}, "crop_size": {"height": 16, "width": 16}}
PAD, START, END, IMAGE, WORDS = 0, 1, 2, 3, 320
TOKENS = {"pad_token_id": PAD, "bos_token_id": START, "eos_token_id": END}
TEXT = SHAPE | TOKENS | {"vocab_size": WORDS, "initializer_range": 0.2}
CHAT = (
    "<s>{% for message in messages %}{{ message.role }}:{% for part in message.content %}"
    "{{ ' ' + part.text if part.type == 'text' else 'PICTURE' }}{% endfor %}</s>\n{% endfor %}"
    "{% if add_generation_prompt %}assistant:{% endif %}"
)


def tokenizer(framed=False, specials=("<image>",), **named):
    """`framed` puts a start and an end token round a text, as BERT's does."""
    own = Tokenizer(models.BPE())
    own.pre_tokenizer, own.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    options = {"initial_alphabet": pre_tokenizers.ByteLevel.alphabet(), "show_progress": False}
    trainer = trainers.BpeTrainer(vocab_size=WORDS, special_tokens=["<pad>", "<s>", "</s>", *specials], **options)
    own.train_from_iterator([*CAPTIONS, "describe this image in one short sentence, user and assistant"] * 3, trainer)
    if framed:
        own.post_processor = processors.TemplateProcessing("<s> $A </s>", special_tokens=[("<s>", 1), ("</s>", 2)])
    ends = {"pad_token": "<pad>", "bos_token": "<s>", "eos_token": "</s>"}
    return tf.PreTrainedTokenizerFast(tokenizer_object=own, extra_special_tokens=named, **ends)


def blip():
    text = TEXT | {"sep_token_id": END, "eos_token_id": 7, "encoder_hidden_size": 32}  # The real one's eos is unused.
    model = tf.BlipForConditionalGeneration(
        tf.BlipConfig(text_config=text, vision_config=VISION, initializer_range=0.2)
    )
    return model, [tf.BlipProcessor(tf.BlipImageProcessor(**SQUARE), tokenizer(framed=True))]


def git():
    model = tf.GitForCausalLM(tf.GitConfig(vision_config=VISION, **TEXT))
    return model, [tf.GitProcessor(tf.CLIPImageProcessor(**CROPPED), tokenizer(framed=True))]


def vit_gpt2():
    """As its checkpoints are published: with an image processor and a tokenizer, but no processor."""
    decoder = tf.GPT2Config(vocab_size=WORDS, n_embd=32, n_layer=2, n_head=2, initializer_range=0.2, **TOKENS)
    config = tf.VisionEncoderDecoderConfig.from_encoder_decoder_configs(tf.ViTConfig(**VISION), decoder)
    config.decoder_start_token_id, config.pad_token_id = START, PAD
    model = tf.VisionEncoderDecoderModel(config)
    model.generation_config.update(decoder_start_token_id=START, **TOKENS)
    return model, [tf.ViTImageProcessor(**SQUARE), tokenizer()]


def llava():
    config = tf.LlavaConfig(
        vision_config=tf.CLIPVisionConfig(**VISION), text_config=tf.LlamaConfig(**TEXT), image_token_index=IMAGE,
        vision_feature_layer=-1,
    )  # fmt: skip
    processor = tf.LlavaProcessor(
        tf.CLIPImageProcessor(**CROPPED), tokenizer(image_token="<image>"), patch_size=8, num_additional_image_tokens=1,
        vision_feature_select_strategy="default", chat_template=CHAT.replace("PICTURE", "<image>"),
    )  # fmt: skip
    return tf.LlavaForConditionalGeneration(config), [processor]


def _qwen(name, processor, vision, text):
    specials = ("<|image_pad|>", "<|video_pad|>", "<|vision_start|>", "<|vision_end|>")
    ids = dict(zip(("image", "video", "vision_start", "vision_end"), range(IMAGE, IMAGE + 4), strict=True))
    rope = {"rope_type": "default", "rope_theta": 100.0, "mrope_section": [2, 3, 3]}
    config = getattr(tf, f"{name}Config")(
        text_config=TEXT | {"num_key_value_heads": 2, "rope_parameters": rope} | text,
        vision_config={"depth": 2, "num_heads": 2, "hidden_size": 32, "patch_size": 4, "initializer_range": 0.2}
        | vision,
        **{f"{key}_token_id": value for key, value in ids.items()},
    )
    images = tf.Qwen2VLImageProcessor(patch_size=4, size={"shortest_edge": 64, "longest_edge": 1024})
    template = CHAT.replace("PICTURE", "<|vision_start|><|image_pad|><|vision_end|>")
    parts = (images, tokenizer(specials=specials), getattr(tf, f"{processor}VideoProcessor")())
    model = getattr(tf, f"{name}ForConditionalGeneration")(config)
    return model, [getattr(tf, f"{processor}Processor")(*parts, chat_template=template)]


def qwen2_vl():
    return _qwen("Qwen2VL", "Qwen2VL", {"embed_dim": 32}, {})


def qwen3_vl():
    """It hands its language model features from several depths."""
    vision = {"intermediate_size": 32, "out_hidden_size": 32, "deepstack_visual_indexes": [0, 1]}
    return _qwen("Qwen3VL", "Qwen3VL", vision | {"num_position_embeddings": 16}, {"head_dim": 16})


def smolvlm():
    vision = VISION | {"image_size": 32}
    config = tf.Idefics3Config(
        vision_config=vision, text_config=TEXT | {"model_type": "llama"}, image_token_id=IMAGE, pad_token_id=PAD
    )
    images = tf.Idefics3ImageProcessor(size={"longest_edge": 64}, max_image_size={"longest_edge": 32})
    specials = ("<image>", "<fake_token_around_image>", "<global-img>", "<end_of_utterance>")
    template = CHAT.replace("PICTURE", "<image>")
    processor = tf.Idefics3Processor(images, tokenizer(specials=specials), image_seq_len=4, chat_template=template)
    return tf.Idefics3ForConditionalGeneration(config), [processor]


FAMILIES = {make.__name__: make for make in (blip, git, vit_gpt2, llava, qwen2_vl, qwen3_vl, smolvlm)}


def tiny_vlm(family="llava", folder=None):
    torch.manual_seed(0)
    model, parts = FAMILIES[family]()
    for part in (model, *parts):
        part.save_pretrained(folder := str(folder or family))
    return folder
