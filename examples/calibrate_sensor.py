"""Plans the calibration of a temperature sensor, fits it, and reads it backwards. The readings are simulated."""

import numpy as np

import basisfit

SIGMA = 0.002  # volts, from the meter's data sheet


def sensor(celsius):
    return 0.5 + 0.02 * celsius - 3e-5 * celsius**2


baths = np.linspace(0, 100, 6)
setup = {
    "basis": [{"kind": "polynomial", "degree": 2, "inputs": ["celsius"]}],
    "noise": {"kind": "known", "sigma": SIGMA},
}

plan = basisfit.design(data={"celsius": baths}, target={"term": "celsius", "standard_error": 5e-5}, **setup)
print(f"Measure each bath {plan.repeats} times to know the sensitivity to 0.05 mV/K.")

celsius = baths.repeat(plan.repeats)
volts = np.random.default_rng(1).normal(sensor(celsius), SIGMA)
fit = basisfit.fit(data={"celsius": celsius, "volts": volts}, response="volts", **setup)
for term, value, error in zip(fit.terms, fit.coefficients, fit.standard_errors):
    print(f"{term:>10} = {value:.4e} ± {error:.1e}")
print(f"The residuals agree with the data sheet: p = {fit.noise.chi2_p_value:.2f}")

readings = [sensor(37.0), sensor(102.0), 3.0]
back = basisfit.invert(model=fit.model, values=readings)
for reading, x, error, status in zip(readings, back.x, back.standard_errors, back.status):
    print(f"{reading:.3f} V: {status}" + ("" if np.isnan(x) else f", {x:.2f} ± {error:.2f} °C"))
