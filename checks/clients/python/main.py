"""Fits, predicts and reads an error through the generated client. Run: python main.py URL"""

import json
import sys

from basisfit_client import Client, models
from basisfit_client.api.fitting import fit, predict

client = Client(base_url=sys.argv[1], httpx_args={"trust_env": False})
data = {"x": [0, 1, 2, 3, 4], "y": [1, 3, None, 7, 10], "site": ["a", "b", "a", "b", "a"]}
request = models.FitRequest(
    data=models.Columns.from_dict(data),
    basis=[
        models.PolynomialBasis(kind=models.PolynomialBasisKind.POLYNOMIAL, degree=1),
        models.CategoricalBasis(kind=models.CategoricalBasisKind.CATEGORICAL, inputs=["site"]),
    ],
    noise=models.KnownNoise(kind=models.KnownNoiseKind.KNOWN, sigma=0.1),
    regularizer=models.Ridge(kind=models.RidgeKind.RIDGE, lambda_=0.001),
    missing=models.FitRequestMissing.DROP,
)

fitted = fit.sync(client=client, body=request)
points = models.Columns.from_dict({"x": [2.5], "site": ["b"]})
prediction = predict.sync(client=client, body=models.PredictRequest(model=fitted.model, data=points))
request.response = "z"
problem = fit.sync(client=client, body=request)

seen = {"coefficients": fitted.coefficients, "residuals": fitted.residuals.values, "mean": prediction.mean}
print(json.dumps(seen | {"code": problem.code}))
