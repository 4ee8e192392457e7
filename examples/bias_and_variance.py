"""The U-shaped error against polynomial degree and against λ. With a file name and matplotlib, it draws them."""

import sys

import numpy as np

import basisfit

study = {
    "grid": {"start": 0, "stop": 1, "count": 25},
    "truth": {"basis": [{"kind": "fourier", "periods": [1]}], "intercept": False, "coefficients": [0, 1]},
    "sigma": 0.3,
}
sweeps = {
    "degree": basisfit.bias_variance(
        **study, basis=[{"kind": "polynomial"}], sweep={"over": "degree", "values": range(16)}
    ).results,
    "λ of ridge, at degree 15": basisfit.bias_variance(
        **study,
        basis=[{"kind": "polynomial", "degree": 15, "center": 0.5, "scale": 0.5}],
        regularizer={"kind": "ridge"},
        sweep={"over": "lambda", "values": np.geomspace(1e-8, 100, 41)},
    ).results,
}
best = {name: min(results, key=lambda result: result.total) for name, results in sweeps.items()}
for name, result in best.items():
    print(
        f"{name}: best at {result.value:.2g}, with bias² {result.bias_squared:.4f} and variance {result.variance:.4f}"
    )

if __name__ == "__main__" and len(sys.argv) > 1:
    from matplotlib.figure import Figure

    figure = Figure((8, 3.2), layout="constrained")
    for axes, (name, results) in zip(figure.subplots(1, 2, sharey=True), sweeps.items()):
        for field, style in [("total", "k-"), ("bias_squared", "-"), ("variance", "-"), ("training_error", "--")]:
            values = [getattr(result, field) for result in results]
            axes.plot([result.value for result in results], values, style, label=field.replace("_", " "))
        axes.set(xlabel=name, xscale="linear" if name == "degree" else "log", ylim=(0, 0.4))
    figure.axes[0].set_ylabel("mean squared error")
    figure.axes[1].legend()
    figure.savefig(sys.argv[1], dpi=110)
