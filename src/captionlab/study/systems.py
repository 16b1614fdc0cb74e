"""From a study's sections to its systems."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from captionlab.captioners.clipcap.settings import AgentSettings
from captionlab.captioners.protocol import KINDS, System
from captionlab.config import Section
from captionlab.errors import first_fault
from captionlab.methods.method import Method, rival_methods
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
    except ValueError as error:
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
        if unknown := [name for name in system.tested if name not in study.datasets]:
            raise ValueError(f"{unknown[0]!r} is not among the datasets {list(study.datasets)}")
        if system.encoder and system.encoder not in study.encoders:
            raise ValueError(f"{system.encoder!r} is not among the encoders {list(study.encoders)}")
        stored = {name: declared for name in system.tested if (declared := study.datasets[name].encoder)}
        for name, declared in stored.items():
            if declared != system.encoder and system.kind != "outside":
                raise ValueError(f"it reads {system.encoder or 'pictures'}, but {name} holds vectors of {declared!r}")
            if getattr(system.settings, "image_decoder", None):
                raise ValueError(f"`image_decoder` needs pictures, but {name} holds only vectors")
        if getattr(system.settings, "image_decoder_lr", None):
            for need in system.needs:
                if not getattr(self.systems[need].settings, "image_decoder", None):
                    raise ValueError(f"`image_decoder_lr` needs an `image_decoder` in every agent; {need} has none")
        encoder = study.encoders.get(system.encoder or "")
        reads_text = issubclass(kind, Method) or kind.encoded_captions(system.settings) != 0
        if reads_text and not (encoder and encoder.kind == "open_clip"):
            raise ValueError(f"{system.encoder or 'its input'} has no text tower; name an open_clip encoder")
        kind.check(system.settings, system.sampling, has_patches=bool(encoder and encoder.grid and not stored))
        self.systems[system.name] = system

    def captioner(self, name: str, kind: str, settings: Section, datasets: list[str], **facts: Any) -> System:
        """A system with the defaults: it is tested where it learns, by its kind's sampling."""
        study, encoder = self.study, facts.pop("encoder", None)
        if KINDS[kind].reads == "vectors":
            declared = (study.datasets[own].encoder for own in datasets if own in study.datasets)
            encoder = encoder or next(filter(None, declared), None) or study.clip or next(iter(study.encoders), None)
        elif encoder:
            raise ValueError(f"the kind {kind} reads pictures, and takes no `encoder`")
        own, seeds = tuple(datasets), tuple(study.seeds if KINDS[kind].stores_model() else study.seeds[:1])
        return replace(System(name, kind, settings, (), own, own, encoder, KINDS[kind].sampling, seeds, name), **facts)

    def only_dataset(self) -> str:
        if len(self.study.datasets) > 1:
            raise ValueError(f"say which of the datasets {list(self.study.datasets)} it is for")
        return next(iter(self.study.datasets))

    def add_agents(self) -> None:
        study = self.study
        for agent, entry in study.agents.items():
            settings = AgentSettings(adapter=entry.adapter, decoder=entry.decoder, image_decoder=entry.image_decoder)
            with _under(f"agents.{agent}"):
                system = self.captioner(f"pretrain-{agent}", "clipcap", settings, [agent], encoder=entry.encoder)
                system = replace(system, method="pretrain", agent=agent, tested=tuple(study.agents))
                self.add(replace(system, sampling=study.evaluation, table="fusion" if study.has_game else None))

    def add_method(self, name: str, kind: type[Method], settings: Section, needs: list[System], **facts: Any) -> None:
        """`needs` replaces the study's agents. Each system is like its agent, but for the `facts`."""
        agents = needs or self.of("pretrain")
        datasets = tuple(own for agent in agents for own in agent.datasets)
        if len(agents) < 2 or len(set(datasets)) != len(datasets) or len(datasets) != len(agents):
            raise ValueError("`needs` must give two systems or more, each trained on one dataset of its own")
        if kind.one_encoder and len({agent.encoder for agent in agents}) > 1:
            raise ValueError(f"{kind.name} needs agents with the same encoder")
        if hasattr(kind, "fuse") and sum(self.study.datasets[own].game for own in datasets) < 2:
            raise ValueError("the game needs at least two images: set `game` in the agents' datasets")
        if not needs and kind.starts_from and not self.of(kind.starts_from):
            self.add_rival(kind.starts_from)
        starts = needs or self.of(kind.starts_from or "")
        facts |= {"kind": kind.name, "settings": settings, "method": name, "tested": datasets}
        if not (kind.each_agent or hasattr(kind, "fuse")):
            every = tuple(start.name for start in starts)
            self.add(replace(agents[0], name=name, agent=None, datasets=datasets, needs=every, **facts))
            return
        for agent, dataset in zip(agents, datasets, strict=True):
            own = tuple(start.name for start in starts if dataset in start.datasets)
            self.add(replace(agent, name=f"{name}-{dataset}", agent=dataset, needs=own, **facts))

    @property
    def rivals(self) -> list[str]:
        """The rows of the target `fusion_comparison`. One that the study has under `systems` is that one."""
        alike = len({agent.encoder for agent in self.of("pretrain")}) == 1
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
            return tuple(self.study.datasets)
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
            datasets = entry.datasets or list(
                getattr(settings, "files", None) or (needs[0].tested if needs else possible)
            )
            if entry.table and not set(datasets) <= set(possible):
                raise ValueError(f"the table `{entry.table}` is of the datasets {list(possible)}")
            facts: dict[str, Any] = {"encoder": entry.encoder or (needs[0].encoder if needs else None)}
            if needs:
                facts |= {"needs": tuple(need.name for need in needs), "seeds": tuple(self.study.seeds)}
            self.add(self.captioner(name, entry.kind, settings, datasets, table=entry.table, **facts))
        for system in self.of(name):
            del self.systems[system.name]
            self.add(replace(system, sampling=_merged(system.sampling, entry.evaluation)))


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
