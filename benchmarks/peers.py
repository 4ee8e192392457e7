"""What a competent user of other libraries would write. Building the design matrix is part of their job."""

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import statsmodels.api as sm
from numpy.typing import NDArray
from scipy import interpolate, linalg
from sklearn.linear_model import Ridge

from benchmarks.harness import Absent, Clocked

Array = NDArray[Any]


def with_ones(terms: Array) -> Array:
    return np.column_stack([np.ones(len(terms)), terms])


def waves(x: Array, harmonics: int) -> Array:
    """Of period 2."""
    phases = np.outer(x, np.pi * np.arange(1, harmonics + 1))
    return np.hstack([np.cos(phases), np.sin(phases)])


def bumps(x: Array, count: int, width: float | None = None) -> Array:
    centers, spacing = np.linspace(x.min(), x.max(), count, retstep=True)
    return np.exp(((x[:, None] - centers) / (width or spacing)) ** 2 / -2)


def splines(x: Array, knots: int) -> Any:
    """A sparse matrix of all the cubic ones."""
    return interpolate.BSpline.design_matrix(x, np.pad(np.linspace(x.min(), x.max(), knots + 2), 3, "edge"), 3)


def sparse_splines(x: Array, knots: int, y: Array) -> Array:
    """The coefficients of an intercept and of all splines but the first."""
    values = normal_equations(splines(x, knots), y)
    return np.append(values[0], values[1:] - values[0])


def coefficients(model: Any) -> Array:
    """Of a fitted scikit-learn model."""
    return np.append(model.intercept_, model.coef_)


def sklearn_cholesky(terms: Array, y: Array, weights: Array | None = None) -> Array:
    return coefficients(Ridge(0, solver="cholesky").fit(terms, y, weights))


def lstsq(design: Array, y: Array) -> Array:
    return np.linalg.lstsq(design, y)[0]


def normal_equations(design: Any, y: Array) -> Array:
    gram = design.T @ design
    return linalg.solve(gram if isinstance(gram, np.ndarray) else gram.toarray(), design.T @ y, assume_a="pos")


def summary(results: Any) -> dict[str, Any]:
    """The figures of our default response that statsmodels has."""
    names = ("params", "bse", "pvalues", "resid", "ssr", "scale", "rsquared", "rsquared_adj", "llf", "aic", "bic")
    figures = {name: getattr(results, name) for name in (*names, "fvalue", "f_pvalue", "condition_number")}
    durbin_watson = sm.stats.durbin_watson(results.wresid)
    return figures | {"covariance": results.cov_params(), "intervals": results.conf_int(), "dw": durbin_watson}


def estimates(results: Any) -> tuple[Array, Array]:
    figures = summary(results)
    return figures["params"], figures["bse"]


def in_r(package: str, expression: str, x: Array, y: Array, **vectors: Array) -> Clocked:
    """Evaluates an expression of the matrix x and the named vectors. Only that is timed."""
    if (
        not shutil.which("Rscript")
        or subprocess.run(["Rscript", "-e", f"library({package})"], capture_output=True).returncode
    ):
        raise Absent(f"R's {package} is not installed")
    with TemporaryDirectory() as folder:
        lines = [f"suppressMessages(library({package}))"]
        for name, values in {"x": x, "y": y, **vectors}.items():
            np.ravel(values, "F").astype(float).tofile(Path(folder, name))
            lines.append(f"{name} <- readBin('{name}', 'double', {values.size})")
        lines += [
            f"x <- matrix(x, {len(x)})",
            f"started <- Sys.time(); answer <- {expression}",
            "writeBin(c(as.numeric(Sys.time() - started, units = 'secs'), answer), 'answer')",
        ]
        Path(folder, "job.R").write_text("\n".join(lines))
        subprocess.run(["Rscript", "job.R"], cwd=folder, check=True, capture_output=True)
        seconds, *answer = np.fromfile(Path(folder, "answer"))
    return Clocked(seconds, np.array(answer))
