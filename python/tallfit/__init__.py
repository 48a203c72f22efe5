"""Linear regression, LDA and PCA for tall data, on NVIDIA GPUs and on the CPU."""

from importlib.metadata import version

from _tallfit_start import announce_nvidia_wheels

from ._descent import GradientDescentRegressor, cost_and_gradient
from ._device_array import DeviceArray
from ._devices import list_devices, non_blocking
from ._errors import (
    DeviceError,
    DivergedError,
    FileError,
    InvalidInputError,
    InvalidValueError,
    NumericalError,
    OutOfDeviceMemoryError,
    TallfitError,
)
from ._lda import LinearDiscriminantAnalysis
from ._load import load
from ._moments import Moments
from ._pca import PCA
from ._ranks import distributed
from ._regression import LinearRegression, Ridge
from ._ridge_kfold import RidgeKFold
from ._summary import Summary

__version__ = version("tallfit")

announce_nvidia_wheels()

__all__ = [
    "PCA",
    "DeviceArray",
    "DeviceError",
    "DivergedError",
    "FileError",
    "GradientDescentRegressor",
    "InvalidInputError",
    "InvalidValueError",
    "LinearDiscriminantAnalysis",
    "LinearRegression",
    "Moments",
    "NumericalError",
    "OutOfDeviceMemoryError",
    "Ridge",
    "RidgeKFold",
    "Summary",
    "TallfitError",
    "cost_and_gradient",
    "distributed",
    "list_devices",
    "load",
    "non_blocking",
]
