"""Least-squares fits with trustworthy error bars.

    import basisfit
    fit = basisfit.fit(data={"x": x, "y": y}, basis=[{"kind": "polynomial", "degree": 2}])

Each function takes the fields of its HTTP request as keywords, and returns the response as a schema object.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from basisfit.api import bias_variance, design, fit, fit_batch, invert, predict

__all__ = ["bias_variance", "design", "fit", "fit_batch", "invert", "predict"]


def __getattr__(name: str) -> Any:
    """Loads the engine on first use, so that `basisfit --help` need not wait for it."""
    if name not in __all__:
        raise AttributeError(f"module 'basisfit' has no attribute {name!r}")
    from basisfit import api

    globals()[name] = function = getattr(api, name)
    return function
