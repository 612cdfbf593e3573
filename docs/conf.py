"""Sphinx's settings. `make docs` builds the site."""

import sys
from pathlib import Path

import knowwhen

sys.path.append(str(Path(__file__).parent))

project = "knowwhen"
release = knowwhen.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "generated_pages"]

myst_heading_anchors = 3  # The same anchors as GitHub makes.
smartquotes = False  # They would turn a flag's two hyphens into a dash.
default_role = "literal"  # Docstrings mark code with single backticks.
add_module_names = False  # Where a class is defined is not public.
python_use_unqualified_type_names = True
autodoc_member_order = "bysource"
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented"
napoleon_use_ivar = True

html_theme = "furo"
html_title = f"knowwhen {release}"
html_show_copyright = False
