import dataclasses
import functools
import hashlib
import http.server
import socket
import threading

import numpy as np
import pandas as pd
import pooch
import pytest
import rdata
from numpy.testing import assert_allclose, assert_array_equal

from pymc_crf import datasets
from pymc_crf.datasets import zosterops


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.delenv("PYMC_CRF_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache")
    return tmp_path / "cache"


def point_at(monkeypatch, port, **changes):
    url = f"http://127.0.0.1:{port}/birds.rda"
    copy = dataclasses.replace(zosterops.MRFCOV_COPY, url=url, **changes)
    monkeypatch.setattr(zosterops, "MRFCOV_COPY", copy)
    return url


def test_a_download_is_checked_and_cached(tmp_path, cache, monkeypatch):
    made_up = pd.DataFrame(np.eye(4), columns=list("abcd")).assign(e=[0.5, 0.5, -1, 0.5])
    rdata.write_rda(tmp_path / "birds.rda", {"birds": made_up})
    checksum = hashlib.sha256((tmp_path / "birds.rda").read_bytes()).hexdigest()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            point_at(monkeypatch, server.server_port)
            with pytest.raises(ValueError, match="SHA256"):
                datasets.load_zosterops()
            point_at(monkeypatch, server.server_port, sha256=checksum)
            assert datasets.load_zosterops().frame["capture"].tolist() == [1, 1, 2, 3]
        finally:
            server.shutdown()
    assert_array_equal(datasets.load_zosterops().y, np.eye(4))


def test_offline_says_what_to_do(cache, monkeypatch):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = point_at(monkeypatch, not_listening.getsockname()[1])
        with pytest.raises(OSError) as error:
            datasets.load_zosterops()
    for part in [url, str(cache), "PYMC_CRF_DATA", "simulate_zosterops()"]:
        assert part in str(error.value)


def test_a_wrong_local_file_is_refused_and_left_alone(tmp_path, monkeypatch):
    (tmp_path / "blackstork.rda").write_text("mine")
    monkeypatch.setenv("PYMC_CRF_DATA", str(tmp_path))
    with pytest.raises(ValueError, match="wrong checksum"):
        datasets.load_blackstork()
    assert (tmp_path / "blackstork.rda").read_text() == "mine"


@pytest.mark.parametrize("joint", [".", " "])
def test_the_study_file_is_prepared_as_clark_does(tmp_path, joint):
    header = "Genus,Island,Capture.session,H.zosteropis,H.killangoi,Plas,Microfilaria"
    rows = [
        "Zosterops,Mare,1,1,0,0,NA",
        "Myzomela,Mare,1,0,0,1,0",
        "Zosterops,Mare,1,NA,NA,1,0",
        "Zosterops,Lifou,2,0,1,0,",
        "Lichmera,Lifou,2,0,0,0,0",
        "Lichmera,Ouvea,3,0,0,0,0",
    ]
    path = tmp_path / "made_up.csv"
    path.write_text("\n".join([header.replace(".", joint), *rows]))
    data = datasets.load_zosterops(path)
    share = np.array([2 / 4, 2 / 4, 1 / 3])
    assert_allclose(data.frame["prop_zos"], (share - share.mean()) / share.std(ddof=1))
    assert_array_equal(data.y, [[1, 0, 0, np.nan], [np.nan, np.nan, 1, 0], [0, 1, 0, np.nan]])
    assert (data.groupings[0].dim, data.groupings[0].levels) == ("island", ["Lifou", "Mare"])


def test_the_public_zosterops_copy_says_what_it_lacks(public_data):
    data = datasets.load_zosterops()
    assert data.y.sum(axis=0).tolist() == [119, 52, 88, 44]
    assert_array_equal(
        data.frame["capture"], pd.read_csv(public_data / "zosterops_masked.csv")["capture"]
    )
    assert "no island column" in repr(data)


def test_blackstork(public_data):
    data = datasets.load_blackstork()
    assert (len(data), len(data.groupings[0].levels), data.family) == (1130, 279, "poisson")
    assert (data.y == 0).mean() == pytest.approx(0.358, abs=5e-4)
    assert data.count_covariate_names == ["year"]


def test_four_species():
    data = datasets.load_four_species()
    assert_allclose(data.y.mean(axis=0), [0.524, 0.388, 0.432, 0.616])
    assert data.covariate_scales.tolist() == [1]
    assert "Simulated" in repr(data)
