"""tallfit, NumPy, SciPy and PyTorch each keep a BLAS that works, whichever is imported first.

python beside_torch.py FIRST SECOND
"""

import importlib
import sys

modules = {name: importlib.import_module(name) for name in [*sys.argv[1:], "numpy", "scipy.linalg"]}
tallfit, torch, np = modules["tallfit"], modules["torch"], modules["numpy"]

# There are enough columns to wake the threads of each BLAS.
X = torch.randn(3000, 500, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
slopes = torch.linspace(1, 2, 500, dtype=torch.float64)
y = X @ slopes
model = tallfit.LinearRegression(device="cpu").fit(X, y)
torch.testing.assert_close(model.predict(X), y)
for found in (
    model.coef_,
    tallfit.LinearRegression(solver="qr", device="cpu").fit(X, y).coef_,
    torch.linalg.lstsq(X, y).solution.numpy(),
    np.linalg.lstsq(X.numpy(), y.numpy())[0],
    modules["scipy.linalg"].lstsq(X.numpy(), y.numpy())[0],
):
    np.testing.assert_allclose(found, slopes.numpy(), rtol=1e-10)
print(f"{' before '.join(sys.argv[1:])}: all four libraries agree")
