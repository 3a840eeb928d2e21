"""Sphinx settings. Build the site with ``make docs``."""

import re
import shutil
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

from docutils import nodes
from docutils.utils.math.latex2mathml import tex2mathml
from sphinx.application import Sphinx
from sphinx.util import logging
from sphinx.writers.html5 import HTML5Translator

import pymc_crf as crf

logger = logging.getLogger("conf")
DOCS = Path(__file__).parent

project = "pymc_crf"
copyright = "2027, the pymc_crf developers"
release = crf.__version__

extensions = [
    "myst_parser",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build"]
default_role = "py:obj"
myst_enable_extensions = ["amsmath", "dollarmath"]
myst_heading_anchors = 3

autodoc_typehints = "none"
numpydoc_class_members_toctree = False
numpydoc_show_class_members = False
templates_path = ["_templates"]

html_theme = "pydata_sphinx_theme"
html_title = project
html_static_path = ["_static"]
html_css_files = ["site.css"]
html_show_sourcelink = False
html_sidebars = {"index": [], "installing": []}
# Examples need the width for their code.
html_theme_options = {
    "secondary_sidebar_items": {"*": ["page-toc"], "generated/*": [], "gallery/*": []}
}
toc_object_entries_show_parents = "hide"
html_context = {"default_mode": "light"}
html_math_renderer = "mathml"


def write_mathml(writer: HTML5Translator, node: nodes.Element) -> None:
    """Write an equation as MathML, which browsers draw offline. MathJax would need a download."""
    writer.body.append(tex2mathml(node.astext(), as_block=isinstance(node, nodes.math_block)))
    raise nodes.SkipNode


def setup(app: Sphinx) -> None:
    """Register the renderer of equations."""
    app.add_html_math_renderer("mathml", (write_mathml, None), (write_mathml, None))


def loads(loader: Callable[[], crf.Community]) -> bool:
    """Say whether a public table is at hand or can be downloaded."""
    try:
        loader()
    except OSError:
        return False
    return True


def unrunnable_examples() -> Iterator[str]:
    """Yield the name of each example that calls something that this machine can't do."""
    works = {
        "load_zosterops()": loads(crf.datasets.load_zosterops),
        "load_blackstork()": loads(crf.datasets.load_blackstork),
        "plot_model_graph(": shutil.which("dot") is not None,
    }
    for path in sorted((DOCS.parent / "examples").glob("*.py")):
        source = path.read_text(encoding="utf-8")
        if lacking := [call for call, ok in works.items() if not ok and call in source]:
            logger.info("%s is listed but not run: %s can't work here.", path.name, lacking[0])
            yield path.name


sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "filename_pattern": r"\.py" + "".join(f"(?<!{re.escape(n)})" for n in unrunnable_examples()),
    "within_subsection_order": "FileNameSortKey",
    "capture_repr": (),
    "remove_config_comments": True,
    "download_all_examples": False,
    "write_computation_times": False,
    "min_reported_time": float("inf"),
    "image_srcset": ["2x"],
}
warnings.simplefilter("error", crf.ConvergenceWarning)
# ArviZ reads DataTree.ds, which xarray has deprecated.
warnings.filterwarnings("ignore", "DataTree.ds", FutureWarning, "arviz_stats")

listed = set((DOCS / "api.rst").read_text(encoding="utf-8").split())
if unlisted := sorted(set(crf.__all__) - listed - {"datasets"}):
    logger.warning("api.rst does not list %s", unlisted)
