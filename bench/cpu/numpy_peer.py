"""NumPy as the peer of `npm run bench -- --random`. lib/cli/bench/external-peers.ts gives the protocol."""

import json
import math
import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

# Its BLAS reads these as it loads. The rest of NumPy has one thread anyway.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import numpy as np

Array = np.ndarray
Work = Callable[[], object]

# As on our side, a quick call is repeated for this long in each run, and before the first.
RUN_SECONDS = 0.002
WARM_UP_SECONDS = 0.02

rng = np.random.default_rng()
along = partial(np.take_along_axis, axis=-1)


def median_us(work: Work, runs: int) -> float:
    def seconds(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            work()
        return time.perf_counter() - start

    spent, done = 0.0, 0
    while spent < WARM_UP_SECONDS:
        spent += seconds(done + 1)
        done += done + 1
    calls = math.ceil(RUN_SECONDS * done / spent)
    return statistics.median(seconds(calls) for _ in range(runs)) * 1e6 / calls


def unpacked(mask: Array) -> Array:
    """NumPy's masks have a byte for each bit."""
    return np.unpackbits(mask.view(np.uint8), axis=-1, bitorder="little").view(bool)


def by_partition(x: Array, k: int) -> tuple[Array, Array]:
    winners = np.argpartition(x, -k)[..., -k:]
    indices = along(winners, np.argsort(along(x, winners))[..., ::-1])
    return along(x, indices), indices


def by_sort(x: Array, k: int) -> tuple[Array, Array]:
    indices = np.argsort(x)[..., : -k - 1 : -1]
    return along(x, indices), indices


def topk(x: Array, k: int, mask: Array | None = None, **_: object) -> list[Work]:
    allowed = None if mask is None else unpacked(mask)[..., : x.shape[-1]]
    return [
        lambda way=way: way(x if allowed is None else np.where(allowed, x, -np.inf), k)
        for way in (by_partition, by_sort)
    ]


def sample(logits: Array, topK: int, topP: float, **_: object) -> Array:
    best, tokens = by_partition(logits, topK)
    sums = np.exp(best - best[..., :1]).cumsum(-1)
    kept = along(sums, (sums < topP * sums[..., -1:]).sum(-1, keepdims=True))
    return along(tokens, (sums < kept * rng.random(kept.shape)).sum(-1, keepdims=True))


def verify(requests: list[dict[str, Any]], logits: Array, drafts: Array) -> Work:
    guesses = drafts.reshape(logits.shape[0], logits.shape[1] - 1)
    return lambda: (sample(logits, **requests[0])[:, :-1, 0] == guesses).cumprod(-1).sum(-1)


def token_logprobs(logits: Array, tokens: Array) -> Array:
    shifted = logits - logits.max(-1, keepdims=True)
    own = along(shifted, tokens.reshape(*logits.shape[:-1], 1))
    return own - np.log(np.exp(shifted).sum(-1, keepdims=True))


def sort_pairs(keys: Array, values: Array) -> tuple[Array, Array]:
    order = np.argsort(keys)
    return along(keys, order), along(values, order)


def runs_of(x: Array) -> tuple[Array, Array]:
    """The order, and where each run of equal values starts in it."""
    order = np.argsort(x)
    ordered = x[order]
    return order, np.flatnonzero(np.concatenate(([True], ordered[1:] != ordered[:-1])))


def rank(x: Array) -> Array:
    order, starts = runs_of(x)
    ranks = np.empty_like(order)
    ranks[order] = np.repeat(starts + 1, np.diff(starts, append=len(x)))
    return ranks


def median(x: Array, *_: object, **__: object) -> list[Work]:
    middle = (x.shape[-1] - 1) // 2
    return [lambda: np.partition(x, middle)[..., middle], lambda: np.sort(x)[..., middle]]


def nearest(x: Array, queries: Array, k: int, **_: object) -> Work:
    return lambda: by_partition(x @ queries, k)


def calling(function: Callable[..., object]) -> Callable[..., Work]:
    return lambda *args, **_: partial(function, *args)


def reducing(function: Callable[..., object]) -> Callable[..., Work]:
    return lambda x, axis=-1: partial(function, x, axis=axis)


# Each takes an operation's arguments, with its options by keyword, and gives the work to time, or
# several ways of which the fastest counts. A name with a comma is for one variant of a job.
# NumPy gets its default sorts, which are its fastest, though unlike ours they aren't stable.
CALLS: dict[str, Callable[..., Work | list[Work]]] = {
    "argmax": reducing(np.argmax),
    "argmin": reducing(np.argmin),
    "argsort": calling(np.argsort),
    "argsortLarge": calling(np.argsort),
    "cast": calling(Array.astype),
    "compare": lambda x, op, value: partial(np.greater, x, x.dtype.type(value)),
    "cumsum": reducing(np.cumsum),
    "gather": calling(along),
    "groupBy": lambda columns: partial(runs_of, *columns),
    "groupBy, and sums": lambda columns, **_: partial(np.bincount, *columns),
    "lexsort": lambda columns: partial(np.lexsort, columns[::-1]),
    "mean": reducing(np.mean),
    "nearest": nearest,
    "next": lambda requests, logits: partial(sample, logits, **requests[0]),
    "nonzero": lambda mask: partial(np.flatnonzero, unpacked(mask)),
    "quantile, median": median,
    "rank": calling(rank),
    "sample": lambda logits, **request: partial(sample, logits, **request),
    "scores": calling(np.matmul),
    "searchsorted": calling(np.searchsorted),
    "sort": calling(np.sort),
    "sortLarge": calling(np.sort),
    "sortPairs": calling(sort_pairs),
    "sum": reducing(np.sum),
    "take": lambda x, rows: partial(np.take, x, rows, axis=0),
    "tokenLogprobs": calling(token_logprobs),
    "topk": topk,
    "topkLarge": topk,
    "unique": lambda x: partial(np.unique, x, return_counts=True),
    "verify": verify,
}


def array_of(described: dict[str, Any]) -> Any:
    """As a JSON hook, it reads each array from its file. One row is flat."""
    if "file" not in described:
        return described
    flat, shape = np.fromfile(described["file"], described["dtype"]), described["shape"]
    return flat if len(shape) == 2 and shape[0] == 1 else flat.reshape(shape)


def measure(line: str) -> float:
    job = json.loads(line, object_hook=array_of)
    call = CALLS.get(f"{job['op']}, {job.get('variant')}") or CALLS[job["op"]]
    *args, options = job["args"]
    ways = call(*args, **options)
    return min(median_us(way, job["runs"]) for way in (ways if isinstance(ways, list) else [ways]))


if __name__ == "__main__":
    print(np.__version__)
    for line in sys.stdin:
        try:
            print(measure(line))
        except Exception as error:  # The other jobs still run.
            print("-", repr(error))
