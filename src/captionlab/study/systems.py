"""From a study's sections to its systems."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from captionlab.captioners.clipcap.settings import AgentSettings
from captionlab.captioners.protocol import KINDS, Kind, System, Table, kind_of
from captionlab.config import Encoder, Section
from captionlab.data.format import FORMATS
from captionlab.errors import CaptionlabError, first_fault
from captionlab.methods.method import Method, rival_methods
from captionlab.modelfiles import read_config
from captionlab.study.sections import PUBLISHED, TUNED
from captionlab.study.settings import Study, SystemEntry

PAPERS_METHODS = ("pretrain", "finetune", "mhcg")
Systems = dict[str, System]


@contextmanager
def _under(key: str) -> Iterator[None]:
    """Says where in the settings a fault lies."""
    try:
        yield
    except ValidationError as error:
        raise ValueError(f"{key}: {first_fault(error, 'there is no such setting here')}") from None
    except (ValueError, CaptionlabError) as error:
        raise ValueError(f"{key}: {error}") from None


def _merged(section: Section, changes: dict[str, Any]) -> Section:
    def merge(old: Any, new: Any) -> Any:
        both = isinstance(old, dict) and isinstance(new, dict)
        return old | {key: merge(old.get(key), value) for key, value in new.items()} if both else new

    return section.model_validate(merge(section.model_dump(), changes))


def _has_defaults(kind: type[Method]) -> bool:
    return not any(field.is_required() for field in kind.Settings.model_fields.values())


class Catalogue:
    def __init__(self, study: Study) -> None:
        self.study, self.systems = study, Systems()

    def of(self, name: str) -> list[System]:
        """A system, or those of a method."""
        return [system for system in self.systems.values() if name in (system.name, system.method)]

    def add(self, system: System) -> None:
        study, kind = self.study, KINDS[system.kind]
        if system.name in self.systems:
            raise ValueError(f"{system.name!r} names one of the study's own systems")
        if unknown := [name for name in system.every_dataset if name not in study.datasets]:
            raise ValueError(f"{unknown[0]!r} is not among the datasets {list(study.datasets)}")
        system = self._by_roles(system)
        if system.encoder and system.encoder not in study.encoders:
            raise ValueError(f"{system.encoder!r} is not among the encoders {list(study.encoders)}")
        stored = {name: declared for name in system.every_dataset if (declared := study.datasets[name].encoder)}
        for name, declared in stored.items():
            if declared != system.encoder and system.kind != "outside":
                raise ValueError(f"it reads {system.encoder or 'pictures'}, but {name} holds vectors of {declared!r}")
            if getattr(system.settings, "image_decoder", None):
                raise ValueError(f"`image_decoder` needs pictures, but {name} holds only vectors")
        if getattr(system.settings, "image_decoder_lr", None):
            for need in system.needs:
                if not getattr(self.systems[need].settings, "image_decoder", None):
                    raise ValueError(f"`image_decoder_lr` needs an `image_decoder` in every agent; {need} has none")
        encoder = study.encoders.get(system.encoder or system.clip or "")
        reads_text = issubclass(kind, Method) or kind.encoded_captions(system.settings) != 0
        if reads_text and not (encoder and encoder.kind == "open_clip"):
            raise ValueError(f"{system.encoder or 'its input'} has no text tower; name an open_clip encoder")
        kind.check(system.settings, system.sampling, has_patches=bool(encoder and encoder.patches and not stored))
        kind.check_needs(system.settings, [self._model_kind(self.systems[need]) for need in system.needs])
        self.systems[system.name] = system

    def _model_kind(self, system: System) -> type[Kind]:
        """A method gives models of the kind that it starts from."""
        if issubclass(KINDS[system.kind], Method):
            return self._model_kind(self.systems[system.needs[0]]) if system.needs else KINDS["clipcap"]
        return system.model_kind

    def _by_roles(self, system: System) -> System:
        """A dataset that is only for one role serves in that alone. Every system outside a table has the test sets."""
        study, kind = self.study, KINDS[system.kind]
        for name in system.datasets:
            if (only := study.datasets[name].only) and (only != "pretrain" or system.table):
                raise ValueError(f"it cannot be made from {name}, which has `only: {only}`")
            if kind.learns_from_data and not issubclass(kind, Method) and only and not self._can_teach(kind, name):
                raise ValueError(f"it cannot learn from {name}, which has no captions or no validation images")
        if not system.datasets and kind.learns_from_data and not issubclass(kind, Method):
            raise ValueError("it has no dataset to learn from")
        whole = tuple(name for name in system.tested if not study.datasets[name].only)
        tested = whole + (() if system.table or not system.splits else study.datasets_for("test"))
        splits = tuple(split for split in system.splits if (tested if split == "test" else whole))
        return replace(system, tested=tested, splits=splits)

    def _can_teach(self, kind: type[Kind], dataset: str) -> bool:
        """Of a dataset without validation images. The kinds that keep a history measure on those."""
        return FORMATS[self.study.datasets[dataset].format].has_captions and "history" not in kind.records

    def _encoder_of(self, model: Path) -> str:
        """The study's name for the encoder that a given model was trained on."""
        own = Encoder(**read_config(model)["encoder"])
        for name, encoder in sorted(self.study.encoders.items(), key=lambda item: item[1] != own):
            if own in (encoder, encoder.pooled()) or encoder == own.pooled():
                return name
        raise ValueError(f"{model} reads the vectors of {own.model_dump(exclude_none=True)}: add that to `encoders`")

    def captioner(self, name: str, kind: str, settings: Section, datasets: list[str], **facts: Any) -> System:
        """A system with the defaults: it is tested where it learns, by its kind's sampling."""
        study, encoder = self.study, facts.pop("encoder", None)
        given = KINDS[kind].given_model(settings)
        model_kind = kind_of(given) if given else KINDS[kind]
        if model_kind.reads == "pictures":
            if encoder and "agent" not in facts:
                raise ValueError(f"the kind {model_kind.name} reads pictures, and takes no `encoder`")
            encoder, facts["clip"] = None, encoder or study.clip
        elif given:
            if encoder:
                raise ValueError("a given model has its own `encoder`")
            encoder = self._encoder_of(given)
        else:
            declared = (study.datasets[own].encoder for own in datasets if own in study.datasets)
            encoder = encoder or next(filter(None, declared), None) or study.clip or next(iter(study.encoders), None)
        own, seeds = tuple(datasets), tuple(study.seeds if KINDS[kind].stores_model() else study.seeds[:1])
        return replace(System(name, kind, settings, (), own, own, encoder, model_kind.sampling, seeds, name), **facts)

    def only_dataset(self) -> str:
        if len(self.study.datasets) > 1:
            raise ValueError(f"say which of the datasets {list(self.study.datasets)} it is for")
        return next(iter(self.study.datasets))

    def add_agents(self) -> None:
        study = self.study
        for agent, entry in study.agents.items():
            with _under(f"agents.{agent}"):
                sampling: Section = study.evaluation
                if isinstance(entry, SystemEntry):
                    kind, sampling = KINDS[entry.kind], _merged(sampling, entry.evaluation)
                    if entry.datasets or entry.needs or entry.table or entry.seeds or issubclass(kind, Method):
                        raise ValueError(
                            "an agent is a captioner of its own dataset: no `datasets`, `needs`, `table` or `seeds`"
                        )
                    settings = kind.Settings(**entry.model_extra or {})
                else:
                    kind, settings = KINDS["clipcap"], AgentSettings(**entry.model_dump(exclude={"encoder"}))
                name = f"pretrain-{agent}"
                table: Table | None = "fusion" if study.has_game else None
                system = self.captioner(name, kind.name, settings, [agent], encoder=entry.encoder, agent=agent)
                self.add(replace(system, method="pretrain", tested=tuple(study.agents), sampling=sampling, table=table))

    def _are_alike(self, agents: list[System]) -> bool:
        """Whether they can be trained again from one start."""
        return len({(self._model_kind(agent).name, agent.encoder) for agent in agents}) == 1 and all(
            agent.encoder and agent.kind != "model" for agent in agents
        )

    def add_method(self, name: str, kind: type[Method], settings: Section, needs: list[System], **facts: Any) -> None:
        """`needs` replaces the study's agents. Each system is like its agent, but for the `facts`."""
        agents = needs or self.of("pretrain")
        datasets = tuple(own for agent in agents for own in agent.datasets)
        lacking = [agent for agent in agents if not agent.datasets and not hasattr(kind, "fuse")]
        if (
            len(agents) < 2
            or len(set(datasets)) != len(datasets)
            or lacking
            or max(len(a.datasets) for a in agents) > 1
        ):
            raise ValueError("`needs` must give two systems or more, each trained on one dataset of its own")
        if kind.one_encoder and not self._are_alike(agents):
            raise ValueError(f"{kind.name} needs agents of one kind, with the same encoder")
        pools = self.study.datasets_for("game") if needs else ()
        if hasattr(kind, "fuse") and not pools and sum(self.study.datasets[own].game for own in datasets) < 2:
            raise ValueError("the game needs at least two images: set `game` in the agents' datasets")
        facts["pooled"] = (*(name for name in datasets if not self.study.datasets[name].only), *pools)
        if not needs and kind.starts_from and not self.of(kind.starts_from):
            self.add_rival(kind.starts_from)
        starts = needs or self.of(kind.starts_from or "")
        facts |= {"kind": kind.name, "settings": settings, "method": name, "tested": datasets}
        if not (kind.each_agent or hasattr(kind, "fuse")):
            every = tuple(start.name for start in starts)
            self.add(replace(agents[0], name=name, agent=None, datasets=datasets, needs=every, **facts))
            return
        for agent in agents:
            (called,) = agent.datasets or [agent.name]
            own = (agent.name,) if needs else tuple(start.name for start in starts if called in start.datasets)
            self.add(replace(agent, name=f"{name}-{called}", agent=called, needs=own, **facts))

    @property
    def rivals(self) -> list[str]:
        """The rows of the target `fusion_comparison`. One that the study has under `systems` is that one."""
        alike = self._are_alike(self.of("pretrain"))
        possible = [
            name for name, kind in rival_methods().items() if (alike or not kind.one_encoder) and _has_defaults(kind)
        ]
        return [name for name in dict.fromkeys(self.study.fusion.methods or possible) if name not in self.study.systems]

    def add_rival(self, name: str) -> None:
        """One that is not listed is only made for the others to start from."""
        study, kind = self.study, KINDS[name]
        assert issubclass(kind, Method)
        seeds = dict.fromkeys(study.fusion.seeds or study.seeds)
        seeds |= dict.fromkeys(study.fusion.game_seeds if name == "mhcg_tuned" else [])
        facts = {"table": "fusion_comparison", "target": "fusion_comparison", "seeds": tuple(seeds)}
        splits = ("test", "val") if name in self.rivals else ()
        self.add_method(name, kind, kind.settings_in(study), [], splits=splits, **facts)

    def add_game(self) -> None:
        study, methods = self.study, {name: kind for name, kind in KINDS.items() if issubclass(kind, Method)}
        for name in PAPERS_METHODS[1:]:
            with _under("finetune" if name == "finetune" and study.finetune else "game"):
                settings = _merged(methods[name].settings_in(study), study.finetune if name == "finetune" else {})
                self.add_method(name, methods[name], settings, [])
        for name in self.rivals:
            with _under("fusion.methods"):
                if not self.of(name):
                    self.add_rival(name)
        for name in study.fusion.ablations:
            facts = {"table": "game_ablation", "target": "fusion_comparison", "seeds": tuple(study.seeds[:1])}
            self.add_method(name, methods["mhcg_tuned"], study.fusion.game(name), [], splits=("val",), **facts)

    def add_diffusion(self) -> None:
        study, diffusion = self.study, self.study.diffusion
        assert diffusion
        dataset = diffusion.dataset or self.only_dataset()
        for name in (*PUBLISHED, "classifier_unguided", *TUNED, *diffusion.comparison.ablations):
            kind, settings, sampling = diffusion.system(name)
            if sampling.samples < 2:
                raise ValueError(f"{name} needs `samples` of 2 or more: Table 1 measures their diversity")
            system = self.captioner(name, kind, settings, [dataset], encoder=diffusion.encoder, sampling=sampling)
            system = replace(system, table="diffusion", seeds=tuple(study.seeds))
            if name == "classifier_unguided":
                system = replace(system, needs=("classifier",), settings=Section())
            elif name in TUNED:
                seeds = tuple(diffusion.comparison.seeds or study.seeds)
                system = replace(system, target="diffusion_comparison", seeds=seeds)
            elif name not in PUBLISHED:
                system = replace(
                    system, target="diffusion_comparison", table=None, splits=("val",), seeds=system.seeds[:1]
                )
            self.add(system)

    def _table_datasets(self, table: str | None) -> tuple[str, ...]:
        if table == "diffusion" and not self.study.diffusion:
            raise ValueError("the table `diffusion` needs a `diffusion` section")
        if table in ("fusion", "fusion_comparison") and not self.study.has_game:
            raise ValueError(f"the table `{table}` needs two `agents` or more")
        if table is None:
            return tuple(name for name, own in self.study.datasets.items() if own.only in (None, "pretrain"))
        return self.of("classifier")[0].tested if table == "diffusion" else tuple(self.study.agents)

    def add_entry(self, name: str, entry: SystemEntry) -> None:
        kind, changes = KINDS[entry.kind], entry.model_extra or {}
        if self.of(name):
            raise ValueError(f"{name!r} names one of the study's own systems")
        if unknown := [need for need in entry.needs if not self.of(need)]:
            raise ValueError(f"needs: {unknown[0]!r} is not among the systems before it")
        needs = [system for need in entry.needs for system in self.of(need)]
        if issubclass(kind, Method):
            if entry.datasets or entry.encoder or entry.table == "diffusion" or (entry.table and needs):
                raise ValueError("a fusion method takes its datasets, its encoder and its tables from what it fuses")
            if not needs and not self.study.has_game:
                raise ValueError("a fusion method needs two `agents` or more, or the systems to fuse in `needs`")
            if needs and kind.starts_from != "pretrain":
                raise ValueError(f"{kind.name} takes no `needs`: it trains the study's `agents` anew")
            settings = (
                _merged(kind.settings_in(self.study), changes) if _has_defaults(kind) else kind.Settings(**changes)
            )
            table = None if needs else entry.table or "fusion_comparison"
            self.add_method(name, kind, settings, needs, table=table, target=None, splits=("test", "val"))
        else:
            settings, possible = kind.Settings(**changes), self._table_datasets(entry.table)
            inherited = [name for name in needs[0].tested if name in possible] if needs else possible
            datasets = list(getattr(settings, "files", None) or inherited) if entry.datasets is None else entry.datasets
            if entry.table and not set(datasets) <= set(possible):
                raise ValueError(f"the table `{entry.table}` is of the datasets {list(possible)}")
            facts: dict[str, Any] = {"encoder": entry.encoder or (needs[0].encoder if needs else None)}
            if needs:
                facts |= {"needs": tuple(need.name for need in needs), "seeds": tuple(self.study.seeds)}
            if needs and kind.inherits:
                facts |= {"sampling": needs[0].sampling, "seeds": needs[0].seeds, "target": needs[0].target}
            self.add(self.captioner(name, entry.kind, settings, datasets, table=entry.table, **facts))
        for system in self.of(name):
            del self.systems[system.name]
            seeds = tuple(dict.fromkeys(entry.seeds)) or system.seeds
            self.add(replace(system, sampling=_merged(system.sampling, entry.evaluation), seeds=seeds))


def systems_of(study: Study) -> Systems:
    """Raises ValueError for a study whose names do not resolve."""
    catalogue = Catalogue(study)
    catalogue.add_agents()
    if study.has_game:
        catalogue.add_game()
    if study.diffusion:
        with _under("diffusion"):
            catalogue.add_diffusion()
    for name, entry in study.systems.items():
        with _under(f"systems.{name}"):
            catalogue.add_entry(name, entry)
    for name, path in study.outside.items():
        with _under(f"outside.{name}"):
            dataset = catalogue.of("classifier")[0].tested[0] if study.diffusion else catalogue.only_dataset()
            given = {"kind": "outside", "files": {dataset: path}, "table": "diffusion" if study.diffusion else None}
            catalogue.add_entry(name, SystemEntry.model_validate(given))
    return catalogue.systems
