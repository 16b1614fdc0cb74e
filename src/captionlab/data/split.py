"""Seeded, disjoint test, validation, game and pretraining subsets, in which a picture keeps its role."""

import json
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from captionlab.config import Source
from captionlab.data import pictures
from captionlab.data.contents import content_digests, merge_identical, read_digests
from captionlab.data.copies import SIDE, Likeness, Originals
from captionlab.data.listing import Listing
from captionlab.data.manifest import ROLES
from captionlab.errors import CaptionlabError
from captionlab.progress import batches

CHUNK = 1024
NO_ROLE = -1


def plan_roles(name: str, source: Source, listing: Listing) -> dict[str, tuple[str, int | None]]:
    """The source's own split that each role draws from, and how many images (None for all that are left)."""
    counts = {row["values"]: row["counts"] for row in pc.value_counts(listing.table["split"]).to_pylist()}
    if source.only:
        split = "test" if source.only == "test" and "test" in counts else "train"
        if split not in counts:
            raise CaptionlabError(f"datasets.{name}: the dataset has no images for {source.only}.")
        size = min(getattr(source, source.only) or counts[split], counts[split])
        return {role: (split, size if role == source.only else 0) for role in ROLES}
    fallbacks = {"test": ("test", "val", "train"), "val": ("val", "train"), "game": ("mixed", "train")}
    plan = {}
    for role in ROLES:
        split = next((split for split in fallbacks.get(role, ()) if split in counts), "train")
        size, left = getattr(source, role), counts.get(split, 0)
        if size is None and role not in (split, "pretrain"):
            raise CaptionlabError(
                f"datasets.{name}.{role}: the dataset has no {role} split, so give a number of images."
            )
        if (1 if size is None else size) > left:
            raise CaptionlabError(
                f"datasets.{name}.{role}: {size or 'some'} images are wanted, but only {left} of the "
                f"dataset's {split} images are left for it."
            )
        counts[split] = left - (left if size is None else size)
        plan[role] = split, size
    return plan


def _earlier_roles(earlier: pa.Table | None, ids: pa.ChunkedArray, digests: pa.Array) -> np.ndarray:
    """Each row's place in ROLES in the earlier manifest: by its content, or by its id if its file was saved anew."""
    if earlier is None:
        return np.full(len(ids), NO_ROLE)
    gone = earlier.filter(pc.invert(pc.is_in(earlier["digest"], digests)))
    by_content, by_id = (
        pc.index_in(table["role"], pa.array(ROLES)).take(pc.index_in(values, table[column].combine_chunks()))
        for table, column, values in ((earlier, "digest", digests), (gone, "id", ids))
    )
    return np.asarray(pc.coalesce(by_content, by_id).fill_null(NO_ROLE))


def _learnt(source: Source, digests: pa.Array) -> np.ndarray:
    """Which rows an outside model has been trained on."""
    listed = read_digests(source.trained_on) if source.trained_on else []
    return np.asarray(pc.is_in(digests, pa.array(listed, digests.type)))


class _Splitter:
    """Deals one dataset's images to the roles, in seeded order, passing over any that cannot be used."""

    def __init__(
        self,
        name: str,
        source: Source,
        folder: Path,
        listing: Listing,
        earlier: pa.Table | None,
        seed: int,
        threads: int,
    ) -> None:
        self.name, self.source, self.folder, self.listing, self.threads = name, source, folder, listing, threads
        self.plan = plan_roles(name, source, listing)
        self.digests, self.unreadable = content_digests(listing.table, folder, threads)
        self.table, usable = merge_identical(listing.table, self.digests)
        self.merged = len(usable) - len(self.unreadable) - int(usable.sum())
        order = np.random.default_rng([seed, zlib.crc32(name.encode())]).permutation(len(self.table))
        self.order, self.waiting = order, usable
        self.terms = {"seed": seed} | {role: [*plan] for role, plan in self.plan.items()}
        self.before = _earlier_roles(earlier, self.table["id"], self.digests)
        self.earlier_terms = self._terms_of(earlier) if earlier is not None else {}
        self.dealt: dict[str, np.ndarray] = {}
        self.copies: list[dict[str, str]] = []
        self.repeated = 0
        self.learnt = _learnt(source, self.digests)

    def _terms_of(self, earlier: pa.Table) -> dict[str, Any]:
        """The seed and sizes by which it was dealt. A manifest that does not say has the default seed."""
        if stored := (earlier.schema.metadata or {}).get(b"split"):
            return dict(json.loads(stored))
        counts = {row["values"]: row["counts"] for row in pc.value_counts(earlier["role"]).to_pylist()}
        return {"seed": 0} | {role: [split, size and counts.get(role)] for role, (split, size) in self.plan.items()}

    def _fewest_captions(self, role: str) -> int | None:
        return self.source.min_captions if role in ("game", "pretrain") else None

    def _unchanged(self, *keys: str) -> bool:
        return all(self.earlier_terms.get(key) == self.terms[key] for key in ("seed", *keys))

    def _candidates(self, role: str) -> np.ndarray:
        """In order: the role's earlier pictures, those that had no role, and last those of the later roles.

        The last are taken only when the user has changed the settings, never to fill a vacancy. After a change
        to an earlier role's size, the seed alone decides.
        """
        split, size = self.plan[role]
        allowed = np.asarray(pc.equal(self.table["split"], split)) & ~(self.learnt & (role == "test"))
        if least := self._fewest_captions(role):
            allowed &= np.asarray(pc.list_value_length(self.table["captions"])) >= least
        rows = self.order[(self.waiting & allowed)[self.order]]
        number = ROLES.index(role)
        if size is None or self.source.only or not self._unchanged(*ROLES[:number]):
            return rows
        before = self.before[rows]
        if self._unchanged(role):
            return np.concatenate([rows[before == number], rows[before < number]])
        return np.concatenate([rows[before == number], rows[before != number]])

    def _look(self, row: dict[str, Any]) -> Likeness | str:
        """A picture's likeness, or why it cannot be used."""
        try:
            data = pictures.read_bytes(self.folder, row["file"], row["offset"], row["size"])
            return Likeness(pictures.decode(data, row["id"], 2 * SIDE))
        except CaptionlabError as error:
            return str(error)

    def deal(self, role: str, seen: set[bytes], originals: Originals) -> list[tuple[str, Likeness]]:
        """Returns the likenesses that later roles must avoid."""
        candidates, size = self._candidates(role), self.plan[role][1]
        kept: list[int] = []
        likenesses = []
        while len(candidates) and (size is None or len(kept) < size):
            drawn, candidates = np.split(candidates, [size - len(kept) if size else len(candidates)])
            self.waiting[drawn] = False
            drawn = np.sort(drawn)
            for part in batches(len(drawn), CHUNK, f"checking {self.name} {role}"):
                rows = drawn[part]
                ids, looks = self._inspect(rows)
                for row, image, look, digest in zip(rows, ids, looks, self.digests.take(rows).to_pylist(), strict=True):
                    if isinstance(look, str):
                        self.unreadable.append(look)
                    elif digest in seen:
                        self.repeated += 1
                    elif look and (original := originals.original_of(look)):
                        self.copies.append({"image": image, "copy_of": original})
                    else:
                        seen.add(digest)
                        kept.append(row)
                        if look and role != ROLES[-1]:
                            likenesses.append((f"{self.name}/{image}", look))
        self.dealt[role] = np.array(kept, np.int64)
        return likenesses

    def _inspect(self, rows: np.ndarray) -> tuple[list[str], list[Likeness | str | None]]:
        """Vectors have no likeness, and generated pictures are distinct however alike they look."""
        places = self.table.select(["id", "file", "offset", "size"]).take(rows)
        if self.source.format in ("embeddings", "scenes"):
            return places["id"].to_pylist(), [None] * len(rows)
        with ThreadPoolExecutor(self.threads) as pool:
            return places["id"].to_pylist(), list(pool.map(self._look, places.to_pylist()))

    def finish(self) -> tuple[pa.Table, dict[str, Any]]:
        counts = {role: len(rows) for role, rows in self.dealt.items()}
        left_out = self.repeated + self.merged + len(self.copies)
        read = sum(counts.values()) + len(self.unreadable) + left_out
        if len(self.unreadable) > self.source.max_unreadable * read:
            raise CaptionlabError(
                f"{len(self.unreadable)} of {read} images of {self.name} in {self.folder} cannot be read, over "
                f"max_unreadable ({self.source.max_unreadable:.0%}). The first: {' '.join(self.unreadable[:3])}"
            )
        vacant = {}
        for number, (role, (_, size)) in enumerate(self.plan.items()):
            wanted = 1 if size is None or role == self.source.only else size
            if missing := max(0, wanted - counts[role]):
                if not counts[role] or not self._unchanged(*ROLES[: number + 1]):
                    least = self._fewest_captions(role)
                    images = f"images with {least} captions" if least else "images"
                    raise CaptionlabError(
                        f"datasets.{self.name}.{role}: only {counts[role]} {images} are left for it, without the "
                        f"{len(self.unreadable)} unreadable and {left_out} repeated ones. Ask for another number."
                    )
                vacant[role] = missing
        parts = [
            self.table.drop_columns("split")
            .take(rows)
            .append_column("role", pa.repeat(role, len(rows)))
            .append_column("digest", self.digests.take(rows))
            for role, rows in self.dealt.items()
        ]
        summary = {
            "found": len(self.table),
            "incomplete": self.listing.incomplete,
            "merged": self.merged,
            "repeated": self.repeated,
            "near_duplicates": self.copies,
            "unreadable": self.unreadable,
            "notes": self.listing.notes,
            "vacant": vacant,
            "images": counts,
        }
        return pa.concat_tables(parts).replace_schema_metadata({"split": json.dumps(self.terms)}), summary


def read_roles(path: Path) -> pa.Table:
    try:
        return pq.read_table(path, columns=["id", "digest", "role"])
    except pa.ArrowException:
        raise CaptionlabError(
            f"{path} holds the pictures' roles, and is damaged. Restore it, or delete it to deal them afresh."
        ) from None


def describe(summary: dict[str, Any]) -> str:
    vacancies = [f"{count} places in {role} wait for new pictures" for role, count in summary["vacant"].items()]
    counts = (
        f"{summary['images']}; merged {summary['merged']} identical; left out {len(summary['unreadable'])} unreadable, "
        f"{summary['repeated']} repeated, {len(summary['near_duplicates'])} near-duplicates, "
        f"{summary['incomplete']} incomplete"
    )
    return "; ".join([counts, *vacancies, *summary["notes"]])


def split_datasets(
    datasets: dict[str, tuple[Source, Path, Listing]],
    seed: int,
    threads: int = 1,
    earlier: dict[str, pa.Table] | None = None,
) -> dict[str, tuple[pa.Table, dict[str, Any]]]:
    """A manifest and a summary for each dataset. `earlier` holds the manifests that these replace.

    A picture has one role in the whole study. Test images are dealt first, so a copy is dropped from training
    rather than from the test, and the test set does not move with the other sizes.
    """
    splitters = [_Splitter(name, *own, (earlier or {}).get(name), seed, threads) for name, own in datasets.items()]
    seen: set[bytes] = set()
    originals, pools = Originals(), [splitter for splitter in splitters if splitter.source.only == "game"]
    for role in ROLES:
        for splitter in pools:  # A model may meet its own training pictures in a pool, so these bar none.
            splitter.deal(role, set(seen), originals)
        originals.add([*splitter.deal(role, seen, originals) for splitter in splitters if splitter not in pools])
    return {splitter.name: splitter.finish() for splitter in splitters}
