"""An episode as a GIF: the world and the screen, above traces of the reward and the bonus."""

import io
import math
from collections.abc import Callable

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image, ImageDraw

from jaxtv.envs import Chart
from jaxtv.envs.charts import OUTSIDE
from jaxtv.experiments.closed_loop.maps import draw_chart, extent_of
from jaxtv.inspection.measuring import Film
from jaxtv.reports.animation import colour_or_grey
from jaxtv.reports.palette import COLOURS

_SIZE, _DPI, _MILLISECONDS = (4.6, 4.0), 100, 120
_PRESS, _AGENT, _TRAIL = COLOURS[1], "#000000", COLOURS[4]

Box = tuple[int, int, int, int]  # in pixels: left, top, right and bottom
Painter = Callable[[Image.Image, int], None]  # draws one step on a frame


def first_episode(film: Film) -> Film:
    steps = int(film.ended.argmax()) + 1 if film.ended.any() else len(film.ended)
    return Film._make(None if part is None else part[:steps] for part in film)


def as_gif(film: Film, chart: Chart | None) -> bytes:
    """Matplotlib draws what holds still, once, and each frame is painted over that."""
    figure = Figure(_SIZE, _DPI)
    canvas, painters = FigureCanvasAgg(figure), [_world(figure, film, chart), _traces(figure, film)]
    painters += [] if film.screen is None else [_screen(figure, film)]
    canvas.draw()
    still, frames = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB"), []
    for step in range(len(film.ended)):
        frames.append(still.copy())
        for paint in painters:
            paint(frames[-1], step)

    # One palette for all frames spares a search for each, and keeps the colours still.
    some = [frames[0], frames[len(frames) // 2], frames[-1]]
    some += [frames[int(film.pressed.argmax())]] if film.pressed is not None else []
    palette = Image.fromarray(np.vstack(list(map(np.asarray, some)))).quantize(
        255, Image.Quantize.FASTOCTREE
    )
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    options = {"duration": _MILLISECONDS, "loop": 0, "optimize": False}
    first.save(file := io.BytesIO(), "GIF", save_all=True, append_images=rest, **options)
    return file.getvalue()


def _world(figure: Figure, film: Film, chart: Chart | None) -> Painter:
    panel = figure.add_axes((0.13, 0.42, 0.46, 0.52))
    if film.place is None or chart is None:
        pictures = np.asarray(film.picture)
        if chart is not None and pictures.ndim == 4 and (chart.tiles == OUTSIDE).any():
            pictures = _within(pictures, chart)
        panel.set_title("the world" if pictures.ndim == 4 else "the observation", y=1)
        return _showing(panel, pictures)
    draw_chart(panel, chart)
    panel.set_title("the world", y=1)
    panel.apply_aspect()
    path = _in_pixels(panel, np.asarray(film.place)[:, ::-1])
    radius = min(max(0.35 * (_box(panel)[2] - _box(panel)[0]) / chart.tiles.shape[1], 3), 8)

    def paint(frame: Image.Image, step: int) -> None:
        pen, is_pressed = ImageDraw.Draw(frame), film.pressed is not None and film.pressed[step]
        pen.line(path[: step + 1], _TRAIL, 2)
        x, y = path[step]
        pen.ellipse(
            (x - radius, y - radius, x + radius, y + radius), _PRESS if is_pressed else _AGENT
        )

    return paint


def _within(pictures: np.ndarray, chart: Chart) -> np.ndarray:
    scale = pictures.shape[1] // len(chart.tiles)
    rows, columns = extent_of(np.kron(chart.tiles != OUTSIDE, np.ones((scale, scale))))
    return pictures[:, rows, columns]


def _screen(figure: Figure, film: Film) -> Painter:
    panel, button = (
        figure.add_axes(box) for box in ((0.66, 0.6, 0.3, 0.34), (0.66, 0.44, 0.3, 0.1))
    )
    panel.set_title("the screen", y=1)
    button.set(xticks=[], yticks=[])
    button.spines[:].set_visible(True)
    button.text(0.5, 0.5, "press", ha="center", va="center", weight="bold", color="white")
    button.set_facecolor("0.85")
    show, box = _showing(panel, np.asarray(film.screen)), _box(button)

    def paint(frame: Image.Image, step: int) -> None:
        show(frame, step)
        if film.pressed is not None and film.pressed[step]:
            frame.paste(_PRESS, box, frame.crop(box).convert("L").point(lambda x: 255 * (x < 240)))

    return paint


def _traces(figure: Figure, film: Film) -> Painter:
    traces = {"reward": film.reward} | ({} if film.bonus is None else {"bonus": film.bonus})
    steps, height = np.arange(1, len(film.ended) + 1), 0.27 / len(traces)
    for number, (name, values) in enumerate(traces.items()):
        panel = figure.add_axes((0.19, 0.37 - (number + 1) * height + 0.02, 0.77, height - 0.04))
        panel.plot(
            steps, values, color=COLOURS[2 * (name == "reward")], drawstyle="steps-mid", lw=1
        )
        low, high = min(float(values.min()), 0), max(float(values.max()), 0)
        high += low == high
        panel.set_yticks(
            [low, high], [f"{float(f'{end:.2g}'):g}" for end in (low, high)], fontsize="small"
        )
        panel.set(
            xlim=(0, len(steps) + 1), ylim=(low - (high - low) / 10, high + (high - low) / 10)
        )
        panel.text(-0.24, 0.5, name, transform=panel.transAxes, va="center")
        panel.locator_params("x", integer=True, nbins=6)
        panel.tick_params(labelbottom=number == len(traces) - 1)
        if film.pressed is not None:
            shade = np.asarray(film.pressed)[None, :, None] * np.array([[[0, 0, 0, 0.25]]])
            shade[..., :3] = matplotlib.colors.to_rgb(_PRESS)
            span = 0.5, len(steps) + 0.5, *panel.get_ylim()
            panel.imshow(shade, extent=span, aspect="auto", interpolation="nearest")
    panel.set_xlabel("step" if film.pressed is None else "step; presses are shaded", labelpad=1)
    across = [x for x, _ in _in_pixels(panel, np.column_stack([steps, steps]))]
    top, bottom = _box(figure.axes[-len(traces)])[1], _box(panel)[3]
    return lambda frame, step: ImageDraw.Draw(frame).line(
        (across[step], top, across[step], bottom), _AGENT
    )


def _showing(panel: Axes, pictures: np.ndarray) -> Painter:
    """Of `[time, height, width, channels]`, or of vectors, which are laid out in rows."""
    levels = np.nan_to_num(pictures.astype(np.float32))
    if levels.min() < 0 or levels.max() > 1:
        levels = (levels - levels.min()) / (np.ptp(levels) or 1)
    if levels.ndim != 4:
        levels = levels.reshape(len(levels), -1)
        side = math.isqrt(levels.shape[1] - 1) + 1
        levels = np.pad(levels, ((0, 0), (0, -levels.shape[1] % side)), constant_values=0.85)
        levels = levels.reshape(len(levels), -1, side, 1)
    levels = colour_or_grey(levels)
    panel.set(xticks=[], yticks=[], box_aspect=levels.shape[1] / levels.shape[2])
    panel.spines[:].set_visible(True)
    panel.apply_aspect()
    (left, top, right, bottom), shown = _box(panel), (255 * levels).astype(np.uint8)

    def paint(frame: Image.Image, step: int) -> None:
        size = max(right - left - 1, 1), max(bottom - top - 1, 1)
        picture = Image.fromarray(shown[step]).resize(size, Image.Resampling.NEAREST)
        frame.paste(picture, (left + 1, top + 1))

    return paint


def _in_pixels(panel: Axes, points: np.ndarray) -> list[tuple[float, float]]:
    return [(x, _SIZE[1] * _DPI - y) for x, y in panel.transData.transform(points)]


def _box(panel: Axes) -> Box:
    left, bottom, right, top = (round(end) for end in panel.bbox.extents)
    return left, round(_SIZE[1] * _DPI) - top, right, round(_SIZE[1] * _DPI) - bottom
