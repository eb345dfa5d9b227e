"""Load the explorers' script and styles on the pages that hold an explorer."""

from pathlib import Path

from sphinx.application import Sphinx

from varsplit.explorers.kit.web import write_assets


def link_assets(app: Sphinx, page: str, template: str, context: dict, doctree: object) -> None:
    if 'class="vs-explorer"' in context.get("body", ""):
        app.add_css_file("explorers/explorers.css")
        app.add_js_file("explorers/explorers.js", loading_method="defer")


def copy_assets(app: Sphinx) -> None:
    # Before the pages are written, so that their links carry the files' checksums.
    if app.builder.format == "html":
        write_assets(Path(app.outdir) / "_static" / "explorers")


def setup(app: Sphinx) -> dict:
    app.connect("builder-inited", copy_assets)
    app.connect("html-page-context", link_assets)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
