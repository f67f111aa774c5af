"""LR3M's denoiser: stack similar patches, and shrink the singular values of each stack."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

PATCH, STEP, REACH, MEMBERS = 7, 6, 25, 40
_LEAST_SIDE = PATCH + math.ceil(math.sqrt(MEMBERS)) - 1


def denoise_low_rank(noisy: Tensor, noise: float) -> Tensor:
    """For a (3, h, w) image with noise of that standard deviation. Two passes, the second on the first's residue."""
    height, width = noisy.shape[1:]
    noisy = F.pad(noisy, (0, max(0, _LEAST_SIDE - width), 0, max(0, _LEAST_SIDE - height)), mode="replicate")
    groups = find_groups(noisy)
    image = _shrink_groups(noisy, groups, noise).lerp(noisy, 0.23)
    remaining = 0.65 * abs(noise**2 - F.mse_loss(image, noisy).item()) ** 0.5
    return _shrink_groups(image, groups, remaining)[:, :height, :width]


def find_groups(image: Tensor) -> Tensor:
    """For each reference patch, the corners (row * w + column) of the nearest patches within reach. Itself first."""
    width = image.shape[2]
    patches = image.permute(1, 2, 0).double().unfold(0, PATCH, 1).unfold(1, PATCH, 1)
    groups, order = [], []
    for rows in _references(patches.shape[0]).split(5):  # neighbours share candidates, so one product serves them
        for columns in _references(patches.shape[1]).split(5):
            ys, xs = _within_reach(rows, patches.shape[0]), _within_reach(columns, patches.shape[1])
            references = patches[rows[:, None], columns].reshape(len(rows) * len(columns), -1)
            candidates = patches[ys[0] : ys[-1] + 1, xs[0] : xs[-1] + 1].reshape(len(ys) * len(xs), -1)
            distances = torch.addmm(
                torch.linalg.vector_norm(candidates, dim=1) ** 2, references, candidates.T, alpha=-2
            )
            apart = torch.maximum((rows[:, None] - ys).abs()[:, None, :, None], (columns[:, None] - xs).abs()[:, None])
            apart = apart.view(distances.shape)
            distances.masked_fill_(apart > REACH, math.inf).masked_fill_(apart == 0, -math.inf)
            groups.append((ys[:, None] * width + xs).flatten()[distances.topk(MEMBERS, largest=False).indices])
            order.append((rows[:, None] + columns * patches.shape[0]).flatten())
    return torch.cat(groups)[torch.cat(order).argsort()]  # column by column, as the authors visit them


def _references(positions: int) -> Tensor:
    """A grid, and every position after its last line."""
    last = (positions - 1) // STEP * STEP
    return torch.cat([torch.arange(0, last, STEP), torch.arange(last, positions)])


def _within_reach(references: Tensor, positions: int) -> Tensor:
    return torch.arange(max(0, int(references[0]) - REACH), min(positions, int(references[-1]) + REACH + 1))


def shrink(stacks: Tensor, noise: float) -> tuple[Tensor, Tensor]:
    """(group, member, pixel) stacks with each singular value shrunk, the weak ones most; and their ranks."""
    mean = stacks.mean(1, keepdim=True)
    centred = stacks - mean
    squares, vectors = torch.linalg.eigh(centred @ centred.mT)
    signal = (squares / stacks.shape[1] - noise**2).clamp_min(0).sqrt()
    threshold = 2.9 * math.sqrt(2) * noise**2 / (signal + 2.2e-16)
    kept = (1 - threshold / squares.clamp_min(1e-30).sqrt()).clamp_min(0)
    return torch.baddbmm(mean, (vectors * kept[:, None]) @ vectors.mT, centred), kept.count_nonzero(1)


def _shrink_groups(image: Tensor, groups: Tensor, noise: float) -> Tensor:
    """Each pixel becomes a mean of the patches over it. A patch counts once, by the last group that holds it."""
    channels, height, width = image.shape
    size = channels * PATCH**2
    offsets = (torch.arange(PATCH)[:, None] * width + torch.arange(PATCH)).flatten()
    turns = torch.arange(groups.numel())
    last_turn = groups.new_zeros(height * width).scatter_reduce_(0, groups.flatten(), turns, "amax")
    counts = last_turn[groups] == turns.view_as(groups)
    pixels = image.flatten(1).T.contiguous()
    sums, weights = torch.zeros_like(pixels), pixels.new_zeros(height * width)
    for corners, counted in zip(groups.split(256), counts.split(256), strict=True):
        places = corners[..., None] + offsets
        stacks, ranks = shrink(pixels.index_select(0, places.flatten()).view(*corners.shape, size), noise)
        weight = (1 - ranks / size).to(image.dtype)[:, None].expand_as(counted)[counted]
        sums.index_add_(0, places[counted].flatten(), (stacks[counted] * weight[:, None]).view(-1, channels))
        weights.index_add_(0, places[counted].flatten(), weight.repeat_interleave(PATCH**2))
    return (sums.T / weights).reshape(image.shape)
