"""What must hold on a machine that has a GPU but no cuBLAS."""

import numpy as np

import tallfit

# These rows are wide enough, and many enough, for `auto` to prefer a GPU to one thread.
X = np.random.default_rng(0).standard_normal((16_000, 2048), dtype=np.float32)
model = tallfit.LinearRegression().fit(X, X[:, 0] + X[:, 1] ** 2)
assert model.device_ == "cpu"
np.testing.assert_allclose(model.coef_[0], 1, atol=0.1)

with np.testing.assert_raises_regex(tallfit.DeviceError, r"tallfit\[cuda\]"):
    tallfit.LinearRegression(device="cuda").fit(X[:100, :3], X[:100, 4])
