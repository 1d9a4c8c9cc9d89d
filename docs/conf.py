"""The site's settings. `make docs` fails on a broken link or anchor, or a page that contents.rst lacks."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).with_name("_site")))

project = "bakeoff"
root_doc = "contents"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "command_reference"]

myst_heading_anchors = 4
default_role = "code"
smartquotes = False  # They would turn --flags into dashes.

autodoc_typehints = "none"  # The docstrings give the types in words.
autodoc_member_order = "bysource"
add_module_names = False

html_theme = "furo"
html_title = "bakeoff"
html_show_copyright = False
html_copy_source = False
html_static_path = ["_site/style.css"]
html_css_files = ["style.css"]
