"""The markup, styles and scripts that both hosts share."""

from contextlib import suppress
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from typing import Any

import jinja2
import vl_convert
from platformdirs import user_cache_path

from ...files import write_whole


def read(name: str) -> str:
    """The text of a file in static/."""
    return files(__package__).joinpath("static", name).read_text(encoding="utf-8")


@cache
def vega() -> str:
    """A script that defines `varsplitEmbed`, which draws Vega-Lite charts and needs no network."""
    # Bundling it would be most of the wait for each kernel's first explorer, so it is kept between runs.
    kept = user_cache_path("varsplit", appauthor=False) / f"vega-{version('vl-convert-python')}.js"
    with suppress(OSError):
        return kept.read_text(encoding="utf-8")
    bundle = "(() => {" + vl_convert.javascript_bundle("globalThis.varsplitEmbed = vegaEmbed;") + "})();"
    with suppress(OSError):
        write_whole(kept, bundle.encode())
    return bundle


def script(host: str) -> str:
    """What the hosts share, followed by the host's own script."""
    return "".join(read(f"{name}.js") for name in ("typed", "view", "controls", host))


@cache
def markup() -> Any:
    """The macros of static/explorer.html."""
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(read("explorer.html")).module
