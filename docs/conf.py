"""Sphinx settings for `make site`, which renders the README, the notebooks as committed, and these pages."""

from sphinx.application import Sphinx

project = html_title = "lmlib"
extensions = ["myst_nb", "sphinx-mathjax-offline"]
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "notebooks/*.ipynb", "docs/*.md"]

myst_enable_extensions = ["amsmath", "dollarmath"]
myst_dmath_double_inline = True
myst_heading_anchors = 3
nb_execution_mode = "off"

html_theme = "furo"
html_static_path = ["static"]
html_css_files = ["site.css"]
html_js_files = ["sliders.js", "formulas.js"]
html_show_copyright = html_copy_source = False

linkcheck_retries = 3
linkcheck_report_timeouts_as_broken = True

SIDEBAR = """
```{toctree}
:caption: The course
:glob:
:hidden:
notebooks/*
```

```{toctree}
:caption: Reference
:glob:
:hidden:
docs/install
docs/*
CHANGELOG
```
"""


def add_sidebar(app: Sphinx, name: str, source: list[str]) -> None:
    """Added here, so that the README stays plain Markdown."""
    if name == root_doc:
        source[0] += SIDEBAR


def setup(app: Sphinx) -> None:
    app.connect("source-read", add_sidebar)
