"""The manual as a Sphinx site, which loads nothing from the network: ``make docs``.

The source folder is the repository, so that a relative link means the same in both.
"""

import sys
from pathlib import Path

import sgen_theory

sys.path.insert(0, str(Path(__file__).parent))

project = "sgen-theory"
release = sgen_theory.__version__
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
extensions += ["api_pages", "mathml", "navigation"]  # in this folder

root_doc = "docs/index"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**", "notebooks/*.ipynb"]
exclude_patterns = [".*", "**/.*", "build"]

smartquotes_action = "D"  # dashes only: a prime is no apostrophe
myst_enable_extensions = ["amsmath", "dollarmath"]
myst_dmath_double_inline = True
myst_heading_anchors = 3
nb_execution_mode = "off"
nb_merge_streams = True
# A widget needs a kernel and remote scripts, so its text stands in for it.
nb_ipywidgets_js = {}
nb_mime_priority_overrides = [("html", "application/vnd.jupyter.widget-view+json", None)]

autodoc_member_order = "bysource"
autodoc_typehints = "none"
autodoc_inherit_docstrings = False
autodoc_preserve_defaults = True
napoleon_numpy_docstring = False
napoleon_use_ivar = True
python_use_unqualified_type_names = True
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = project
html_math_renderer = "mathml"
html_static_path = ["static"]
html_css_files = ["site.css"]
html_extra_path = ["index.html"]
html_copy_source = False
html_show_copyright = False
