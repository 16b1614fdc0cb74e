"""Times our code and a peer in turn on the same work: `./run python -m benchmarks [--json] [NAME...]`."""

import argparse
import json
import multiprocessing
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.measure import count_products, matrix_limit, measure, prepare

# Each name's module, and how far the two sides' outputs may differ, as a share of the peer's largest.
BENCHMARKS = {
    "decode": ("fusion", 0.0),
    "update": ("fusion", 0.02),
    "game_round": ("fusion", 0.02),
    "clip_text": ("encoding", 1e-4),
    "clip_image": ("encoding", 1e-4),
    "score_table": ("scoring", 1e-5),
    "score_one": ("scoring", 1e-9),
    "diffusion_sample": ("diffusion", None),  # Ours must be at least as high.
}


def isolated(function: Callable[..., Any], *arguments: Any) -> Any:
    """In a new process, so that it starts cold and its peak memory is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def compare(name: str, data: Path) -> dict[str, Any]:
    module, tolerance = BENCHMARKS[name]
    isolated(prepare, module, data)
    limit = isolated(matrix_limit)  # On a shared machine it drifts, so it is measured beside each of our runs.
    ours, peer = (isolated(measure, module, name, is_ours, data) for is_ours in (True, False))
    gaps = (np.array(ours["output"]) - peer["output"]) / np.abs(peer["output"]).max()
    rate = isolated(count_products, module, name, data) / ours["seconds"]
    found = {"ratio": peer["seconds"] / ours["seconds"], "share_of_limit": rate / limit, "limit_gflops": limit / 1e9}
    found |= {f"{side}_{key}": run[key] for side, run in (("our", ours), ("peer", peer)) for key in ("seconds", "gb")}
    if name == "game_round":
        found |= {"our_full_buffer_gb": ours["full_buffer_gb"], "peer_full_buffer_gb": peer["full_buffer_gb"]}
    agree = gaps.min() >= 0 if tolerance is None else np.abs(gaps).max() <= tolerance
    return found | {"agree": bool(agree), "largest_gap": float(gaps.flat[np.abs(gaps).argmax()])}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: all of {', '.join(BENCHMARKS)}")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="holds coco/, web/, scores/thumb/")
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    if unknown := set(args.names) - BENCHMARKS.keys():
        parser.error(f"there is no benchmark {unknown.pop()!r}")
    if not (args.data / "scores/thumb").is_dir():
        parser.error(f"{args.data} has no scores/thumb: name the data's folder with --data")
    results, table = {}, sys.stderr if args.json else sys.stdout
    print("| Name | Ours, s | Peer, s | Ratio | Ours, GB | Peer, GB | Limit, GFLOP/s | Of it | Agree |", file=table)
    print("|---" * 9 + "|", file=table)
    row = "| `{name}` | {our_seconds:.1f} | {peer_seconds:.1f} | {ratio:.1f} | {our_gb:.1f} | {peer_gb:.1f} "
    row += "| {limit_gflops:.0f} | {share_of_limit:.0%} | {agree} |"
    for name in args.names or BENCHMARKS:
        results[name] = compare(name, args.data)
        print(row.format(name=name, **results[name]), file=table, flush=True)
    if args.json:
        print(json.dumps(results, indent=1))
    if wrong := [name for name, result in results.items() if not result["agree"]]:
        sys.exit(f"The outputs disagree in {', '.join(wrong)}.")


if __name__ == "__main__":
    main()
