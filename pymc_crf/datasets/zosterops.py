"""Blood parasites of New Caledonian white-eyes."""

import re
from os import PathLike
from pathlib import Path

import pandas as pd

from ..data.cells import Spelling
from ..data.columns import require_columns
from ..data.community import Community
from ..data.numerals import typed
from ..data.sheets import read_cells
from .public import PublicFile

SPECIES = ["H.zosteropis", "H.killangoi", "Plas", "Microfilaria"]
MRFCOV_COPY = PublicFile(
    "https://raw.githubusercontent.com/nicholasjclark/MRFcov/"
    "91d77124c07a7572c292d114a6ed2deca314596c/data/Bird.parasites.rda",
    "6751c89e21be929e29763747f8cb5ef6d6a857be05a5fd2d4e25fee872c3d288",
    "For a simulated table of the same shape, call pymc_crf.datasets.simulate_zosterops().",
)
_CREDIT = "Data of Clark, Wells, Dimitrov & Clegg 2016, J. Anim. Ecol. 85:1461."
_LACKS = (
    "This copy, from the R package MRFcov, has no island column, and its untested cells (22, 22, "
    "0 and 174) were recorded as 0, which lowers the prevalences. 'capture' numbers the runs of "
    "equal host abundance. load_zosterops(path) reads the full file, doi:10.5061/dryad.pp6k4."
)


def load_zosterops(path: str | PathLike[str] | None = None) -> Community:
    """Load four blood parasites of 449 *Zosterops* birds.

    The data is that of Clark, Wells, Dimitrov & Clegg (2016), J. Anim. Ecol. 85:1461. By default
    it is the copy in the R package MRFcov (GPL-3), downloaded once unless it is in the folder
    ``PYMC_CRF_DATA``. **That copy has no island column, and its untested cells (22, 22, 0 and 174)
    were recorded as 0.** Its group, ``capture``, numbers the 17 runs of equal host abundance.

    Parameters
    ----------
    path : path-like, optional
        The study's full file from Dryad (doi:10.5061/dryad.pp6k4), which has the gaps, and whose
        group is ``island``.

    Returns
    -------
    Community
        Its covariate, ``prop_zos``, is the share of *Zosterops* among the birds of a capture
        session, standardised.

    Examples
    --------
    >>> load_zosterops().species  # doctest: +SKIP
    ['H.zosteropis', 'H.killangoi', 'Plas', 'Microfilaria']
    """
    if path is not None:
        frame = _prepare_study_file(Path(path).expanduser())
        return Community(frame, SPECIES, ["prop_zos"], "island", remarks=_CREDIT)
    frame = MRFCOV_COPY.read().set_axis([*SPECIES, "prop_zos"], axis=1)
    frame["capture"] = frame["prop_zos"].diff().ne(0).cumsum()
    return Community(frame, SPECIES, ["prop_zos"], "capture", remarks=[_CREDIT, _LACKS])


def _prepare_study_file(path: Path) -> pd.DataFrame:
    """Follow Clark: the share of Zosterops in each session, then the Zosterops alone."""
    labels = ["Genus", "Island", "Capture.session"]
    cells = read_cells(path, ["Genus", "Island"])[0]
    cells = cells.rename(columns=lambda name: re.sub(r"[ .]+", ".", name))
    require_columns(cells, SPECIES + labels)
    birds = typed(cells[SPECIES + labels], labels, ".", None)
    Spelling().levels(birds["Capture.session"])  # refuses a bird with no session
    is_zosterops = birds["Genus"].eq("Zosterops")
    if not is_zosterops.any():
        raise ValueError(f"No row of {path.name} has the Genus 'Zosterops'.")
    sessions = is_zosterops.groupby(birds["Capture.session"])
    share = (sessions.transform("sum") / (sessions.transform("size") + 1))[is_zosterops]
    frame = birds.loc[is_zosterops, SPECIES].assign(
        prop_zos=(share - share.mean()) / share.std(),
        island=birds["Island"],
        capture=birds["Capture.session"],
    )
    return frame.reset_index(drop=True)
