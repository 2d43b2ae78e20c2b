"""A document as one HTML page that needs no other file, no script and no network."""

import base64

import jinja2

from maxcosine.report.document import Document, printable


def render(document: Document) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("maxcosine.report.formats", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters["base64"] = lambda text: base64.b64encode(text.encode()).decode()
    return environment.get_template("report.html").render(document=document)
