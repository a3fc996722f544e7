"""Typeset LaTeX as MathML while the site is built, so that reading it needs no script."""

import html
import re

from docutils import nodes
from latex2mathml.converter import convert
from sphinx.util import logging

# Results put formulas into their HTML between dollars, and a plain dollar into a span of its own.
DOLLARS = re.compile(r"(?<!<span>)(\$\$?)([^$<>]+)\1")
LEFT_OVER_COMMAND = re.compile(r">(\\[A-Za-z]+)")
# TeX leaves a gap beside a function's name, and none beside a bar or a slash. Browsers do not.
FUNCTION_NAME = re.compile(r"<mi>(?=[a-z]{2,}<)")
BAR_OR_SLASH = re.compile(r'<mo(?=( stretchy="false")?>&#x000(7C|2F);)')
# A browser shrinks the dot of a time derivative until it is hard to see.
DOT = "<mo>&#x002D9;"


def typeset(latex, display, node):
    # latex2mathml knows these environments by their starred names.
    latex = re.sub(r"\\(begin|end)\{(aligned|align|split|gathered)\}", r"\\\1{align*}", latex)
    latex = re.sub(r"\\(begin|end)\{equation\*?\}", "", latex)
    # It cannot enlarge a named bracket such as \langle.
    latex = re.sub(r"\\[bB]igg?[lr]?(?=\\)", "", latex)
    markup = convert(latex, display=display)
    if unknown := LEFT_OVER_COMMAND.findall(markup):
        logging.getLogger(__name__).warning("cannot typeset %s", unknown[0], location=node)
    markup = FUNCTION_NAME.sub('<mi class="function">', markup)
    markup = BAR_OR_SLASH.sub('<mo lspace="0" rspace="0"', markup)
    markup = markup.replace(DOT, DOT.replace("<mo", '<mo class="dot"'))
    tag = "div" if display == "block" else "span"
    return f'<{tag} class="formula">{markup}</{tag}>'


def visitor(display):
    def visit(translator, node):
        translator.body.append(typeset(node.astext(), display, node))
        raise nodes.SkipNode

    return visit, None


def typeset_outputs(app, doctree, docname):
    """Do for a cell's HTML output what MathJax does in JupyterLab."""
    for node in doctree.findall(nodes.raw):
        if "text_html" not in node["classes"]:
            continue

        def formula(found, node=node):
            return typeset(html.unescape(found[2]), "block" if found[1] == "$$" else "inline", node)

        node[:] = [nodes.Text(DOLLARS.sub(formula, node.astext()))]


def setup(app):
    app.add_html_math_renderer("mathml", visitor("inline"), visitor("block"))
    app.connect("doctree-resolved", typeset_outputs)
