"""Write the reference's pages from the public names, and link each ``sg.name`` to its entry."""

import ast
import dataclasses
import doctest
import inspect
import re
import shutil
import typing
from pathlib import Path

from docutils import nodes
from sphinx.addnodes import pending_xref

import sgen_theory as sg
from sgen_theory.model.graph import Graph
from sgen_theory.model.noise import Noise

OVERVIEW, FOLDER = "docs/reference/api", "docs/reference/generated"
# A name in ``sg`` goes on the page of the package that defines it.
TITLES = {
    "model": "Models and noise",
    "io": "Files and importers",
    "theory": "Theory",
    "simulation": "Simulation",
    "measure": "Measurement",
    "forecasting": "Forecasting",
    "analysis": "Reports and the rest",
}


def public_objects():
    """Yield the full name and the object of everything in the short homes."""
    for home in (sg, sg.theory, sg.simulation, sg.measure, sg.plot):
        for name in home.__all__:
            if callable(found := getattr(home, name)):
                yield f"{home.__name__}.{name}", found


def records_in(annotation):
    """Yield the package's records that a type mentions, other than a model's wiring."""
    if annotation is Graph:
        return
    if dataclasses.is_dataclass(annotation) and annotation.__module__.startswith(sg.__name__):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from records_in(argument)


def returned(function):
    return list(records_in(inspect.get_annotations(function).get("return")))


def results(objects):
    """Return the records that public functions return, and those inside them."""
    found = dict.fromkeys(record for one in objects for record in returned(one))
    waiting = list(found)
    while waiting:
        for field in dataclasses.fields(waiting.pop()):
            inner = [record for record in records_in(field.type) if record not in found]
            found.update(dict.fromkeys(inner if field.repr else []))
            waiting += inner if field.repr else []
    return sorted(found.keys() - set(objects), key=lambda one: (one.__name__, one.__module__))


def full_name(record):
    public = {one: name for name, one in public_objects()}
    return public.get(record, f"{record.__module__}.{record.__name__}")


def entry(name, one):
    if not inspect.isclass(one):
        return f".. autofunction:: {name}\n"
    # A noise law's methods serve the theory's inner loops.
    inner = ", ".join(method for method, _ in inspect.getmembers(Noise, inspect.isfunction))
    hidden = f"   :exclude-members: {inner}\n" if issubclass(one, Noise) else ""
    return f".. autoclass:: {name}\n   :members:\n{hidden}"


def write_pages(app):
    public = dict(public_objects())
    pages = {title: [] for title in TITLES.values()}
    for name, one in public.items():
        package = one.__module__.split(".")[1]
        pages[TITLES.get(package, TITLES["analysis"])].append(entry(name, one))
    pages["Results"] = [entry(full_name(one), one) for one in results(list(public.values()))]
    folder = Path(app.srcdir, FOLDER)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for number, (title, entries) in enumerate(pages.items(), 1):
        page = "\n".join([f"{title}\n{'=' * len(title)}\n", *entries])
        (folder / f"{number}-{title.split()[0].lower()}.rst").write_text(page, encoding="utf-8")


def list_pages(app, docname, source):
    if docname == OVERVIEW:
        source[0] += "\n```{toctree}\n:glob:\n:maxdepth: 2\n\ngenerated/*\n```\n"


def escaped(line):
    """Docstrings are plain text, in which |z| is an absolute value and x* a fixed point."""
    parts = re.split(r"(``.*?``|``.*$|^\s*:param [^:]*:|^\s*\* )", line)
    parts[::2] = [re.sub(r"[|*]", r"\\\g<0>", part) for part in parts[::2]]
    return "".join(parts)


def as_a_user_types(line, module):
    """A doctest sees its module's names; a reader has only ``sg``."""

    def qualified(call):
        found = getattr(module, call[0], None)
        names = [name for name, one in public_objects() if one is found]
        return names[0].replace(sg.__name__, "sg", 1) if names else call[0]

    is_code = line.lstrip().startswith((">>>", "..."))
    return re.sub(r"(?<![\w.\"])\w+(?=\()", qualified, line) if is_code else line


def missing_imports(lines, module):
    """Yield a line of doctest for each name that an example borrows from its module."""
    examples = doctest.DocTestParser().get_examples("\n".join(lines))
    parts = list(ast.walk(ast.parse("".join(example.source for example in examples))))
    names = [part for part in parts if isinstance(part, ast.Name)]
    own = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    own |= {part.asname or part.name for part in parts if isinstance(part, ast.alias)}
    for name in sorted({name.id for name in names} & vars(module).keys() - own):
        if not inspect.ismodule(found := getattr(module, name)):
            yield f">>> from {module.__name__} import {name}"
        else:
            yield f">>> import {found.__name__}" + f" as {name}" * (name != found.__name__)


def complete_docstring(app, what, name, one, options, lines):
    example = next((row for row, line in enumerate(lines) if ">>>" in line), len(lines))
    lines[:example] = map(escaped, lines[:example])
    if lines[example:]:
        module = inspect.getmodule(getattr(one, "fget", None) or getattr(one, "func", one))
        typed = [as_a_user_types(line, module) for line in lines[example:]]
        lines[example:] = [*missing_imports(typed, module), *typed]
    if what == "function" and (records := returned(one)):
        links = ", ".join(f":class:`~{full_name(record)}`" for record in records)
        lines += ["", f"For the result, see {links}.", ""]


def link_names(app, doctree):
    for node in list(doctree.findall(nodes.literal)):
        found = re.match(r"sg\.([\w.]*\w)(\(|$)", node.astext())
        if found and not isinstance(node.parent, nodes.reference | nodes.title):
            target = f"{sg.__name__}.{found[1]}"
            link = pending_xref("", refdomain="py", reftype="obj", reftarget=target)
            node.parent.replace(node, link)
            link += node


def setup(app):
    app.connect("builder-inited", write_pages)
    app.connect("source-read", list_pages)
    app.connect("autodoc-process-docstring", complete_docstring, priority=600)  # after napoleon
    app.connect("doctree-read", link_names)
