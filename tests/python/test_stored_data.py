"""What a release has saved opens whole."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import stored_data
import tallfit
from support import assert_close, results

ROOT = Path(__file__).resolve().parents[2]
COMMAND = ROOT / "build/release/tallfit"
FIXTURES = ROOT / "tests/fixtures"


def each_fixture(pattern):
    paths = sorted(FIXTURES.glob(pattern))
    assert paths
    return pytest.mark.parametrize("path", paths, ids=lambda path: str(path.relative_to(FIXTURES)))


@each_fixture("*/python/*.npz")
def test_every_attribute_comes_back(path):
    state = stored_data.state_of(stored_data.load(path.with_suffix("")))
    with np.load(path) as saved:
        for name, want in saved.items():
            if want.dtype.kind == "f" and np.isfinite(want).all():
                assert_close(state[name], want, 1e-12)
            else:
                np.testing.assert_array_equal(state[name], want, err_msg=name, strict=True)


@each_fixture("*/python/Ridge.pickle")
def test_a_pickled_stream_goes_on(path):
    X, y, weights = stored_data.X, stored_data.TARGETS, stored_data.WEIGHTS
    model = stored_data.load(path).partial_fit(X, y)
    assert_close(model.coef_, tallfit.Ridge(2.0).fit(X, y, sample_weight=weights + 1).coef_)


@each_fixture("*/command/*.safetensors")
def test_the_commands_files_open_in_python(path):
    if path.stem == "moments":
        assert tallfit.Moments.load(path).n_samples == len(stored_data.WINE)
    else:
        model = tallfit.load(path)
        X = pd.DataFrame(np.ones((2, model.n_features_in_)), columns=model.feature_names_in_)
        assert np.isfinite(results(model, X)).all()


@pytest.mark.skipif(not COMMAND.exists(), reason="needs build/release/tallfit")
@each_fixture("*/command/checkpoint")
def test_a_checkpoint_goes_on(path, tmp_path):
    shutil.copy(path, tmp_path)
    stored_data.write_halves(tmp_path, damaged=False)

    def run(*arguments):
        return subprocess.run(
            [COMMAND, *arguments, "--json"], cwd=tmp_path, capture_output=True, check=True
        )

    resumed = run(*stored_data.CHECKPOINTED)
    assert b"after 89 rows" in resumed.stderr
    whole = run(*stored_data.COMMANDS["lda"])
    assert_close(json.loads(resumed.stdout)["scalings"], json.loads(whole.stdout)["scalings"])
