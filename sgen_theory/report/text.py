"""An analysis for the terminal and for Jupyter."""

import textwrap

from ..analysis.result import Analysis
from ..core.display import html_text
from .sections import Block, sections
from .summary import summary, title

_WIDTH = 88


def as_text(analysis: Analysis) -> str:
    """Return the verdict, the summary and then each section, as plain text."""

    def filled(words: str, first: str = "  ") -> str:
        return textwrap.fill(
            words,
            _WIDTH,
            break_on_hyphens=False,
            initial_indent=first,
            subsequent_indent=" " * len(first),
        )

    def block(content: Block) -> str:
        return filled(content) if isinstance(content, str) else textwrap.indent(repr(content), "  ")

    parts = [title(analysis)] if analysis.title else []
    parts.append(filled(analysis.verdict, ""))
    for _, heading, sentences in summary(analysis):
        mark = "  - " if len(sentences) > 1 else "  "
        parts.append("\n".join([heading, *(filled(words, mark) for words in sentences)]))
    for heading, blocks in sections(analysis):
        gap = "\n" if all(isinstance(content, str) for content in blocks) else "\n\n"
        parts.append(f"{heading}\n{gap.join(map(block, blocks))}")
    return "\n\n".join(parts)


def as_html(analysis: Analysis) -> str:
    """Return the same as a fragment of HTML. It sets no colour, so it suits any theme."""
    parts = [f"<p><strong>{html_text(analysis.verdict)}</strong></p>"]
    for _, heading, sentences in summary(analysis):
        items = "".join(f"<li>{html_text(words)}</li>" for words in sentences)
        parts.append(f"<h4>{heading}</h4><ul>{items}</ul>")
    for heading, blocks in sections(analysis):
        parts.append(f"<h4>{heading}</h4>")
        parts += [
            f"<p>{html_text(b)}</p>" if isinstance(b, str) else b._repr_html_() for b in blocks
        ]
    return "".join(parts)
