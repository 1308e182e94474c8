import json

import numpy as np
import pytest

from viewsel.errors import UserError
from viewsel.prior.store import load_prior, save_prior


class Payload:
    def __init__(self, marker_file):
        self.marker_file = marker_file

    def __reduce__(self):
        return self.marker_file.touch, ()


@pytest.fixture
def prior_file(tmp_path, prior):
    save_prior(prior, tmp_path / "prior.npz")
    return tmp_path / "prior.npz"


def replace_entries(file, **entries):
    with np.load(file) as stored:
        arrays = dict(stored)
    np.savez(file, **arrays | entries)


def test_prior_round_trips_through_a_small_file(prior_file, prior):
    assert (load_prior(prior_file).digest, load_prior(prior_file).credit) == (prior.digest, prior.credit)
    assert prior_file.stat().st_size < 500_000


def test_loading_never_unpickles(prior_file):
    replace_entries(prior_file, counts=np.array([Payload(prior_file.with_name("ran"))]))
    with pytest.raises(UserError, match="not a readable prior"):
        load_prior(prior_file)
    assert not prior_file.with_name("ran").exists()


def test_newer_malformed_and_truncated_files_are_rejected(prior_file):
    replace_entries(prior_file, counts=np.zeros((40, 2, 2, 2)))
    with pytest.raises(UserError, match="shape"):
        load_prior(prior_file)
    replace_entries(prior_file, header=np.array(json.dumps({"viewsel_prior": 99})))
    with pytest.raises(UserError, match="upgrade"):
        load_prior(prior_file)
    prior_file.write_bytes(prior_file.read_bytes()[:1000])
    with pytest.raises(UserError, match="not a readable prior"):
        load_prior(prior_file)
