"""Sliders that drive a model, with its figures and predicted beside measured values."""

from functools import lru_cache
from typing import Any

from ..analysis.snapshot import snapshot
from ..core.display import html_table, html_text
from ..core.errors import SgenError
from ..core.optional import optional_library
from ..model.network import Model, runnable_model
from ..model.noise import Gaussian
from ..plot.dashboard import Dashboard
from ..theory.onset import Onset
from .sliders import adjusted, idle_gain, noise_name, slider_values, sliders_for, timely_onset


def explore(model: Model) -> Any:
    """Return a JupyterLab widget with sliders for every parameter and for Gaussian noise.

    It draws a run, its spectrum and the multipliers of the nearest fixed point, and sets
    predicted beside measured values. If the first unit has Fourier weights, N and its first
    component's K and phase get sliders too. Moving N scales the gain by 1/N, which keeps the
    distance from the onset; the gain's slider stays, and gives the gain at the model's own N. The
    widget's ``sliders`` are a dict by name, and its ``model`` is the model at their present values.

    Args:
        model: A network, a delay map, a fit or a black box, with a number for every parameter.

    Examples:
        >>> import sgen_theory as sg
        >>> panel = explore(sg.delay_map("r*x1*(1 - x2)", r=1.5, history=[0.3, 0.3]))
        >>> panel.sliders["r"].value = 2.1
        >>> panel.model.parameters
        {'r': 21/10}
    """
    widgets = optional_library("ipywidgets", "lab")
    noise = noise_name(runnable_model(model))
    own_onset = timely_onset(model)
    sliders = sliders_for(widgets, model, own_onset)
    picture, table = widgets.Image(format="png"), widgets.HTML()
    picture.layout.max_width, picture.layout.align_self = "100%", "flex-start"
    dashboard = Dashboard(model.lags, model.transform.label if model.transform else None)
    controls = widgets.Box(list(sliders.values()), layout={"flex_flow": "row wrap"})
    panel = widgets.VBox([controls, picture, table])
    panel.sliders, panel.model = sliders, model

    def shape(values: dict[str, float]) -> tuple[tuple[str, float], ...]:
        """Return the values that the onset in the gain depends on."""
        return tuple(item for item in values.items() if item[0] not in ("gain", noise))

    own_shape = shape(slider_values(sliders))

    @lru_cache(maxsize=64)
    def onset_at(values: tuple[tuple[str, float], ...]) -> Onset | None:
        return own_onset if values == own_shape else timely_onset(adjusted(model, dict(values)))

    def redraw(_: Any = None) -> None:
        values = slider_values(sliders)
        added = Gaussian(values[noise]) if values[noise] else None
        try:
            panel.model = adjusted(model, values)
            look = snapshot(panel.model, added, lambda _: onset_at(shape(values)))
        except SgenError as error:
            picture.value, table.value = dashboard.png(None), html_text(str(error))
            return
        rows = [["" if cell is None else cell for cell in row] for row in look.comparison]
        if panel.model.lags != model.lags:
            rows.insert(0, [f"gain at N = {panel.model.lags}", panel.model.gain_value, ""])
        shown = "".join(f"<p>{html_text(note)}</p>" for note in (*look.notes, *_notes(model)))
        shown += html_table(rows, ("", "predicted", "measured")) if rows else ""
        picture.value = dashboard.png(look)
        table.value = f'<div class="jp-RenderedHTMLCommon">{shown}</div>'

    for slider in sliders.values():
        slider.observe(redraw, "value")
    redraw()
    return panel


def _notes(model: Model) -> list[str]:
    """Return what there is to say about the sliders themselves."""
    idle = "The model is linear and has no units for a gain to act on, so that slider is off."
    notes = [idle] if idle_gain(model) else []
    if model.noise is not None:
        scale = f" on the {model.transform.label} scale" if model.transform else ""
        notes.append(
            f"The model's own noise has a standard deviation of {model.noise.std:.3g}{scale}. "
            "Only the slider's noise is added here."
        )
    return notes
