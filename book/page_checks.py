"""Opens a built page in a browser and lists what is wrong with it. The tests and `preview.py` share this."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.resources import files
from pathlib import Path
from urllib.parse import unquote, urldefrag, urlsplit
from urllib.request import url2pathname

from playwright.sync_api import Browser, Page
from playwright.sync_api import TimeoutError as PlaywrightTimeout

WIDE, NARROW = {"width": 1280, "height": 900}, {"width": 320, "height": 640}
ASLEEP = ".vs-explorer:not(.vs-live)"
WCAG_AA, CONTRAST = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"], "color-contrast"
# What shows when markup was not understood: TeX, a field, a role, a directive or a label.
RAW_MARKUP = re.compile(r"\\[A-Za-z]{2,}|\\[(\[]|\$\$|\$[^\s\d$][^$\n]*\$|@\{|\{[a-z:-]+\}|:::|^\([\w-]+\)=", re.M)
TROUBLE_IN_OUTPUT = re.compile(r"\w+Warning\b|Traceback \(most recent|<[\w.]+ (?:object )?at 0x|<Axes|<Figure")

PROSE = """() => {
    const article = document.querySelector('.bd-article-container').cloneNode(true);
    article.querySelectorAll('pre, code, script, style, svg, mjx-container, .sig').forEach(e => e.remove());
    return article.textContent;
}"""
BAD_MATHS = """() => [...document.querySelectorAll('mjx-assistive-mml :is(merror, mtext[mathcolor=red])')]
    .map(e => e.textContent)"""
BAD_IMAGES = """() => [...document.querySelectorAll('.bd-article-container img')]
    .filter(e => !e.alt.trim() || /\\.(svg|png)$/.test(e.alt) || (e.complete && !e.naturalWidth))
    .map(e => e.src.slice(-60))"""
# The theme clips the article, so look for anything past the edge that is not inside something that scrolls.
PAST_THE_EDGE = """() => [...document.querySelectorAll('.bd-article-container *')].filter(e => {
    if (!e.checkVisibility() || e.closest('mjx-assistive-mml, svg *, .headerlink')) return false;
    if (e.getBoundingClientRect().right <= innerWidth + 1) return false;
    for (let up = e.parentElement; !up.matches('.bd-article-container'); up = up.parentElement)
        if (getComputedStyle(up).overflowX !== 'visible') return false;
    return true;
}).slice(0, 3).map(e => `<${e.localName} class="${e.getAttribute('class')}"> ${e.textContent.slice(0, 50)}`)"""
TWICE_USED_IDS = """() => [...document.querySelectorAll('[id]')].map(e => e.id)
    .sort().filter((id, at, ids) => id === ids[at - 1])"""
AXE = """async options => {
    axe.configure({rules: [{id: 'color-contrast', selector: '[data-look]'}]});
    const found = await axe.run({exclude: ['mjx-math']}, {...options, resultTypes: ['violations'], preload: false});
    return found.violations.map(({id, nodes}) =>
        `${id} (${nodes.length}): ${nodes[0].html.slice(0, 160)} ${nodes[0].failureSummary.slice(0, 300)}`);
}"""
# Contrast is axe's slowest rule by far. Texts of one colour and size on the same backgrounds have the same contrast,
# so it is given two texts of each look.
EACH_LOOK = """() => {
    const behind = new Map([[null, '']]), seen = {};
    [...document.querySelectorAll('*')].filter(e => {
        const style = getComputedStyle(e), layer = [style.backgroundColor, style.backgroundImage, style.opacity].join();
        behind.set(e, behind.get(e.parentElement) + (layer === 'rgba(0, 0, 0, 0),none,1' ? '' : layer));
        const text = e.value ?? [...e.childNodes].filter(node => node.nodeType === 3).map(node => node.data).join('');
        if (e.closest('mjx-container') || !e.checkVisibility({visibilityProperty: true})) return false;
        if (!/[\\p{L}\\d]/u.test(text) && !e.matches('input, textarea, select')) return false;
        const look = [e.localName, e.className, style.color, style.fontSize, style.fontWeight, behind.get(e)].join();
        return (seen[look] = (seen[look] ?? 0) + 1) <= 2;
    }).forEach(e => e.dataset.look = '');
}"""
# The glyphs of the maths are most of a page's elements. No check looks at them, so each formula keeps only its size.
HOLLOW_MATHS = """() => [...document.querySelectorAll('mjx-math')].map(e => {
    const {width, height} = e.getBoundingClientRect(), em = parseFloat(getComputedStyle(e).fontSize);
    return [e, `display: inline-block; box-sizing: border-box; width: ${width / em}em; height: ${height / em}em`];
}).forEach(([e, size]) => {
    if (e.hasAttribute('width')) return;  // a numbered equation, which stretches with the page
    e.replaceChildren();
    e.style.cssText += size;
})"""


def settle(page: Page) -> None:
    """Wait for the explorers, the maths, the fonts and the next drawing of the page."""
    with suppress(PlaywrightTimeout):  # an explorer that never starts is reported as a problem
        page.wait_for_function("asleep => !document.querySelector(asleep)", arg=ASLEEP, timeout=20_000)
    page.evaluate("() => Promise.all([window.MathJax?.startup?.promise, document.fonts.ready]).then(() => {})")
    page.evaluate("async () => { for (let i = 0; i < 4; i++) await new Promise(requestAnimationFrame) }")


def set_theme(page: Page, theme: str) -> None:
    """Switch as a reader's system does."""
    page.emulate_media(color_scheme=theme)
    page.wait_for_selector(f"html[data-theme={theme}]", state="attached")
    settle(page)
    page.evaluate("document.getAnimations().forEach(animation => animation.cancel())")


def page_problems(browser: Browser, file: Path, site: Path) -> list[str]:
    """Every problem of one page, opened from its file, in both themes and at both widths."""
    problems: list[str] = []
    inside = (site.resolve().as_uri(), "data:", "blob:")
    with browser.new_page(viewport=WIDE, offline=True) as page:
        page.on("pageerror", lambda error: problems.append(f"script error: {error}"))
        page.on("console", lambda line: line.type == "error" and problems.append(f"console error: {line.text}"))
        page.on("request", lambda sent: sent.url.startswith(inside) or problems.append(f"outside request: {sent.url}"))
        page.goto(file.resolve().as_uri())
        page.evaluate("document.querySelectorAll('.bd-article-container details').forEach(fold => fold.open = true)")
        settle(page)
        problems += _content_problems(page)
        problems += _broken_links(page, site)
        problems += _accessibility_problems(page)
        if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
            problems.append("overflow at 320 px: the page scrolls sideways")
        problems += [f"overflow at 320 px: {found}" for found in page.evaluate(PAST_THE_EDGE)]
    return list(dict.fromkeys(problems))


def _content_problems(page: Page) -> Iterator[str]:
    prose = page.evaluate(PROSE)
    for found in RAW_MARKUP.finditer(prose):
        yield f"raw markup: {prose[max(found.start() - 30, 0) : found.end() + 30]!r}"
    yield from (f"an id is used twice: {found}" for found in page.evaluate(TWICE_USED_IDS))
    yield from (f"bad TeX: {found}" for found in page.evaluate(BAD_MATHS))
    yield from (f"image missing, or without alt text: {found}" for found in page.evaluate(BAD_IMAGES))
    for text in page.locator(".cell:not(.tag_explorer) .cell_output").all_text_contents():
        if found := TROUBLE_IN_OUTPUT.search(text):
            yield f"warning, traceback or stray value in an output: {text[found.start() :][:120]!r}"
    if page.locator(ASLEEP).count():
        yield "an explorer did not start"
    if page.locator(".output.stderr, .cell:not(.tag_raises-exception) .output.traceback, .system-message").count():
        yield "warning or traceback on the page"


def _accessibility_problems(page: Page) -> Iterator[str]:
    """Width does not change a contrast, nor a theme anything else. It leaves the page narrow."""
    page.evaluate(files("axe_playwright_python").joinpath("axe.min.js").read_text(encoding="utf-8"))
    page.evaluate(HOLLOW_MATHS)
    for theme, viewport, options in (
        ("light", WIDE, {"runOnly": WCAG_AA}),
        ("dark", WIDE, {"runOnly": [CONTRAST]}),
        ("dark", NARROW, {"runOnly": WCAG_AA, "rules": {CONTRAST: {"enabled": False}}}),
    ):
        page.set_viewport_size(viewport)
        set_theme(page, theme)
        if viewport is WIDE:
            page.evaluate(EACH_LOOK)
        yield from (f"axe, {theme}: {found}" for found in page.evaluate(AXE, options))


@cache
def _anchors(file: Path, modified: int) -> set[str]:
    return set(re.findall(r'\bid="([^"]+)"', file.read_text(encoding="utf-8")))


def _broken_links(page: Page, site: Path) -> Iterator[str]:
    for link in sorted(set(page.evaluate("[...document.querySelectorAll('a[href]')].map(a => String(a.href))"))):
        if not link.startswith("file:"):
            continue
        file, anchor = Path(url2pathname(urlsplit(link).path)), unquote(urldefrag(link).fragment)
        found = file.is_file() and file.is_relative_to(site.resolve())
        if not found or (anchor and anchor not in _anchors(file, file.stat().st_mtime_ns)):
            yield f"broken link: {link}"
