"""What each stage reads of a study. A stage is handed these values and no others, so its receipt is complete."""

import re
from pathlib import Path
from typing import Any

from captionlab.config import Study
from captionlab.pipeline.watch import dataset_files

TABLE_1 = ["bleu4", "meteor", "rouge_l", "cider", "bertscore", "dist1", "self_bleu", "div4", "length"]
ENSEMBLES = ["ensemble", "packllm"]
Wildcards = dict[str, str]


def seed_suffix(seed: int) -> str:
    """Seed 0's files carry the system's bare name."""
    return f".seed{seed}" if seed else ""


def _scorer(study: Study, metrics: list[Any], bertscore_model: str, dataset: str) -> dict[str, Any]:
    scoring = study.scoring
    models = {
        "bertscore_model": bertscore_model,
        "siglip_model": scoring.siglip_model,
        "pac_weights": scoring.pac_weights,
        "language": study.datasets[dataset].language,
    }
    return {"metrics": metrics, "models": models, "clip": study.encoders[scoring.clip]}


def stage_settings(stage: str, study: Study, wildcards: Wildcards) -> dict[str, Any]:
    """The keyword arguments of `captionlab.stages.<stage>.run`."""
    seed = int(wildcards.get("seed", "").removeprefix(".seed") or 0)
    agents, diffusion, scoring = list(study.agents), study.diffusion, study.scoring
    dataset, agent = study.datasets.get(wildcards.get("dataset", "")), study.agents.get(wildcards.get("agent", ""))
    method, fusion = wildcards.get("method", ""), study.fusion
    notes = [own.note for own in study.datasets.values() if own.note]
    match stage:
        case "fetch" if dataset:
            return {"source": dataset.source()}
        case "scenes" if dataset:
            return {"source": dataset.source(), "seed": f"{study.split_seed} {wildcards['dataset']}"}
        case "split":
            encoders = {name: study.encoders[d.encoder] for name, d in study.datasets.items() if d.encoder}
            sources = {name: d.source() for name, d in study.datasets.items()}
            return {"sources": sources, "encoders": encoders, "seed": study.split_seed}
        case "features" if dataset:
            encoder = None if dataset.encoder else study.encoders[wildcards["encoder"]]
            return {"encoder": encoder, "part": wildcards["part"], "shards": dataset.shards}
        case "text_features" if agent:
            return {"encoder": study.encoders[agent.encoder], "pairs": agent.adapter.pairs}
        case "pretrain" if agent:
            return {"settings": agent, "encoder": study.encoders[agent.encoder], "seed": seed}
        case "game":
            game = study.game
            if method == "mhcg_psi":
                method, game = "mhcg", game.changed(image_adapter_lr=game.image_adapter_lr or game.adapter_lr)
            return {"method": method, "agents": agents, "settings": game, "seed": seed}
        case "tuned_game":
            played = "mhcg_tuned" if method in fusion.ablations else method
            return {"method": played, "agents": agents, "settings": fusion.game(method), "seed": seed}
        case "joint":
            first, pairs = study.agents[agents[0]], [own.adapter.pairs for own in study.agents.values()]
            blind = fusion.shared_epochs if wildcards["shared"] == "shared_start" else None
            encoder = study.encoders[first.encoder]
            return {"settings": first, "encoder": encoder, "pairs": pairs, "blind": blind, "seed": seed}
        case "twin":
            return {"seed": seed}
        case "distil":
            settings = fusion.tuned.changed(story_share=0, replay=fusion.distillation_replay)
            return {"agents": agents, "settings": settings, "seed": seed}
        case "caption_agents":
            chorus = {"temperature": fusion.packllm_temperature if method == "packllm" else None}
            own = {"agents": agents, "sampling": study.evaluation, "monitored": study.game.monitored, "seed": seed}
            return own | {"chorus": chorus if method in ENSEMBLES else None}
        case "validate_agents":
            return {"method": method, "agents": agents, "sampling": study.evaluation}
        case "costs":
            return {"together": ENSEMBLES}
        case "train_diffusion" if diffusion:
            system, model, _ = diffusion.system(wildcards["system"])
            own = {"encoder": study.encoders[diffusion.encoder], "language": study.datasets[diffusion.dataset].language}
            return own | {"system": system, "settings": model, "seed": seed}
        case "caption_diffusion" if diffusion:
            return {"settings": diffusion.system(wildcards["system"])[2], "seed": seed}
        case "sweep_diffusion" if diffusion:
            ablation = diffusion.comparison.ablations.get(wildcards["system"])
            return {"settings": diffusion.system(wildcards["system"])[2], "retrained": ablation and ablation.change}
        case "score_fusion":
            own = {"dataset": wildcards["dataset"], "agents": agents, "seed": seed}
            metrics = scoring.fusion_comparison if "group" in wildcards else scoring.fusion
            return own | _scorer(study, metrics, scoring.bertscore_model, wildcards["dataset"])
        case "score_agreement":
            return {"agents": agents, "bertscore_model": scoring.bertscore_model, "seed": seed}
        case "score_diffusion" if diffusion:
            outside = {name: path for name, path in study.outside.items() if name == wildcards.get("outside")}
            own = {"dataset": diffusion.dataset, "outside": outside, "seed": seed}
            return own | _scorer(study, [*TABLE_1, "clip_s"], scoring.diffusion_bertscore_model, diffusion.dataset)
        case "tables" | "sweep_tables":
            return {"notes": notes}
        case "fusion_tables":
            return {"notes": notes, "ablations": fusion.ablations}
        case "figures" | "average":
            return {}
        case "report":
            return {"settings": study.model_dump(mode="json", exclude={"data_root", "compute"})}
    raise KeyError(stage)


def watched_paths(stage: str, study: Study, wildcards: Wildcards) -> list[Path]:
    """Files that a stage reads and that no rule declares as an output: the user's own, and downloads."""
    settings = stage_settings(stage, study, wildcards)
    if stage == "fetch":
        return [study.folder(wildcards["dataset"])]
    if stage == "split":
        return [*dataset_files(own, study.folder(name)) for name, own in study.datasets.items() if own.path]
    models = settings.get("models", settings)
    paths = [*settings.get("outside", {}).values(), models.get("pac_weights"), models.get("siglip_model")]
    paths.append(re.sub(r":\d+$", "", models.get("bertscore_model", "")))
    for key in ("encoder", "clip"):
        paths += [getattr(settings.get(key), field, None) for field in ("model", "pretrained")]
    if stage in ("pretrain", "joint"):
        paths.append(settings["settings"].decoder.language_model)
    return [Path(path) for path in paths if path and Path(path).exists()]
