"""Learned motion magnification, gated by a map (after Oh et al. 2018)."""

from importlib import resources
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

FORMAT_VERSION = 1
CELL_PX = 8  # Motion is estimated once per square of this side.
SLOPE_KERNEL = 5


class ShapeEncoder(nn.Module):
    """Frames to half-resolution codes that change with position, and little with noise or light."""

    def __init__(self, width: int, shape_channels: int) -> None:
        super().__init__()
        self.stem = nn.Conv2d(3, width, 6, stride=2)
        self.detail = nn.Conv2d(width, shape_channels, 3)
        self.shortcut = nn.Conv2d(width, shape_channels, 3, bias=False)

    def forward(self, frames: Tensor) -> Tensor:
        """(N, 3, H, W) in 0..1 -> (N, C, H/2 + 4, W/2 + 4), with H and W rounded up to whole cells."""
        height, width = frames.shape[-2:]
        # Zero padding would draw an edge that never moves. So no convolution pads, and the border is
        # repeated here for all of them, the manipulator's included.
        margin = 4 + 2 * (SLOPE_KERNEL // 2)
        padding = (margin, margin + -width % CELL_PX, margin, margin + -height % CELL_PX)
        padded = F.pad(4 * frames - 2, padding, mode="replicate")
        features = self.stem(padded.contiguous(memory_format=torch.channels_last))
        return self.shortcut(features) + self.detail(F.silu(features))  # (N, C, H/2 + 4, W/2 + 4)


class Manipulator(nn.Module):
    """The difference of two shape codes to a displacement field, in pixels.

    Learned filters predict how each code channel changes under a step of one pixel in x and in y. The
    displacement is the mix of the two that best explains the difference, by damped least squares over a
    learned window. The division makes it independent of contrast, which convolutions alone learn slowly.
    """

    def __init__(self, shape_channels: int) -> None:
        super().__init__()
        self.slope_filters = nn.Parameter(0.05 * torch.randn(2, shape_channels, 1, SLOPE_KERNEL, SLOPE_KERNEL))
        self.log_window_cells = nn.Parameter(torch.zeros(()))
        self.log_damping = nn.Parameter(torch.tensor([1e-5, 1e-2]).log())

    def forward(self, previous: Tensor, current: Tensor) -> Tensor:
        """Two shape codes -> (N, 2, H/8, W/8) displacements along x and y, in pixels of the frame."""
        trim = SLOPE_KERNEL // 2
        change = (current - previous)[..., trim:-trim, trim:-trim]  # (N, C, H/2, W/2)
        # Filters that sum to zero see no slope in a flat region, however bright it is.
        filters = self.slope_filters - self.slope_filters.mean((-2, -1), keepdim=True)
        middle = (current + previous) / 2
        x, y = (F.conv2d(middle, bank, groups=len(bank)) for bank in filters)

        pairs = [(x, x), (x, y), (y, y), (x, change), (y, change), (change, change)]
        moments = torch.stack([F.avg_pool2d(a * b, CELL_PX // 2).mean(1) for a, b in pairs], 1)
        xx, xy, yy, xt, yt, tt = self._pool(moments).unbind(1)  # each (N, H/8, W/8)

        # The second term fades out changes that no small motion explains, such as a cut.
        floor, per_change = self.log_damping.exp()
        damping = floor + per_change * tt
        determinant = (xx * yy - xy * xy).clamp(min=0) + damping * (xx + yy + damping)
        motion = torch.stack([(yy + damping) * xt - xy * yt, (xx + damping) * yt - xy * xt], 1)
        return motion / determinant[:, None]  # (N, 2, H/8, W/8)

    def _pool(self, moments: Tensor) -> Tensor:
        def window(length: int) -> Tensor:
            cells = torch.arange(length, device=moments.device)
            distances = (cells[:, None] - cells) / self.log_window_cells.exp()
            # The clamp keeps the tails out of the subnormal range, where CPUs are slow.
            return (-0.5 * distances.square()).clamp(min=-25).softmax(-1)  # (length, length)

        return window(moments.shape[-2]) @ moments @ window(moments.shape[-1]).T


class Magnifier(nn.Module):
    """Makes the motion between two frames `alpha` times larger, where a map says so.

    The output is input + decode(alpha) - decode(1), where decode(alpha) draws the texture displaced by
    gate * (alpha - 1) * manipulator(shape codes). Unlike in Oh et al., the texture code is the frame itself
    and the decoder warps it. So decode(1) is the input, and large motions bend a face but cannot ring.

    The added displacement levels off at `max_shift_px`.
    """

    def __init__(self, width: int, shape_channels: int, max_shift_px: float) -> None:
        super().__init__()
        self.arguments = {"width": width, "shape_channels": shape_channels, "max_shift_px": max_shift_px}
        self.max_shift_px = max_shift_px
        self.encoder = ShapeEncoder(width, shape_channels)
        self.manipulator = Manipulator(shape_channels)

    def forward(self, previous: Tensor, current: Tensor, gate: Tensor, alpha: float | Tensor) -> Tensor:
        """Returns `current`, with its displacement from `previous` made 1 + gate * (alpha - 1) times larger.

        Frames are (N, 3, H, W) and the gate is (N, 1, H, W), all in 0..1. `alpha` is a number or (N,).
        """
        return warp(current, self.added_shift(previous, current, gate, alpha))

    def added_shift(self, previous: Tensor, current: Tensor, gate: Tensor, alpha: float | Tensor) -> Tensor:
        """The (N, 2, H, W) field, x then y in pixels, by which `forward` moves `current`."""
        _check_inputs(current, gate)
        if previous.shape != current.shape:
            raise ValueError(f"Frames differ in shape: {tuple(previous.shape)} and {tuple(current.shape)}.")
        # Half precision rounds away the change that a tenth of a pixel makes.
        with torch.autocast(current.device.type, enabled=False):
            motion = self.manipulator(self.encoder(previous.float()), self.encoder(current.float()))
            extra = torch.as_tensor(alpha, dtype=motion.dtype, device=motion.device).reshape(-1, 1, 1, 1) - 1
            shift = F.interpolate(_soft_limit(extra * motion, self.max_shift_px), scale_factor=CELL_PX, mode="bilinear")
            return shift[..., : gate.shape[2], : gate.shape[3]] * gate.float()


def warp(frames: Tensor, shift: Tensor) -> Tensor:
    """The decoder: (N, 3, H, W) frames in 0..1, moved by a (N, 2, H, W) field."""
    height, width = frames.shape[-2:]
    asked = _cancel_bicubic_bias(shift)
    x = torch.arange(width, device=frames.device) + 0.5 - asked[:, 0]
    y = torch.arange(height, device=frames.device)[:, None] + 0.5 - asked[:, 1]
    grid = torch.stack([x * (2 / width) - 1, y * (2 / height) - 1], -1)  # (N, H, W, 2)
    drawn = F.grid_sample(frames.float(), grid, "bicubic", "border", align_corners=False).clamp(0, 1)
    # Resampling rounds even at zero shift, so untouched pixels are copied.
    return torch.where(shift.any(dim=1, keepdim=True), drawn.to(frames.dtype), frames)


def _soft_limit(shift: Tensor, limit_px: float) -> Tensor:
    """Caps a (N, 2, h, w) field, and smooths it where it nears the cap so that the picture does not fold."""
    # The fourth power leaves shifts of up to half the limit within 2%.
    headroom = 1 / (1 + (shift.square().sum(1, keepdim=True) / limit_px**2).square())
    capped = shift * headroom**0.25
    smooth = F.avg_pool2d(torch.cat([capped, headroom], 1), 5, 1, 2, count_include_pad=False)
    return torch.lerp(smooth[:, :2], capped, smooth[:, 2:].square())


def _cancel_bicubic_bias(shift: Tensor) -> Tensor:
    """The shift to ask of `grid_sample`, for the picture to move by `shift`.

    Asked for a fraction t of a pixel, its bicubic kernel moves smooth detail by t + t (1 - t) (1 - 2 t) / 2,
    which is up to 50% too far. This is one Newton step on that.
    """
    t = shift - shift.floor()
    bend = t * (1 - t)
    return shift - bend * (1 - 2 * t) / (3 - 6 * bend)


def _check_inputs(frames: Tensor, gate: Tensor) -> None:
    if frames.ndim != 4 or frames.shape[1] != 3 or not frames.is_floating_point():
        raise ValueError(f"Frames must be floats of shape (N, 3, H, W), not {frames.dtype} {tuple(frames.shape)}.")
    expected = (len(frames), 1, *frames.shape[2:])
    if gate.shape != expected:
        raise ValueError(f"The gate must have shape {expected}, not {tuple(gate.shape)}.")


def save_magnifier(magnifier: Magnifier, path: Path) -> None:
    """Write the file that `load_magnifier` reads."""
    state = {name: tensor.cpu() for name, tensor in magnifier.state_dict().items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    torch.save({"format_version": FORMAT_VERSION, "arguments": magnifier.arguments, "state_dict": state}, path)


def load_magnifier(path: Path | None = None) -> Magnifier:
    """Loads a frozen magnifier onto the CPU: the shipped one, or one that `experiment=magnifier` wrote."""
    source = path or resources.files("tellframe.models") / "weights" / "magnifier.pt"
    with source.open("rb") as file:
        saved = torch.load(file, map_location="cpu", weights_only=True)
    version = saved.get("format_version") if isinstance(saved, dict) else None
    if version != FORMAT_VERSION:
        raise ValueError(f"{source} is not a magnifier of format {FORMAT_VERSION}: its format is {version}.")
    magnifier = Magnifier(**saved["arguments"])
    magnifier.load_state_dict(saved["state_dict"])
    return magnifier.eval().requires_grad_(False)
