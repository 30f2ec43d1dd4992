"""The jobs of benchmarks/jobs in PyTorch. Each takes the job's inputs in order, and returns its dense result."""

from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

Tensor = Any
CELLS, GHOSTS = 256, 4
torch.backends.cudnn.allow_tf32 = False  # which would round the products of a filter


def neighbours(image: Tensor, mode: str) -> Callable[[int, int], Tensor]:
    padded = functional.pad(image[None], (1, 1, 1, 1), mode)[0]
    padded = padded if padded.is_floating_point() else padded.short()
    height, width = image.shape
    return lambda y, x: padded[1 + y : 1 + y + height, 1 + x : 1 + x + width]


def nv12_to_planar_rgb(frame: Tensor) -> Tensor:
    height = len(frame) * 2 // 3
    y = frame[:height].float()
    u, v = ((frame[height:, k::2].float() - 128).repeat_interleave(2, 0).repeat_interleave(2, 1) for k in (0, 1))
    return (torch.stack([y + 1.402 * v, y - 0.344 * u - 0.714 * v, y + 1.772 * u]) + 0.5).clamp(0, 255).byte()


def bayer_bilinear(raw: Tensor) -> Tensor:
    at = neighbours(raw, "reflect")
    odd_row = torch.arange(raw.shape[0], device=raw.device)[:, None] % 2 == 1
    odd_column = torch.arange(raw.shape[1], device=raw.device) % 2 == 1
    own, across, down = at(0, 0), at(0, -1) + at(0, 1), at(-1, 0) + at(1, 0)
    sides, corners = (across + down) >> 2, (at(-1, -1) + at(-1, 1) + at(1, -1) + at(1, 1)) >> 2
    across, down = across >> 1, down >> 1
    red = torch.where(odd_row, torch.where(odd_column, corners, down), torch.where(odd_column, across, own))
    green = torch.where(odd_row ^ odd_column, own, sides)
    blue = torch.where(odd_row, torch.where(odd_column, own, across), torch.where(odd_column, down, corners))
    return torch.stack([red.byte(), green.byte(), blue.byte()], -1)


def sobel_u8(image: Tensor) -> Tensor:
    at = neighbours(image, "replicate")
    across = at(-1, 1) + 2 * at(0, 1) + at(1, 1) - at(-1, -1) - 2 * at(0, -1) - at(1, -1)
    down = at(1, -1) + 2 * at(1, 0) + at(1, 1) - at(-1, -1) - 2 * at(-1, 0) - at(-1, 1)
    return (across.abs() + down.abs()).clamp(max=255).byte()


def box5x5_rgb_u8(image: Tensor) -> Tensor:
    planes = functional.pad(image.permute(2, 0, 1).float(), (2, 2, 2, 2), "reflect")
    totals = functional.avg_pool2d(planes, 5, 1, divisor_override=1)
    return (totals.int() // 25).byte().permute(1, 2, 0).contiguous()


def resize_bilinear_rgb_u8(image: Tensor) -> Tensor:
    smaller = functional.interpolate(image[None].permute(0, 3, 1, 2).float(), (720, 1280), mode="bilinear")
    return (smaller + 0.5).byte()[0].permute(1, 2, 0).contiguous()


def rot90_rgb_u8(image: Tensor) -> Tensor:
    return torch.rot90(image).contiguous()


def maxpool3x3s2_f32(x: Tensor) -> Tensor:
    return functional.max_pool2d(x, 3, 2, 1)


def rope_split_heads_bf16(qkv: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    q = qkv.unflatten(2, (3, 32, 128))[:, :, 0].transpose(1, 2)
    turned = torch.cat([-q[..., 64:], q[..., :64]], -1)
    return (q * cos + turned * sin).to(torch.bfloat16, memory_format=torch.contiguous_format)


def paged_kv_gather_bf16(cache: Tensor, table: Tensor) -> Tensor:
    return cache[table].flatten(1, 2).transpose(1, 2).contiguous()


def kv_append_bf16(token: Tensor, cache: Tensor) -> Tensor:
    cache[:, :, 77] = token.view(64, 8, 128)
    return cache


def softmax_rows_f32(x: Tensor) -> Tensor:
    return x.softmax(1)


def layernorm_rows_bf16(x: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
    return functional.layer_norm(x.float(), gain.shape, gain, bias, 1e-5).bfloat16()


def im2col3x3_f32(x: Tensor) -> Tensor:
    return functional.unfold(x, 3, padding=1)


def argmax_logits_f32(logits: Tensor) -> Tensor:
    return logits.argmax(1)


def wave25_ghosted(u: Tensor, old: Tensor, speed: Tensor, following: Tensor) -> Tensor:
    def at(a: Tensor, z: int = 0, y: int = 0, x: int = 0) -> Tensor:
        return a[tuple(slice(GHOSTS + by, GHOSTS + CELLS + by) for by in (z, y, x))]

    def ring(k: int) -> Tensor:
        return at(u, k) + at(u, -k) + at(u, 0, k) + at(u, 0, -k) + at(u, 0, 0, k) + at(u, 0, 0, -k)

    laplacian = -205 / 24 * at(u) + 1.6 * ring(1) - 0.2 * ring(2) + 8 / 315 * ring(3) - 1 / 560 * ring(4)
    at(following).copy_(2 * at(u) - at(old) + speed * laplacian)
    return following


def ghost_update_6_faces(u: Tensor) -> Tensor:
    for axis in range(3):
        u.narrow(axis, 0, GHOSTS).copy_(u.narrow(axis, CELLS, GHOSTS))
        u.narrow(axis, CELLS + GHOSTS, GHOSTS).copy_(u.narrow(axis, GHOSTS, GHOSTS))
    return u


def cross_power_c64(a: Tensor, b: Tensor) -> Tensor:
    product = a * b.conj()
    return product / (product.abs() + 1e-6)


def rolling_mean_32(x: Tensor) -> Tensor:
    return x.unfold(1, 32, 1).mean(-1)


def particle_drift_fields(particles: Tensor) -> Tensor:
    particles[:, :3].add_(particles[:, 3:6], alpha=1e-3)
    return particles


def particle_gather(particles: Tensor, order: Tensor) -> Tensor:
    return particles[order]


def bias_gelu_f32(x: Tensor, bias: Tensor) -> Tensor:
    return functional.gelu(x + bias, approximate="tanh")


def rmsnorm_f32(x: Tensor, gain: Tensor) -> Tensor:
    return functional.rms_norm(x, gain.shape, gain, 1e-6)


def batchnorm_nchw_f32(x: Tensor) -> Tensor:
    return functional.batch_norm(x, None, None, training=True)


def avgpool2x2_nhwc_f32(x: Tensor) -> Tensor:
    return functional.avg_pool2d(x.permute(0, 3, 1, 2), 2).permute(0, 2, 3, 1).contiguous()


def embed_tokens_f32(table: Tensor, tokens: Tensor, positions: Tensor) -> Tensor:
    return functional.embedding(tokens, table) + positions


def filter7x7_f32(image: Tensor, weights: Tensor) -> Tensor:
    return functional.conv2d(functional.pad(image[None], (3, 3, 3, 3), "replicate"), weights[None, None])[0]


def dilate9x9_u8(image: Tensor) -> Tensor:
    return functional.pad(image, (4, 4, 4, 4)).unfold(0, 9, 1).amax(-1).unfold(1, 9, 1).amax(-1)


def rgb_to_grey_u8(image: Tensor) -> Tensor:
    return (0.299 * image[..., 0] + 0.587 * image[..., 1] + 0.114 * image[..., 2] + 0.5).byte()


def life_step_u8(world: Tensor) -> Tensor:
    nine: Tensor = sum(world.roll((y, x), (0, 1)) for y in (-1, 0, 1) for x in (-1, 0, 1))
    return ((nine == 3) | ((nine == 4) & (world == 1))).byte()


def gradient_magnitude_f32(x: Tensor) -> Tensor:
    at = neighbours(x, "replicate")
    return 0.5 * torch.hypot(at(1, 0) - at(-1, 0), at(0, 1) - at(0, -1))


def groupnorm_silu_f32(x: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
    return functional.silu(functional.group_norm(x, 32, gain.flatten(), bias.flatten()))


def logsumexp_rows_bf16(logits: Tensor) -> Tensor:
    return logits.float().logsumexp(1, keepdim=True)


def swiglu_bf16(both: Tensor) -> Tensor:
    gate, up = both.chunk(2, 1)
    return functional.silu(gate) * up


def dequantise_blocks_i8(weights: Tensor, scales: Tensor) -> Tensor:
    return (weights.unflatten(1, (-1, 64)) * scales[..., None]).bfloat16().flatten(1)


def upsample_add_f32(coarse: Tensor, lateral: Tensor) -> Tensor:
    return lateral + functional.interpolate(coarse, scale_factor=2)


def sharpen_rgb_u8(image: Tensor) -> Tensor:
    rows = torch.cat([image[:1], image, image[-1:]])
    columns = torch.cat([image[:, :1], image, image[:, -1:]], 1)
    return (5 * image.short() - rows[2:] - rows[:-2] - columns[:, 2:] - columns[:, :-2]).clamp(0, 255).byte()


def restrict_grid_f32(fine: Tensor) -> Tensor:
    def at(y: int, x: int) -> Tensor:
        return fine[2 + y : 8191 + y : 2, 2 + x : 8191 + x : 2]

    sides = at(0, 1) + at(0, -1) + at(1, 0) + at(-1, 0)
    return (4 * at(0, 0) + 2 * sides + at(1, 1) + at(1, -1) + at(-1, 1) + at(-1, -1)) / 16


def tone_curve_u8(frames: Tensor, curve: Tensor) -> Tensor:
    return curve[frames.int()]


def depthwise3x3_nhwc_f32(x: Tensor, weights: Tensor) -> Tensor:
    planes = functional.conv2d(x.permute(0, 3, 1, 2), weights[:, None], padding=1, groups=len(weights))
    return planes.permute(0, 2, 3, 1).contiguous()


def crop_normalise_u8(images: Tensor, mean: Tensor, scale: Tensor) -> Tensor:
    return ((images[:, 13:237, 7:231].permute(0, 3, 1, 2) - mean) * scale).contiguous()


def separable_blur_f32(image: Tensor, taps: Tensor) -> Tensor:
    padded = functional.pad(image[None], (4, 4, 4, 4), "replicate")
    return functional.conv2d(functional.conv2d(padded, taps.view(1, 1, 1, 9)), taps.view(1, 1, 9, 1))[0]


def local_threshold_u8(page: Tensor) -> Tensor:
    padded = functional.pad(page[None], (7, 7, 7, 7), "replicate")[0].int()
    around = padded.unfold(0, 15, 1).sum(-1, dtype=torch.int).unfold(1, 15, 1).sum(-1, dtype=torch.int)
    return (225 * page.int() < around).byte()


def alpha_blend_u8(front: Tensor, back: Tensor) -> Tensor:
    alpha = front[..., 3:].int()
    return ((front[..., :3] * alpha + back * (255 - alpha)) // 255).byte()


def unit_rows_f32(x: Tensor) -> Tensor:
    return functional.normalize(x)


def minmax_columns_f32(table: Tensor) -> Tensor:
    low = table.amin(0)
    return (table - low) / (table.amax(0) - low)


def nearest_centre_f32(points: Tensor, centres: Tensor) -> Tensor:
    return (points - centres).square().sum(2).amin(1)


def divergence_f64(u: Tensor, v: Tensor, w: Tensor) -> Tensor:
    return (u.double().diff(dim=0) + v.double().diff(dim=1) + w.double().diff(dim=2)) * 200


def pixel_shuffle_relu_f32(x: Tensor) -> Tensor:
    return functional.pixel_shuffle(x.relu(), 2)


def masked_mean_f32(states: Tensor, mask: Tensor) -> Tensor:
    return (states * mask).sum(1) / mask.sum(1)


def upwind_step_f32(c: Tensor, u: Tensor, v: Tensor) -> Tensor:
    def carried(speed: Tensor, axis: int) -> Tensor:
        return speed * torch.where(speed > 0, c - c.roll(1, axis), c.roll(-1, axis) - c)

    return c - 0.25 * (carried(u, 1) + carried(v, 0))


def colour_matrix_f32(image: Tensor, matrix: Tensor) -> Tensor:
    return (image * matrix).sum(3)


def halve_rgb_u8(frames: Tensor) -> Tensor:
    return ((frames.unflatten(2, (-1, 2)).unflatten(1, (-1, 2)).sum((2, 4), dtype=torch.int) + 2) // 4).byte()


def unit_vectors_f32(v: Tensor) -> Tensor:
    return v / v.square().sum(1, keepdim=True).sqrt()


def pairwise_distances_f32(rows: Tensor, columns: Tensor) -> Tensor:
    return (rows - columns).square().sum(2).sqrt()


def cross_entropy_f32(logits: Tensor, labels: Tensor) -> Tensor:
    return functional.cross_entropy(logits, labels[:, 0].long(), reduction="none")[:, None]


def unsharp_mask_f32(image: Tensor, weights: Tensor) -> Tensor:
    blurred = functional.conv2d(functional.pad(image[None], (2, 2, 2, 2), "replicate"), weights[None, None])[0]
    return image + 1.5 * (image - blurred)


def keep_peaks_f32(x: Tensor) -> Tensor:
    return torch.where(x == functional.max_pool2d(x, 3, 1, 1), x, 0)


def causal_conv_silu_f32(x: Tensor, weights: Tensor) -> Tensor:
    return functional.silu(functional.conv1d(functional.pad(x, (3, 0)), weights, groups=len(weights)))


def curl_f32(flow: Tensor) -> Tensor:
    def slope(component: int, axis: int) -> Tensor:
        return flow[component].roll(-1, axis) - flow[component].roll(1, axis)

    return torch.stack([slope(2, 1) - slope(1, 2), slope(0, 2) - slope(2, 0), slope(1, 0) - slope(0, 1)])


def upsample_bilinear_f32(x: Tensor) -> Tensor:
    return functional.interpolate(x, scale_factor=2, mode="bilinear")


def harris_response_f32(dx: Tensor, dy: Tensor) -> Tensor:
    xx, yy, xy = (functional.avg_pool2d(p[None], 3, 1, 1, divisor_override=1)[0] for p in (dx * dx, dy * dy, dx * dy))
    return xx * yy - xy * xy - 0.04 * (xx + yy) * (xx + yy)


def chroma_key_u8(front: Tensor, back: Tensor, key: Tensor) -> Tensor:
    return torch.where((front.int() - key).abs().sum(2, keepdim=True) < 200, back, front)


def shallow_water_f32(height: Tensor, u: Tensor, v: Tensor) -> Tensor:
    def slope(x: Tensor, axis: int) -> Tensor:
        return x.roll(-1, axis) - x.roll(1, axis)

    flowed = height - 0.1 * (slope(u, 1) + slope(v, 0))
    return torch.stack([flowed, u - 0.1 * slope(height, 1), v - 0.1 * slope(height, 0)])


def repeat_heads_bf16(keys: Tensor) -> Tensor:
    return keys.transpose(1, 2).repeat_interleave(4, 1).contiguous()


def cosine_rows_f32(a: Tensor, b: Tensor) -> Tensor:
    return functional.cosine_similarity(a, b)


def bin_volume_f32(volume: Tensor) -> Tensor:
    return functional.avg_pool3d(volume[None], 3)[0]


def sinograms_f64(counts: Tensor, dark: Tensor, flat: Tensor) -> Tensor:
    return -((counts.double() + 2 - dark) / (flat + 260 - dark)).log().transpose(0, 1).contiguous()


def dropout_residual_bf16(x: Tensor, residual: Tensor, kept: Tensor) -> Tensor:
    return torch.where(kept == 1, x * 2, 0) + residual


def edge_lengths_f32(places: Tensor, start: Tensor, end: Tensor) -> Tensor:
    return (places[end] - places[start]).square().sum(1).sqrt()


def spectrogram_frames_f32(sound: Tensor, taper: Tensor) -> Tensor:
    return sound.unfold(1, 400, 160) * taper


def embedding_bag_f32(table: Tensor, bags: Tensor) -> Tensor:
    return functional.embedding_bag(bags, table, mode="mean")


def combine_experts_bf16(outputs: Tensor, slots: Tensor, gates: Tensor) -> Tensor:
    return (outputs[slots] * gates).sum(1).bfloat16()


def smooth_mesh_f32(places: Tensor, neighbours: Tensor) -> Tensor:
    return 0.5 * places + 0.5 * places[neighbours].mean(1)


def palette_u8(colours: Tensor, image: Tensor) -> Tensor:
    return colours[image.int()]


def remap_rgb_u8(pixels: Tensor, places: Tensor) -> Tensor:
    return ((pixels[places].short() + pixels[places + 1] + 1) // 2).byte()


def skin_vertices_f32(offsets: Tensor, bones: Tensor, weights: Tensor, rest: Tensor) -> Tensor:
    return rest + (offsets[bones] * weights).sum(1)


def pair_scores_f32(users: Tensor, items: Tensor, user: Tensor, item: Tensor) -> Tensor:
    return (users[user] * items[item]).sum(1)


def blur_pool_nhwc_f32(x: Tensor, taps: Tensor) -> Tensor:
    channels = x.shape[3]
    padded = functional.pad(x.permute(0, 3, 1, 2), (1, 1, 1, 1), "reflect")
    pooled = functional.conv2d(padded, taps.expand(channels, 1, 3, 3), stride=2, groups=channels)
    return pooled.permute(0, 2, 3, 1).contiguous()


def despeckle_f32(image: Tensor) -> Tensor:
    means = functional.avg_pool2d(functional.pad(image[None], (1, 1, 1, 1), "replicate"), 3, 1)[0]
    return torch.minimum(image, means + 0.25)


def residual_norm_f64(u: Tensor, sources: Tensor) -> Tensor:
    sides = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
    return (sides - 4 * u[1:-1, 1:-1] - sources).square().sum(1).sqrt()


def modulated_norm_f32(x: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
    return functional.layer_norm(x, x.shape[2:], eps=1e-6) * (1 + scale) + shift


def common_reference_f32(probes: Tensor) -> Tensor:
    return probes - probes.mean(1, keepdim=True)


def mosaic_u8(tiles: Tensor) -> Tensor:
    framed = functional.pad(tiles, (0, 0, 2, 2, 2, 2), value=255)
    return framed.reshape(12, 14, 364, 484, 3).transpose(1, 2).contiguous()


def haar_bands_f32(image: Tensor) -> Tensor:
    a, b, c, d = (image[y::2, x::2] for y in (0, 1) for x in (0, 1))
    return 0.5 * torch.stack([a + across * b + down * (c + across * d) for down in (1, -1) for across in (1, -1)])


def motion_blocks_u8(frames: Tensor) -> Tensor:
    changes = (frames[1:].short() - frames[:-1]).abs()
    return changes.reshape(16, 135, 16, 240, 16).sum((2, 4), dtype=torch.int32)


def grey_world_f32(photos: Tensor) -> Tensor:
    values = photos.float()
    return values * (0.5 / values.mean((1, 2), keepdim=True))


def edge_diffusion_f32(image: Tensor) -> Tensor:
    at = neighbours(image, "replicate")
    slopes = (at(y, x) - image for y, x in ((1, 0), (-1, 0), (0, 1), (0, -1)))
    return image + 0.2 * sum(slope / (1 + 4 * slope * slope) for slope in slopes)


def head_norm_bf16(queries: Tensor, gain: Tensor) -> Tensor:
    q = queries.float()
    return (q / (q.square().mean(3, keepdim=True) + 1e-6).sqrt() * gain).bfloat16().transpose(1, 2).contiguous()


def mixup_u8(images: Tensor, shares: Tensor, partners: Tensor) -> Tensor:
    return (shares * images + (1 - shares) * images[partners]) / 255


def distillation_loss_f32(student: Tensor, teacher: Tensor) -> Tensor:
    found, wanted = (logits - logits.exp().sum(1, keepdim=True).log() for logits in (student, teacher))
    return (wanted.exp() * (wanted - found)).sum(1)


def neighbour_density_f32(places: Tensor, near: Tensor) -> Tensor:
    return (-(places[near] - places[:, None]).square().sum(2)).exp().sum(1)


def coarse_correction_f64(fine: Tensor, coarse: Tensor) -> Tensor:
    spread = coarse.repeat_interleave(2, 0).repeat_interleave(2, 1).repeat_interleave(2, 2)
    following = functional.pad(spread[None], (0, 1, 0, 1, 0, 1), "replicate")[0, 1:, 1:, 1:]
    return fine + 0.5 * (spread + following)


def chroma_plane_u8(frames: Tensor) -> Tensor:
    red, green, blue = frames.int().unbind(3)
    totals = (128 * blue - 43 * red - 85 * green).reshape(6, 1080, 2, 1920, 2).sum((2, 4), dtype=torch.int32)
    return ((totals + 128 * 1024) // 1024).byte()


def sorted_candidates_f32(boxes: Tensor, order: Tensor, scales: Tensor) -> Tensor:
    return boxes.gather(1, order.long().expand(-1, -1, 4)) * scales


def drawdown_f32(prices: Tensor) -> Tensor:
    padded = functional.pad(prices[None], (23, 0), "replicate")
    return functional.max_pool1d(padded, 24, 1)[0] - prices
