"""In a notebook, the bar is redrawn in place without ipywidgets."""

import sys
from types import SimpleNamespace

from pymc_crf.sampling.progress import progress_bar


def test_a_notebook_gets_one_output_that_is_updated(monkeypatch):
    shown = []

    def display(bar, display_id):
        return SimpleNamespace(update=lambda new: shown.append(new.tasks[0].percentage))

    monkeypatch.setattr("rich.console._is_jupyter", lambda: True)
    monkeypatch.setattr("rich._console", None)
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=display))
    with progress_bar("Network", 200, shown=True) as update:
        update(50)
        update(200)
    assert shown == [25, 100]
