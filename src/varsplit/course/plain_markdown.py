"""A chapter's MyST text as the plain Markdown that JupyterLab shows."""

import posixpath
import re
import textwrap
from urllib.parse import quote, unquote

from markdown_it.token import Token

from varsplit.course.boxes import BOXES, SLIDE_MARKS
from varsplit.course.edition import chapter_number
from varsplit.course.markup import Directive, Span, blocks, spans
from varsplit.course.references import References, linked_page
from varsplit.errors import VarsplitError, suggest
from varsplit.phrases import sentence_html
from varsplit.practice.feedback import BOX

EXERCISES = (
    "The exercises have [a notebook of their own](../exercises/{page}.ipynb), which checks your answers. "
    "The command `varsplit lab` puts it in place."
)


class PlainMarkdown:
    """Converts the text of one page, and remembers what it cites."""

    def __init__(self, page: str, references: References) -> None:
        self.page = page
        self.references = references
        self.is_own = references.edition.is_own(page)  # a lecturer may use all of MyST, and gets the nearest thing
        self.cited: set[str] = set()

    def convert(self, text: str) -> str:
        """The text, with no directive, role or label left in it. All else stays as it was typed."""
        lines = text.splitlines()
        converted: list[str] = []
        done = 0
        for token in blocks(text):
            if token.map is None or token.map[0] < done:  # the cells of a table's row share its line
                continue
            start, end = token.map
            plain = self._block(token, "\n".join(lines[start:end]))
            if plain is None:
                continue
            converted += lines[done:start] + (plain.split("\n") if plain else [])
            done = end
            if not plain and converted[-1:] == lines[end : end + 1] == [""]:  # leave one blank line, not two
                done += 1
        return "\n".join(converted + lines[done:]).strip()

    def _block(self, token: Token, source: str) -> str | None:
        """What takes the place of a block's lines, or None to keep them."""
        indent = source[: len(source) - len(source.lstrip())]
        if directive := Directive.of(token):
            return textwrap.indent(self._directive(directive), indent)
        match token.type:
            case "inline":
                return self._inline(source)
            case "math_block_label":
                number = self.references.target(token.info).text
                return f"{source.rpartition('$$')[0].rstrip()} \\tag{{{number}}}\n{indent}$$"
            case "myst_target" | "attrs_block" | "myst_line_comment":
                return ""
        return None

    def _directive(self, directive: Directive) -> str:
        name = directive.name
        if name in SLIDE_MARKS:
            return ""
        if name == "exercises":
            return EXERCISES.format(page=posixpath.basename(self.page))
        if name not in BOXES and not self.is_own:
            raise VarsplitError(f"A notebook cannot show the directive `{name}`. {suggest(name, BOXES)}")
        if name in ("figure", "image"):
            return f"![{directive.options.get('alt', '')}]({directive.title})\n\n{self.convert(directive.body)}"
        if name in ("code", "code-block"):
            return f"```{directive.title}\n{directive.body.strip()}\n```"
        if name == "math":
            return f"$$\n{directive.body.strip()}\n$$"
        box = BOXES.get(name, BOXES["note"])
        title, body = self._inline(box.title(directive.title)), self.convert(directive.body)
        if "time" in directive.options:
            body += f"\n\nTime: {directive.options['time']}"
        # The blank lines make JupyterLab read what is inside the tags as Markdown.
        if box.tint:
            return BOX.format(tone=name, tint=box.tint, markdown=f"**{title}**\n\n{body}") + "\n"
        return f"<details>\n<summary><b>{sentence_html(title)}</b></summary>\n\n{body}\n\n</details>\n"

    def _inline(self, text: str) -> str:
        for span in reversed(spans(text)):
            text = text[: span.start] + (self._role(span) if span.role else self._link(span, text)) + text[span.end :]
        return text

    def _link(self, link: Span, text: str) -> str:
        words, address = self._inline(link.content), unquote(link.address)
        if target := self.references.targets.get(address.removeprefix("#")):
            words, page = words or target.text, target.page
        elif linked := linked_page(self.page, address):
            page = linked
            words = words or (page if chapter_number(page) is None else f"chapter {chapter_number(page)}")
        else:
            return words if address.startswith("#") else text[link.start : link.end]
        notebooks = self.references.edition.notebooks
        if page == self.page or page not in notebooks:  # only the website has an appendix
            return words
        here = posixpath.dirname(notebooks[self.page]) or "."
        return f"[{words}]({quote(posixpath.relpath(notebooks[page], here))})"

    def _role(self, role: Span) -> str:
        content = role.content
        match role.role:
            case "term":
                return re.sub(r"\s*<[^<>]+>$", "", content)
            case "api":
                return f"`{content}`"
            case "numref":
                return f"Figure {self.references.target(content).text}"
            case "eq":
                return f"({self.references.target(content).text})"
            case "cite:t" | "cite:p":
                keys = [key.strip() for key in content.split(",")]
                self.cited.update(keys)
                sources = [self.references.authors_and_year(key) for key in keys]
                if role.role == "cite:t":
                    return ", ".join(f"{authors} ({year})" for authors, year in sources)
                return f"({'; '.join(f'{authors}, {year}' for authors, year in sources)})"
        if self.is_own:
            return f"${content}$" if role.role == "math" else re.sub(r"\s*<[^<>]+>$", "", content)
        raise VarsplitError(
            f"A notebook cannot show the role `{role.role}`. Use term, api, numref, eq, cite:t or cite:p."
        )
