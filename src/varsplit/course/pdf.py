"""The printable book: the site's pages joined into one, and printed by Chromium."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote, urldefrag, urljoin

from bs4 import BeautifulSoup, Tag
from jinja2 import Environment
from pikepdf import ObjectStreamMode, Page, Pdf

from varsplit.chromium import print_page
from varsplit.course.edition import Edition


def print_book(site: Path, pdf: Path, browser: Path, edition: Edition) -> None:
    """Print the built site to one PDF, with a cover, contents, bookmarks and page numbers."""
    # Beside the site, not in the system's temporary folder, which a sandboxed browser may not be allowed to read.
    with TemporaryDirectory(dir=site.parent, ignore_cleanup_errors=True) as scratch:
        page, printed, front = (Path(scratch, name).resolve() for name in ("book.html", "book.pdf", "front.pdf"))
        render = _one_page(site, edition)
        page.write_text(render(page_numbers={}), encoding="utf-8")
        print_page(page, printed, browser)
        # Only now is it known where each chapter starts. The cover and the contents are printed again with that.
        with Pdf.open(printed) as book:
            page.write_text(render(page_numbers=_page_numbers(book), articles=[]), encoding="utf-8")
            print_page(page, front, browser)
            with Pdf.open(front) as numbered:
                for old, new in zip(book.pages, numbered.pages, strict=False):
                    for key in ("/Contents", "/Resources"):  # what is drawn; the page keeps its links
                        old.obj[key] = book.copy_foreign(numbered.make_indirect(new.obj[key]))
                book.save(pdf, object_stream_mode=ObjectStreamMode.generate)


def _page_numbers(book: Pdf) -> dict[str, int]:
    return {name.lstrip("/"): Page(place[0]).index + 1 for name, place in book.Root.Dests.items()}


def _one_page(site: Path, edition: Edition) -> Callable[..., str]:
    """A function of the page numbers that gives the whole book as one HTML page."""
    base = site.resolve().as_uri() + "/"
    front_page = f"{edition.front_page}.html"
    pages, parts = [f"{page}.html" for page in edition.pages], []
    for entries in _read(site / front_page).select("nav.bd-links ul.bd-sidenav"):
        caption, links = entries.find_previous_sibling(), entries.select(":scope > li > a.internal")
        listed = [(_anchor(unquote(urljoin(front_page, str(link["href"])))), link.get_text()) for link in links]
        parts.append((caption.get_text() if caption and caption.name == "p" else "", listed))
    documents = {name: _read(site / name) for name in pages}
    styles = [
        urljoin(base + name, str(link["href"]))
        for name, document in documents.items()
        for link in document.select("link[rel=stylesheet]")
    ]
    articles = [_for_print(documents[name].select("article.bd-article")[0], name, pages, base) for name in pages]
    template = Environment(autoescape=True).from_string(Path(__file__).with_name("pdf.html").read_text("utf-8"))
    return partial(
        template.render, edition=edition, base=base, styles=dict.fromkeys(styles), parts=parts, articles=articles
    )


def _read(page: Path) -> BeautifulSoup:
    return BeautifulSoup(page.read_text(encoding="utf-8"), "html.parser")


def _anchor(page: str, fragment: str = "") -> str:
    return f"{re.sub(r'[^A-Za-z0-9-]+', '-', page.removesuffix('.html'))}--{fragment}"


def _for_print(article: Tag, page: str, pages: list[str], base: str) -> str:
    """One page's article, with no scripts (so each explorer shows its still) and with links inside the book."""
    for unwanted in article.select("script, .headerlink, .toctree-wrapper"):
        unwanted.decompose()
    for fallback in article.select("noscript"):
        fallback.unwrap()
    for fold in article.select("details:not(.print-closed):not(.hide)"):
        fold["open"] = ""
    for element in article.select("[id]"):
        element["id"] = _anchor(page, str(element["id"]))
    article["id"] = _anchor(page)
    for image in article.select("img[src]"):
        image["src"] = urljoin(base + page, str(image["src"]))
        image["loading"] = "eager"
    for link in article.select("a[href]"):
        address, fragment = urldefrag(urljoin(page, str(link["href"])))
        if (target := unquote(address.partition("?")[0])) in pages:
            link["href"] = f"#{_anchor(target, fragment)}"
        elif ":" not in address:  # a download, which paper cannot offer
            del link["href"]
    # The stills refer to their own clipping paths and gradients by id.
    return re.sub(r"""(url\(['"]?#)""", rf"\g<1>{_anchor(page)}", str(article))
