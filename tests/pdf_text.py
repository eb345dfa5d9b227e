"""What a reader sees in a PDF."""

from pypdfium2 import PdfDocument


def page_texts(file):
    """The words of each page, with one space between them."""
    with PdfDocument(file) as pdf:
        return [" ".join(page.get_textpage().get_text_range().split()) for page in pdf]
