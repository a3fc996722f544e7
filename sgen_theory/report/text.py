"""An analysis for the terminal and for Jupyter."""

import textwrap

from ..analysis.result import Analysis
from ..core.display import html_text
from .sections import Block, sections

_WIDTH = 88


def as_text(analysis: Analysis) -> str:
    """Return the verdict, then each section, as plain text."""

    def block(content: Block) -> str:
        body = textwrap.fill(content, _WIDTH - 2) if isinstance(content, str) else repr(content)
        return textwrap.indent(body, "  ")

    parts = [textwrap.fill(analysis.verdict, _WIDTH)]
    for title, blocks in sections(analysis):
        gap = "\n" if all(isinstance(content, str) for content in blocks) else "\n\n"
        parts.append(f"{title}\n{gap.join(map(block, blocks))}")
    return "\n\n".join(parts)


def as_html(analysis: Analysis) -> str:
    """Return the same as a fragment of HTML."""
    parts = [f"<p><strong>{html_text(analysis.verdict)}</strong></p>"]
    for title, blocks in sections(analysis):
        parts.append(f"<h4>{title}</h4>")
        parts += [
            f"<p>{html_text(b)}</p>" if isinstance(b, str) else b._repr_html_() for b in blocks
        ]
    return "".join(parts)
