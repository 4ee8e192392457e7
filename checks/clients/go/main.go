// Fits, predicts and reads an error through the generated client. Run: go run . URL
package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"os"

	"example/basisfitcheck/basisfit"
)

func main() {
	configuration := basisfit.NewConfiguration()
	configuration.Servers = basisfit.ServerConfigurations{{URL: os.Args[1]}}
	api, background := basisfit.NewAPIClient(configuration).FittingAPI, context.Background()

	line := basisfit.NewPolynomialBasis("polynomial")
	line.SetDegree(1)
	sites := basisfit.NewCategoricalBasis("categorical")
	sites.SetInputs([]string{"site"})
	ridge := basisfit.NewRidge("ridge")
	ridge.SetLambda(0.001)
	request := basisfit.NewFitRequest([]basisfit.Basis{{PolynomialBasis: line}, {CategoricalBasis: sites}})
	request.SetData(map[string][]any{"x": {0, 1, 2, 3, 4}, "y": {1, 3, nil, 7, 10}, "site": {"a", "b", "a", "b", "a"}})
	request.SetNoise(basisfit.Noise{KnownNoise: basisfit.NewKnownNoise("known", 0.1)})
	request.SetRegularizer(basisfit.Regularizer{Ridge: ridge})
	request.SetMissing("drop")

	fit, _, err := api.Fit(background).FitRequest(*request).Execute()
	if err != nil {
		log.Fatal(err)
	}
	points := basisfit.NewPredictRequest(fit.Model)
	points.SetData(map[string][]any{"x": {2.5}, "site": {"b"}})
	prediction, _, err := api.Predict(background).PredictRequest(*points).Execute()
	if err != nil {
		log.Fatal(err)
	}
	request.SetResponse("z")
	_, _, err = api.Fit(background).FitRequest(*request).Execute()
	var refusal *basisfit.GenericOpenAPIError
	if !errors.As(err, &refusal) {
		log.Fatal("expected a problem, got ", err)
	}

	err = json.NewEncoder(os.Stdout).Encode(map[string]any{
		"coefficients": fit.Coefficients,
		"residuals":    fit.Residuals.Values,
		"mean":         prediction.Mean,
		"code":         refusal.Model().(basisfit.Problem).Code,
	})
	if err != nil {
		log.Fatal(err)
	}
}
