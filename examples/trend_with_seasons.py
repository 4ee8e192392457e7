"""A trend and a yearly cycle in simulated monthly readings, whose noise lingers from one month to the next."""

import numpy as np
from scipy.signal import lfilter

import basisfit

months = np.arange("2005-01", "2025-01", dtype="datetime64[M]").astype("datetime64[s]")
years = (months - months[0]) / np.timedelta64(1, "D") / 365.25
noise = lfilter([1], [1, -0.7], np.random.default_rng(3).normal(0, 0.3, len(months)))
request = {
    "data": {"x": months, "y": 10 + 0.04 * years + 2.5 * np.cos(2 * np.pi * (years - 0.55)) + noise},
    "basis": [{"kind": "linear"}, {"kind": "fourier", "periods": [1]}],
    "time": {"unit": "year"},
}

naive = basisfit.fit(**request)
fit = basisfit.fit(**request, noise={"kind": "ar1"})
for name, own in [("independent noise", naive), (f"AR(1), ρ = {fit.noise.rho:.2f}", fit)]:
    codes = [warning.code for warning in own.warnings]
    print(f"{name}: the trend is {own.coefficients[1]:.3f} ± {own.standard_errors[1]:.3f} a year. Warnings: {codes}")
print(f"The cycle's amplitude is {fit.sinusoids[0].amplitude:.2f} ± {fit.sinusoids[0].amplitude_standard_error:.2f}.")

ahead = basisfit.predict(model=fit.model, data={"x": ["2026-07-01"]})
print(f"A reading on 2026-07-01 will lie between {ahead.prediction.lower[0]:.1f} and {ahead.prediction.upper[0]:.1f}.")
