"""An analysis as one HTML page that needs no network and runs no script."""

import base64
import re

import jinja2
from latex2mathml.converter import convert
from markupsafe import Markup

from .. import __version__
from ..analysis.result import Analysis
from ..core.display import text
from ..core.files import FilePath, writable_file, write_atomically
from ..plot.analysis import report_figures
from .formulas import formulas
from .sections import sections
from .summary import summary, title

_PAGES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
)


def write_page(analysis: Analysis, path: FilePath) -> None:
    """Write the page, atomically."""
    writable_file(path)  # before the figures, which take seconds
    headline, *rest = re.split(r"(?<=\.) (?=[A-Z])", analysis.verdict, maxsplit=1)
    figures = [
        (caption, [base64.b64encode(png).decode() for png in panels])
        for caption, panels in report_figures(analysis)
    ]
    page = _PAGES.get_template("page.html").render(
        title=title(analysis),
        headline=headline,
        verdict="".join(rest),
        summary=summary(analysis),
        figures=figures,
        sections=sections(analysis),
        formulas=formulas(analysis),
        # No text of the user's reaches a formula, so MathML needs no escaping.
        typeset=lambda latex: Markup(convert(latex, display="block")),
        text=text,
        version=__version__,
    )
    write_atomically(path, page.encode(errors="replace"))
