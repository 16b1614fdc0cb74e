"""Times our code and a peer in turns on the same work: `./run python -m benchmarks [--json] [NAME...]`."""

import argparse
import json
import multiprocessing
import os
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.measure import prepare
from captionlab.cli.process import tune_process
from captionlab.files import read_json
lazy from benchmarks.profiling import profile
lazy from benchmarks.turns import time_both

QUIET = {"TRANSFORMERS_VERBOSITY": "error", "HF_HUB_DISABLE_PROGRESS_BARS": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
LIBRARIES = ["torch", "open_clip", "peft", "transformers.generation.utils"]


def relative(ours: Any, peer: Any) -> float:
    """The largest difference, as a share of the peer's largest value."""
    gaps = (np.array(ours) - peer) / np.abs(peer).max()
    return float(gaps.flat[np.abs(gaps).argmax()])


def unequal(ours: Any, peer: Any) -> float:
    return float((np.array(ours) != np.array(peer)).mean())


# Each name's module, the gap between the two sides' outputs and how large it may be, and the peer's turn over ours.
BENCHMARKS = {
    "vlm_train": ("vlm", relative, 0.03, 7),
    "vlm_train_one": ("vlm", relative, 0.03, 2),
    "vlm_caption": ("vlm", relative, 0.01, 1.2),
    "vlm_round": ("vlm", relative, 0.05, 4),
    "decode": ("fusion", unequal, 0.0, 2.5),
    "update": ("fusion", relative, 0.02, 1.5),
    "game_round": ("fusion", relative, 0.02, 1.5),
    "clip_text": ("encoding", relative, 1e-4, 8),
    "clip_image": ("encoding", relative, 1e-4, 1),
    "score_table": ("scoring", relative, 1e-5, 4),
    "score_one": ("scoring", relative, 1e-9, 3),
    "diffusion_sample": ("diffusion", unequal, 0.05, 1.5),
}


def isolated(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(function, *arguments).result()


def count(name: str, data: Path) -> float:
    """The operations in our side's products. Its profile is printed."""
    operations, seconds = isolated(profile, BENCHMARKS[name][0], name, data)
    parts = ", ".join(f"{operator} {own:.2f}" for operator, own in seconds.most_common(8))
    print(f"{name}: {operations / 1e9:.0f} GFLOP, {sum(seconds.values()):.2f} s in torch: {parts}", file=sys.stderr)
    return operations


def compare(name: str, data: Path, earlier: dict[str, Any] | None) -> dict[str, Any]:
    module, gap_of, tolerance, turn = BENCHMARKS[name]
    isolated(prepare, module, data)
    ours, peer, limit = time_both(module, name, data, turn)
    if earlier:
        operations = earlier["share_of_limit"] * earlier["limit_gflops"] * 1e9 * earlier["our_seconds"]
    else:
        operations = count(name, data)
    found = {"ratio": peer["seconds"] / ours["seconds"]}
    found |= {"share_of_limit": operations / ours["seconds"] / limit, "limit_gflops": limit / 1e9}
    found |= {f"{side}_{key}": run[key] for side, run in (("our", ours), ("peer", peer)) for key in ("seconds", "gb")}
    if name == "game_round":
        found |= {"our_full_buffer_gb": ours["full_buffer_gb"], "peer_full_buffer_gb": peer["full_buffer_gb"]}
    if ours["lead_in"]:
        found["ratio_with_lead_in"] = (peer["lead_in"] + peer["seconds"]) / (ours["lead_in"] + ours["seconds"])
    if module == "vlm":
        found |= {"our_output": ours["output"], "peer_output": peer["output"]}
    gap = gap_of(ours["output"], peer["output"])
    return found | {"agree": abs(gap) <= tolerance, "largest_gap": gap}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: all of {', '.join(BENCHMARKS)}")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="holds coco/ and scores/thumb/")
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--counts", type=Path, metavar="FILE", help="the same code's --json: do not profile again")
    args = parser.parse_args()
    if unknown := set(args.names) - BENCHMARKS.keys():
        parser.error(f"there is no benchmark {unknown.pop()!r}")
    if not (args.data / "scores/thumb").is_dir():
        parser.error(f"{args.data} has no scores/thumb: name the data's folder with --data")
    earlier = read_json(args.counts) if args.counts else {}
    os.environ |= QUIET
    tune_process()
    multiprocessing.set_forkserver_preload(LIBRARIES)
    results, table = {}, sys.stderr if args.json else sys.stdout
    print("| Name | Ours, s | Peer, s | Ratio | Ours, GB | Peer, GB | Limit, GFLOP/s | Of it | Agree |", file=table)
    print("|---" * 9 + "|", file=table)
    row = "| `{name}` | {our_seconds:.1f} | {peer_seconds:.1f} | {ratio:.1f} | {our_gb:.1f} | {peer_gb:.1f} "
    row += "| {limit_gflops:.0f} | {share_of_limit:.0%} | {agree} |"
    for name in args.names or BENCHMARKS:
        results[name] = compare(name, args.data, earlier.get(name))
        print(row.format(name=name, **results[name]), file=table, flush=True)
    if args.json:
        print(json.dumps(results, indent=1))
    if wrong := [name for name, result in results.items() if not result["agree"]]:
        sys.exit(f"The outputs disagree in {', '.join(wrong)}.")


if __name__ == "__main__":
    main()
