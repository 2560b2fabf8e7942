"""The curious explorer as a plain NumPy loop, one seed at a time."""

import numpy as np


def place_vectors(rng: np.random.Generator, size: int, dim: int) -> np.ndarray:
    base, row_role, column_role = np.pad(
        rng.uniform(-np.pi, np.pi, (3, dim // 2 - 1)), ((0, 0), (1, 1))
    )
    along = np.arange(size)[:, None] * base
    rows, columns = (np.fft.irfft(np.exp(1j * (r + along)), dim) for r in (row_role, column_role))
    vectors = rows[:, None] + columns[None, :]
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def neighbours(row: int, column: int, size: int) -> list[tuple[int, int]]:
    around = (row + 1, column), (row - 1, column), (row, column + 1), (row, column - 1)
    return [cell for cell in around if min(cell) >= 0 and max(cell) < size]


def plain_walk(seed: int, steps: int = 200, size: int = 6, dim: int = 1024) -> list[int]:
    """The published method: every step joins a list, which is stacked for each step's reads."""
    rng = np.random.default_rng(seed)
    vectors, path = place_vectors(rng, size, dim), [(size // 2, size // 2)]
    written = [vectors[path[0]]]
    for _ in range(steps):
        options = neighbours(*path[-1], size)
        stacked = np.stack(written)
        scores = np.array([(stacked @ vectors[cell]).max() for cell in options])
        path.append(options[rng.choice(np.flatnonzero(scores <= scores.min() + 1e-9))])
        written.append(vectors[path[-1]])
    return _coverage(path)


def tuned_walk(seed: int, steps: int = 200, size: int = 6, dim: int = 1024) -> list[int]:
    """The same walk in float32, with each vector stored once and one product per step."""
    rng = np.random.default_rng(seed)
    vectors, path = place_vectors(rng, size, dim).astype(np.float32), [(size // 2, size // 2)]
    entries, used = np.zeros((size * size, dim), np.float32), 1
    entries[0] = vectors[path[0]]
    for lot in rng.random(steps):
        options = neighbours(*path[-1], size)
        queries = np.array([vectors[cell] for cell in options])
        scores = (entries[:used] @ queries.T).max(axis=0).tolist()
        bar = min(scores) + 1e-5
        tied = [index for index, score in enumerate(scores) if score <= bar]
        chosen = tied[int(lot * len(tied))]
        path.append(options[chosen])
        if scores[chosen] < 1 - 1e-5:
            entries[used] = queries[chosen]
            used += 1
    return _coverage(path)


def _coverage(path: list[tuple[int, int]]) -> list[int]:
    seen: set[tuple[int, int]] = set()
    return [seen.add(cell) or len(seen) for cell in path]
