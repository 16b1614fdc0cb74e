"""A profile of our side: the operations in its matrix products, and what else takes its time."""

import time
from collections import Counter
from pathlib import Path
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from benchmarks.measure import make_work

aten = torch.ops.aten
FIRST_FACTOR = {aten.mm: 0, aten.bmm: 0, aten.addmm: 1, aten.addmm_: 1, aten.baddbmm: 1}
FIRST_FACTOR[torch.ops.mkldnn._linear_pointwise] = 0
ATTENTION = {  # The query's place, that of `is_causal`, and the number of products.
    aten._scaled_dot_product_flash_attention_for_cpu: (0, 4, 2),
    aten._scaled_dot_product_flash_attention_for_cpu_backward: (1, 7, 4),
}


def operations(operator: Any, args: tuple, out: Any) -> int:
    """Multiplications and additions. Causal attention counts half."""
    if operator in FIRST_FACTOR:
        return 2 * out.numel() * args[FIRST_FACTOR[operator]].shape[-1]
    if operator is aten.convolution:  # A vision transformer's patch embedding
        return 2 * out.numel() * args[1][0].numel()
    if operator in ATTENTION:
        place, causal, products = ATTENTION[operator]
        query, key = args[place : place + 2]
        return (1 if args[causal : causal + 1] == (True,) else 2) * products * query.numel() * key.shape[-2]
    return 0


class Profile(TorchDispatchMode):
    """The `operations` of all products, and the `seconds` of each of torch's operators."""

    def __init__(self) -> None:
        super().__init__()
        self.operations, self.seconds = 0, Counter[str]()

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        start, operator = time.perf_counter(), func.overloadpacket
        out = func(*args, **(kwargs or {}))
        seconds, count = time.perf_counter() - start, operations(operator, tuple(args), out)
        self.operations += count
        self.seconds["attention" if operator in ATTENTION else "products" if count else operator.__name__] += seconds
        return out


def profile(module: str, name: str, data: Path) -> tuple[int, Counter[str]]:
    """Of our side. It slows Python down, so this is not the timed run."""
    work = make_work(module, name, True, data)
    if work.lead_in:
        work.lead_in()
    with Profile() as found:
        work.run()
    return found.operations, found.seconds
