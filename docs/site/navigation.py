"""Make the sidebar from the links of docs/index.md, which thus stays plain Markdown."""

import re


def add_sidebar(app, docname, source):
    if docname != app.config.root_doc:
        return
    for section in source[0].split("\n## ")[1:]:
        caption = section.splitlines()[0]
        pages = re.findall(r"\]\(([^)#]+)\.(?:md|ipynb)\)", section)
        entries = "\n".join(pages).replace("notebooks/00_index", "notebooks/*")
        source[0] += f"\n```{{toctree}}\n:hidden:\n:glob:\n:caption: {caption}\n\n{entries}\n```\n"


def setup(app):
    app.connect("source-read", add_sidebar)
