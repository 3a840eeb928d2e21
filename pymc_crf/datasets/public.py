"""Fetch other people's data files, pinned by address and checksum."""

import os
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

_TIMEOUT_SECONDS = 10


@dataclass(frozen=True)
class PublicFile:
    """An R data file that holds one table."""

    url: str
    sha256: str
    alternative: str = ""

    def read(self) -> pd.DataFrame:
        """Return the table, numbered from 0."""
        import rdata
        from rdata.conversion import DEFAULT_CLASS_MAP

        classes = dict(DEFAULT_CLASS_MAP)
        classes["tbl_df"] = classes["data.frame"]
        objects = rdata.read_rda(self.fetch(), constructor_dict=classes)
        (table,) = objects.values()
        return table.reset_index(drop=True)

    def fetch(self) -> Path:
        """Find the file in ``PYMC_CRF_DATA``, else in the user's cache, else download it there."""
        import pooch

        name = self.url.rsplit("/", 1)[1]
        folder = os.environ.get("PYMC_CRF_DATA")
        if folder and (path := Path(folder, name).expanduser()).is_file():
            if pooch.file_hash(str(path)) != self.sha256:
                raise ValueError(f"{path} has the wrong checksum. Replace it with {self.url}.")
            return path
        cache = pooch.os_cache("pymc_crf")
        downloader = pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)
        try:
            return Path(pooch.retrieve(self.url, self.sha256, name, cache, downloader=downloader))
        except OSError as error:  # the errors of requests are among these
            raise OSError(
                f"Could not download {self.url} ({type(error).__name__}). Fetch it another way "
                f"and put it in {folder or cache}, or in a folder named by the environment "
                f"variable PYMC_CRF_DATA. {self.alternative}".rstrip()
            ) from None
