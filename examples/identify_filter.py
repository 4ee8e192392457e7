"""Finds the length and the impulse response of a filter from its input and its noisy output, both simulated."""

import numpy as np

import basisfit

TRUTH = [0.0, 0.6, 0.9, 0.4, -0.2, -0.1]

rng = np.random.default_rng(2)
x = rng.normal(size=2000)
y = np.convolve(x, TRUTH)[: len(x)] + rng.normal(0, 0.3, len(x))

fit = basisfit.fit(
    data={"x": x, "y": y}, basis=[{"kind": "fir"}], intercept=False, select={"over": "taps", "criterion": "bic"}
)
print(f"BIC chooses {fit.selection.chosen:.0f} taps.")
for term, value, error, true in zip(fit.terms, fit.coefficients, fit.standard_errors, TRUTH):
    print(f"{term:>7} = {value:6.3f} ± {error:.3f}   (truly {true})")
