"""Where each default of the papers' methods comes from. The papers themselves give few."""

from typing import Any

PRINTED = "printed in the paper"
DESCRIBED = "described in the paper"
CODE = "the authors' code"
DIFFUSION_LM = "Diffusion-LM"
GUESS = "our guess"


def _under(section: str, **values: Any) -> dict[str, Any]:
    return {f"{section}.{key}": value for key, value in values.items()}


# Each source's own values, so that a default which is changed loses its source. `agent` stands for any agent.
VALUES: dict[str, dict[str, Any]] = {
    PRINTED: {
        **_under("game", rounds=30, epochs=10, batch_size=40, decoder_lr=1e-4, adapter_lr=1e-6),  # Table 6
        **_under("game", der_alpha=0.05, der_beta=0.05, buffer=5000, lora_rank=8, lora_alpha=16, lora_dropout=0.1),
        **_under("diffusion.model", vocabulary=13461, embedding=256, rounding="clean"),  # Section 4.1 and Eq. 1
        **_under("diffusion.sampling", samples=5),
    },
    DESCRIBED: {
        **_under("game", proposals=1, judge="probvlm", judge_temperature=1),  # Section 2.2 and Eq. 6
        **_under("game", image_adapter_lr=None, image_decoder_lr=None),  # Footnote 1
    },
    CODE: {
        **_under("agent.adapter", epochs=50, lr=1e-4, cross_weight=0.2),
        **_under("agent.decoder", epochs=20, batch_size=40, lr=2e-5, prefix=10, max_tokens=40),
        **_under("agent.decoder", language_model="openai-community/gpt2", layers=12, width=768, heads=12, dropout=0.1),
        **_under("game", perceive="mean"),
        **_under("game.sampling", temperature=0.7, top_p=0.8, beams=1),
        **_under("evaluation", temperature=0.7, beams=1),
    },
    DIFFUSION_LM: {
        **_under("diffusion.model", timesteps=2000, noise="square_root", batch_size=64, lr=1e-4),
        **_under("diffusion.sampling", steps=200, clamp=True, updates=3, step_size=0.1, fluency=0.01),
    },
}
_OPTIMISER = ["weight_decay", "warmup", "schedule", "max_steps"]
# Settings that no source has, by section. An unlisted one is a guess too; a test asks for it to be listed.
GUESSED = {
    "agent": ["image_decoder"],
    "agent.adapter": ["batch_size", "hidden", "dropout", "pairs", *_OPTIMISER],
    "agent.decoder": ["vocabulary", "latent_dropout", *_OPTIMISER],
    "game": ["monitored", "der_dropout", "picture_epochs"],
    "evaluation": ["top_p"],
    "diffusion.model": ["epochs", "layers", "width", "heads", "dropout", "length", "checks", *_OPTIMISER],
    "diffusion.sampling": ["candidates"],
}


def source_of(setting: str, default: Any) -> str:
    return next((source for source, own in VALUES.items() if setting in own and own[setting] == default), GUESS)


def is_listed(setting: str, default: Any) -> bool:
    section, _, key = setting.rpartition(".")
    return source_of(setting, default) != GUESS or key in GUESSED.get(section, [])
