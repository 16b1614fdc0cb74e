"""What each stage reads of a study. A stage is handed these values and no others, so its receipt is complete."""

from pathlib import Path
from typing import Any

from captionlab.config import Study

TABLE_1 = ["bleu4", "meteor", "rouge_l", "cider", "bertscore", "dist1", "self_bleu", "div4", "length"]
Wildcards = dict[str, str]


def seed_suffix(seed: int) -> str:
    """Seed 0's files carry the system's bare name."""
    return f".seed{seed}" if seed else ""


def _scorer(study: Study, metrics: list[Any], bertscore_model: str) -> dict[str, Any]:
    scoring = study.scoring
    models = {
        "bertscore_model": bertscore_model,
        "siglip_model": scoring.siglip_model,
        "pac_weights": scoring.pac_weights,
    }
    return {"metrics": metrics, "models": models, "clip": study.encoders[scoring.clip]}


def stage_settings(stage: str, study: Study, wildcards: Wildcards) -> dict[str, Any]:
    """The keyword arguments of `captionlab.stages.<stage>.run`."""
    seed = int(wildcards.get("seed", "").removeprefix(".seed") or 0)
    agents, diffusion, scoring = list(study.agents), study.diffusion, study.scoring
    dataset, agent = study.datasets.get(wildcards.get("dataset", "")), study.agents.get(wildcards.get("agent", ""))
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
            return {"method": wildcards["method"], "agents": agents, "settings": study.game, "seed": seed}
        case "caption_agents":
            return {"agents": agents, "sampling": study.evaluation, "monitored": study.game.monitored, "seed": seed}
        case "train_diffusion":
            system, model, _ = diffusion.system(wildcards["system"])
            return {"system": system, "settings": model, "encoder": study.encoders[diffusion.encoder], "seed": seed}
        case "caption_diffusion":
            return {"settings": diffusion.system(wildcards["system"])[2], "seed": seed}
        case "sweep_diffusion":
            ablation = diffusion.comparison.ablations.get(wildcards["system"])
            return {"settings": diffusion.system(wildcards["system"])[2], "retrained": ablation and ablation.change}
        case "score_fusion":
            own = {"dataset": wildcards["dataset"], "agents": agents, "seed": seed}
            return own | _scorer(study, scoring.fusion, scoring.bertscore_model)
        case "score_agreement":
            return {"agents": agents, "bertscore_model": scoring.bertscore_model, "seed": seed}
        case "score_diffusion":
            outside = {name: path for name, path in study.outside.items() if name == wildcards.get("outside")}
            own = {"dataset": diffusion.dataset, "outside": outside, "seed": seed}
            return own | _scorer(study, [*TABLE_1, "clip_s"], scoring.diffusion_bertscore_model)
        case "tables" | "sweep_tables":
            return {"notes": [dataset.note for dataset in study.datasets.values() if dataset.note]}
        case "figures":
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
        return [study.folder(name) for name, dataset in study.datasets.items() if dataset.path]
    paths = [*settings.get("outside", {}).values(), settings.get("models", {}).get("pac_weights")]
    for key in ("encoder", "clip"):
        paths += [getattr(settings.get(key), field, None) for field in ("model", "pretrained")]
    if stage == "pretrain":
        paths.append(settings["settings"].decoder.language_model)
    return [Path(path) for path in paths if path and Path(path).exists()]
