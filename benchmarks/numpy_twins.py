"""The jobs of benchmarks/jobs in NumPy. Each takes the job's inputs in order, and returns its dense result."""

import importlib
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

Array = Any
CELLS, GHOSTS = 256, 4


def neighbours(image: Array, mode: Literal["reflect", "edge"]) -> Callable[[int, int], Array]:
    padded = np.pad(image, 1, mode)
    padded = padded.astype(np.int16) if image.dtype == np.uint8 else padded
    height, width = image.shape
    return lambda y, x: padded[1 + y : 1 + y + height, 1 + x : 1 + x + width]


def slide(combine: np.ufunc, x: Array, axis: int, window: int, step: int = 1) -> Array:
    """One pass for each place in the window, which is far faster than reducing a view of windows."""
    parts = np.moveaxis(sliding_window_view(x, window, axis), -1, 0)
    parts = parts[(slice(None),) * (axis + 1) + (slice(None, None, step),)]
    total = combine(parts[0], parts[1])
    for part in parts[2:]:
        combine(total, part, out=total)
    return total


def nv12_to_planar_rgb(frame: Array) -> Array:
    height = len(frame) * 2 // 3
    y = frame[:height].astype(np.float32)
    u, v = ((frame[height:, k::2].astype(np.float32) - 128).repeat(2, 1).repeat(2, 0) for k in (0, 1))
    return (np.stack([y + 1.402 * v, y - 0.344 * u - 0.714 * v, y + 1.772 * u]) + 0.5).clip(0, 255).astype(np.uint8)


def bayer_bilinear(raw: Array) -> Array:
    at = neighbours(raw, "reflect")
    odd_row, odd_column = np.arange(raw.shape[0])[:, None] % 2 == 1, np.arange(raw.shape[1]) % 2 == 1
    own, across, down = at(0, 0), at(0, -1) + at(0, 1), at(-1, 0) + at(1, 0)
    sides, corners = (across + down) >> 2, (at(-1, -1) + at(-1, 1) + at(1, -1) + at(1, 1)) >> 2
    across, down = across >> 1, down >> 1
    red = np.where(odd_row, np.where(odd_column, corners, down), np.where(odd_column, across, own))
    green = np.where(odd_row == odd_column, sides, own)
    blue = np.where(odd_row, np.where(odd_column, own, across), np.where(odd_column, down, corners))
    return np.stack([red, green, blue], -1).astype(np.uint8)


def sobel_u8(image: Array) -> Array:
    at = neighbours(image, "edge")
    across = at(-1, 1) + 2 * at(0, 1) + at(1, 1) - at(-1, -1) - 2 * at(0, -1) - at(1, -1)
    down = at(1, -1) + 2 * at(1, 0) + at(1, 1) - at(-1, -1) - 2 * at(-1, 0) - at(-1, 1)
    return np.minimum(abs(across) + abs(down), 255).astype(np.uint8)


def box5x5_rgb_u8(image: Array) -> Array:
    padded = np.pad(image, [(2, 2), (2, 2), (0, 0)], "reflect").astype(np.uint16)
    return (slide(np.add, slide(np.add, padded, 0, 5), 1, 5) // 25).astype(np.uint8)


def resize_bilinear_rgb_u8(image: Array) -> Array:
    for axis, extent in enumerate((720, 1280)):
        place = (np.arange(extent, dtype=np.float32) + 0.5) * 1.5 - 0.5
        before, weight = place.astype(int), (place % 1).reshape(-1, *(1,) * (2 - axis))
        image = (1 - weight) * image.take(before, axis) + weight * image.take(before + 1, axis, mode="clip")
    return (image + 0.5).astype(np.uint8)


def rot90_rgb_u8(image: Array) -> Array:
    return np.ascontiguousarray(np.rot90(image))


def maxpool3x3s2_f32(x: Array) -> Array:
    padded = np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)], constant_values=-np.inf)
    return slide(np.maximum, slide(np.maximum, padded, 2, 3, 2), 3, 3, 2)


def rope_split_heads_bf16(qkv: Array, cos: Array, sin: Array) -> Array:
    q = qkv.reshape(2, -1, 3, 32, 128)[:, :, 0].swapaxes(1, 2).astype(np.float32, order="C")
    return (q * cos + np.concatenate([-q[..., 64:], q[..., :64]], -1) * sin).astype(qkv.dtype)


def paged_kv_gather_bf16(cache: Array, table: Array) -> Array:
    return np.ascontiguousarray(cache[table].reshape(16, -1, 8, 128).swapaxes(1, 2))


def kv_append_bf16(token: Array, cache: Array) -> Array:
    cache[:, :, 77] = token.reshape(64, 8, 128)
    return cache


def softmax_rows_f32(x: Array) -> Array:
    e = np.exp(x - x.max(1, keepdims=True))
    return e / e.sum(1, keepdims=True)


def layernorm_rows_bf16(given: Array, gain: Array, bias: Array) -> Array:
    x = given.astype(np.float32)
    centred = x - x.mean(1, keepdims=True)
    return (centred / np.sqrt((centred * centred).mean(1, keepdims=True) + 1e-5) * gain + bias).astype(given.dtype)


def im2col3x3_f32(x: Array) -> Array:
    windows = sliding_window_view(np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)]), (3, 3), (2, 3))
    return windows.transpose(0, 1, 4, 5, 2, 3).reshape(32, 64 * 9, -1)


def argmax_logits_f32(logits: Array) -> Array:
    return logits.argmax(1)


def wave25_ghosted(u: Array, old: Array, speed: Array, following: Array) -> Array:
    def at(a: Array, z: int = 0, y: int = 0, x: int = 0) -> Array:
        return a[tuple(slice(GHOSTS + by, GHOSTS + CELLS + by) for by in (z, y, x))]

    def ring(k: int) -> Array:
        return at(u, k) + at(u, -k) + at(u, 0, k) + at(u, 0, -k) + at(u, 0, 0, k) + at(u, 0, 0, -k)

    laplacian = -205 / 24 * at(u) + 1.6 * ring(1) - 0.2 * ring(2) + 8 / 315 * ring(3) - 1 / 560 * ring(4)
    at(following)[...] = 2 * at(u) - at(old) + speed * laplacian
    return following


def ghost_update_6_faces(u: Array) -> Array:
    for axis in range(3):
        turned = np.moveaxis(u, axis, 0)
        turned[:GHOSTS] = turned[CELLS : CELLS + GHOSTS]
        turned[-GHOSTS:] = turned[GHOSTS : 2 * GHOSTS]
    return u


def cross_power_c64(a: Array, b: Array) -> Array:
    product = a * b.conj()
    return product / (abs(product) + 1e-6)


def rolling_mean_32(x: Array) -> Array:
    return slide(np.add, x, 1, 32) / 32


def particle_drift_fields(particles: Array) -> Array:
    particles[:, :3] += 1e-3 * particles[:, 3:6]
    return particles


def particle_gather(particles: Array, order: Array) -> Array:
    return particles.take(order, 0)


def bias_gelu_f32(given: Array, bias: Array) -> Array:
    x = given + bias
    return 0.5 * x * (1 + np.tanh(0.7978845608 * (x + 0.044715 * x * x * x)))


def rmsnorm_f32(x: Array, gain: Array) -> Array:
    return x / np.sqrt((x * x).mean(1, keepdims=True) + 1e-6) * gain


def batchnorm_nchw_f32(x: Array) -> Array:
    return (x - x.mean((0, 2, 3), keepdims=True)) / np.sqrt(x.var((0, 2, 3), keepdims=True) + 1e-5)


def avgpool2x2_nhwc_f32(x: Array) -> Array:
    return slide(np.add, slide(np.add, x, 1, 2, 2), 2, 2, 2) / 4


def embed_tokens_f32(table: Array, tokens: Array, positions: Array) -> Array:
    return table.take(tokens, 0) + positions


def filter7x7_f32(image: Array, weights: Array) -> Array:
    windows = sliding_window_view(np.pad(image, 3, "edge"), weights.shape)
    return sum(weight * windows[:, :, y, x] for (y, x), weight in np.ndenumerate(weights))


def dilate9x9_u8(image: Array) -> Array:
    return slide(np.maximum, slide(np.maximum, np.pad(image, 4), 0, 9), 1, 9)


def rgb_to_grey_u8(image: Array) -> Array:
    red, green, blue = (image[..., k].astype(np.float32) for k in range(3))
    return (0.299 * red + 0.587 * green + 0.114 * blue + 0.5).astype(np.uint8)


def life_step_u8(world: Array) -> Array:
    nine = slide(np.add, slide(np.add, np.pad(world, 1, "wrap"), 0, 3), 1, 3)
    return ((nine == 3) | ((nine == 4) & (world == 1))).view(np.uint8)


def gradient_magnitude_f32(x: Array) -> Array:
    at = neighbours(x, "edge")
    return 0.5 * np.hypot(at(1, 0) - at(-1, 0), at(0, 1) - at(0, -1))


def groupnorm_silu_f32(x: Array, gain: Array, bias: Array) -> Array:
    groups = x.reshape(len(x), 32, -1)
    normalised = (groups - groups.mean(2, keepdims=True)) / np.sqrt(groups.var(2, keepdims=True) + 1e-5)
    y = normalised.reshape(x.shape) * gain + bias
    return y / (1 + np.exp(-y))


def logsumexp_rows_bf16(logits: Array) -> Array:
    x = logits.astype(np.float32)
    top = x.max(1, keepdims=True)
    return top + np.log(np.exp(x - top).sum(1, keepdims=True))


def swiglu_bf16(both: Array) -> Array:
    gate, up = np.split(both.astype(np.float32), 2, 1)
    return (gate / (1 + np.exp(-gate)) * up).astype(both.dtype)


def dequantise_blocks_i8(weights: Array, scales: Array) -> Array:
    blocks = weights.reshape(*scales.shape, -1) * scales[..., None]
    return blocks.astype(importlib.import_module("ml_dtypes").bfloat16).reshape(weights.shape)


def upsample_add_f32(coarse: Array, lateral: Array) -> Array:
    return lateral + coarse.repeat(2, 3).repeat(2, 2)


def sharpen_rgb_u8(image: Array) -> Array:
    p = np.pad(image, ((1, 1), (1, 1), (0, 0)), "edge").astype(np.int16)
    sharp = 5 * p[1:-1, 1:-1] - p[2:, 1:-1] - p[:-2, 1:-1] - p[1:-1, 2:] - p[1:-1, :-2]
    return sharp.clip(0, 255).astype(np.uint8)


def restrict_grid_f32(fine: Array) -> Array:
    def at(y: int, x: int) -> Array:
        return fine[2 + y : 8191 + y : 2, 2 + x : 8191 + x : 2]

    sides = at(0, 1) + at(0, -1) + at(1, 0) + at(-1, 0)
    return (4 * at(0, 0) + 2 * sides + at(1, 1) + at(1, -1) + at(-1, 1) + at(-1, -1)) / 16


def tone_curve_u8(frames: Array, curve: Array) -> Array:
    return curve.take(frames)


def depthwise3x3_nhwc_f32(x: Array, weights: Array) -> Array:
    windows = sliding_window_view(np.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0))), (3, 3), (1, 2))
    return sum(windows[..., i, j] * weights[:, i, j] for i in range(3) for j in range(3))


def crop_normalise_u8(images: Array, mean: Array, scale: Array) -> Array:
    return (np.ascontiguousarray(images[:, 13:237, 7:231].transpose(0, 3, 1, 2)) - mean) * scale


def separable_blur_f32(image: Array, taps: Array) -> Array:
    padded = np.pad(image, 4, "edge")
    height, width = image.shape
    across: Array = sum(tap * padded[:, k : k + width] for k, tap in enumerate(taps))
    return sum(tap * across[k : k + height] for k, tap in enumerate(taps))


def local_threshold_u8(page: Array) -> Array:
    around = slide(np.add, slide(np.add, np.pad(page, 7, "edge").astype(np.uint16), 0, 15), 1, 15)
    return (225 * page.astype(np.uint16) < around).view(np.uint8)


def alpha_blend_u8(front: Array, back: Array) -> Array:
    alpha = front[..., 3:].astype(np.uint16)
    return ((front[..., :3] * alpha + back * (255 - alpha)) // 255).astype(np.uint8)


def unit_rows_f32(x: Array) -> Array:
    return x / np.maximum(np.sqrt(np.einsum("ij,ij->i", x, x)), 1e-12)[:, None]


def minmax_columns_f32(table: Array) -> Array:
    low = table.min(0)
    return (table - low) / (table.max(0) - low)


def nearest_centre_f32(points: Array, centres: Array) -> Array:
    apart = points - centres
    return np.einsum("ijk,ijk->ij", apart, apart).min(1)


def divergence_f64(u: Array, v: Array, w: Array) -> Array:
    return sum(np.diff(part.astype(np.float64), axis=axis) for axis, part in enumerate((u, v, w))) * 200


def pixel_shuffle_relu_f32(x: Array) -> Array:
    return np.maximum(x, 0).reshape(4, 64, 2, 2, 135, 240).transpose(0, 1, 4, 2, 5, 3).reshape(4, 64, 270, 480)


def masked_mean_f32(states: Array, mask: Array) -> Array:
    return (states * mask).sum(1) / mask.sum(1, dtype=np.float32)


def upwind_step_f32(c: Array, u: Array, v: Array) -> Array:
    def carried(speed: Array, axis: int) -> Array:
        return speed * np.where(speed > 0, c - np.roll(c, 1, axis), np.roll(c, -1, axis) - c)

    return c - 0.25 * (carried(u, 1) + carried(v, 0))
