"""The noisy-TV experiment in PyTorch: run by run as published, and as a stacked ensemble."""

import time

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from scripts.baselines.sklearn_probes import logistic_score, mlp_score

CELLS, BITS, EPISODE, HIDDEN, D, BATCH = 8, 32, 100, 64, 2, 256
TRAINING, EVALUATION, PROBE, EPOCHS, LEARNING_RATE = 100_000, 20_000, 15_000, 15, 3e-3
PRESS = 2


def slot_transitions(rng: np.random.Generator, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """Observations and their successors as bytes, and the actions between them."""
    episodes = count // EPISODE
    actions = rng.integers(3, size=(episodes, EPISODE))
    position = rng.integers(CELLS, size=episodes)
    screens = rng.integers(2, size=(EPISODE + 1, episodes, BITS), dtype=np.uint8)
    obs = np.zeros((episodes, EPISODE + 1, CELLS + BITS), np.uint8)
    bits = screens[-1]
    for step in range(EPISODE + 1):
        obs[np.arange(episodes), step, position], obs[:, step, CELLS:] = 1, bits
        if step < EPISODE:
            position = np.clip(position + np.array([-1, 1, 0])[actions[:, step]], 0, CELLS - 1)
            bits = np.where(actions[:, step, None] == PRESS, screens[step], bits)
    before, after = (torch.tensor(part.reshape(count, -1)) for part in (obs[:, :-1], obs[:, 1:]))
    return before, after, torch.tensor(actions.ravel())


def published_run(seed: int) -> dict[str, float]:
    """One run on one core: the seconds of its two parts, and its scores."""
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    encoder = nn.Sequential(nn.Linear(CELLS + BITS, HIDDEN), nn.ELU(), nn.Linear(HIDDEN, D))
    head = nn.Sequential(nn.Linear(2 * D, HIDDEN), nn.ELU(), nn.Linear(HIDDEN, 3))
    optimizer = torch.optim.Adam([*encoder.parameters(), *head.parameters()], LEARNING_RATE)

    @torch.no_grad()
    def encode(obs: Tensor) -> np.ndarray:
        return encoder(obs.float()).numpy()

    def logits(before: Tensor, after: Tensor) -> Tensor:
        return head(torch.cat([encoder(before.float()), encoder(after.float())], dim=1))

    start = time.perf_counter()
    training, evaluation, probe = (slot_transitions(rng, n) for n in (TRAINING, EVALUATION, PROBE))
    untrained = encode(probe[0])
    for _ in range(EPOCHS):
        for batch in torch.randperm(TRAINING).split(BATCH):
            before, after, actions = (part[batch] for part in training)
            optimizer.zero_grad()
            functional.cross_entropy(logits(before, after), actions).backward()
            optimizer.step()
        with torch.no_grad():
            accuracy = (logits(*evaluation[:2]).argmax(1) == evaluation[2]).float().mean()
    trained = time.perf_counter()

    phi, bits = encode(probe[0]), probe[0][:, CELLS:].numpy()
    pair, pressed = np.hstack([phi, encode(probe[1])]), (probe[2] == PRESS).numpy()[:, None]
    return {
        "accuracy": float(accuracy),
        "content_linear_untrained": logistic_score(untrained, bits),
        "content_linear": logistic_score(phi, bits),
        "content_mlp": mlp_score(phi, bits[:, :8]),
        "change": mlp_score(pair, pressed, hidden=(64,)),
        "training_seconds": trained - start,
        "seconds": time.perf_counter() - start,
    }


def stacked_epoch(runs: int, threads: int, device: str = "cpu") -> tuple[float, float]:
    """The seconds of one epoch of `runs` models at once, data apart, and the accuracy after it."""
    torch.set_num_threads(threads)
    torch.set_default_device(device)
    rng = np.random.default_rng(0)

    def stacked_data(count: int) -> list[Tensor]:
        # Drawing is slow and is not timed, so a large stack holds copies of a few data sets.
        drawn = [slot_transitions(rng, count) for _ in range(min(runs, 16))]
        each = [drawn[run % len(drawn)] for run in range(runs)]
        pairs = torch.cat([torch.stack(parts[:2], dim=1) for parts in each])
        return [pairs, torch.cat([parts[2] for parts in each])]

    shapes = [(CELLS + BITS, HIDDEN), (HIDDEN, D), (2 * D, HIDDEN), (HIDDEN, 3)]
    layers = [
        [((2 * torch.rand(runs, n, out) - 1) / fan**0.5).requires_grad_() for n in (1, fan)]
        for fan, out in shapes
    ]
    optimizer = torch.optim.Adam([p for layer in layers for p in layer], LEARNING_RATE, fused=True)

    def network(x: Tensor, first: list[Tensor], second: list[Tensor]) -> Tensor:
        hidden = functional.elu(torch.baddbmm(first[0], x, first[1]), inplace=True)
        return torch.baddbmm(second[0], hidden, second[1])

    def logits_and_actions(data: list[Tensor], batch: Tensor) -> tuple[Tensor, Tensor]:
        rows = (batch + torch.arange(runs)[:, None] * (len(data[1]) // runs)).ravel()
        obs = data[0].index_select(0, rows).view(runs, -1, CELLS + BITS).float()
        features = network(obs, *layers[:2]).view(runs, -1, 2 * D)
        return network(features, *layers[2:]).view(-1, 3), data[1][rows]

    training, evaluation = stacked_data(TRAINING), stacked_data(EVALUATION)
    training[1].sum().item()  # waits for the device
    start = time.perf_counter()
    for batch in torch.stack([torch.randperm(TRAINING) for _ in range(runs)]).split(BATCH, dim=1):
        optimizer.zero_grad()
        (runs * functional.cross_entropy(*logits_and_actions(training, batch))).backward()
        optimizer.step()
    right = 0
    with torch.no_grad():
        for batch in torch.arange(EVALUATION).expand(runs, -1).split(BATCH, dim=1):
            logits, actions = logits_and_actions(evaluation, batch)
            right += (logits.argmax(1) == actions).sum()
    accuracy = int(right) / (runs * EVALUATION)
    return time.perf_counter() - start, accuracy
