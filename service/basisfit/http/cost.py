"""Estimates what a request will take before it takes it. Time only picks a lane; memory decides what is refused.

`python -m checks.calibrate` prints these estimates beside measurements.
"""

from typing import Any, NamedTuple

from basisfit.budget import Limits
from basisfit.engine.bases import term_count
from basisfit.errors import InvalidRequest
from basisfit.tables.table import Table
from basisfit_schemas.basis import Basis, FourierBasis
from basisfit_schemas.batch import BatchRequest
from basisfit_schemas.fit import BasisRequest, EstimateRequest, FitRequest
from basisfit_schemas.planning import BiasVarianceRequest, DesignRequest, Sweep
from basisfit_schemas.prediction import InvertRequest, PredictRequest
from basisfit_schemas.regularizer import Regularizer, Select

FLOP_SECONDS = 2e-10
CELL_SECONDS = 2e-8  # to evaluate one term at one row
CALL_SECONDS = 4e-4  # the least that one fit takes
WRITTEN_SECONDS, WRITTEN_BYTES = 6e-8, 56  # a number of the response: in its array, and as text in a growing buffer
MATRICES = 25  # of terms × terms, alive at once in one fit
L0_BYTES = 512 * 2**20
DEFAULT_CANDIDATES = 30


class Cost(NamedTuple):
    seconds: float
    memory: float


def of_reading(body_bytes: int, is_upload: bool = False) -> Cost:
    return Cost(0.01 * is_upload + 2e-8 * body_bytes, 8 * body_bytes)


def of_operation(request: Any, table: Table, body_bytes: int, limits: Limits) -> Cost:
    """Work, memory and response together. Sizes past a stated limit are refused here, so that the error names it."""
    bill = _Bill(request, table, limits)
    bill.add(2e-8 * body_bytes, 3 * body_bytes + 8 * table.rows * len(table.names))
    try:
        _ESTIMATES.get(type(request), _Bill.columns)(bill, request)
    except InvalidRequest:
        bill.add(CELL_SECONDS * table.rows)  # the operation will refuse it too, and can better say why
    return Cost(bill.seconds, bill.memory)


class _Bill:
    def __init__(self, request: Any, table: Table, limits: Limits) -> None:
        self.table, self.limits, self.grid = table, limits, vars(request).get("grid")
        self.seconds = self.memory = 0.0

    def add(self, seconds: float = 0, memory: float = 0, written: float = 0) -> None:
        self.seconds += seconds + WRITTEN_SECONDS * written
        self.memory += memory + WRITTEN_BYTES * written

    def levels(self, name: str) -> int:
        if self.grid is not None and name == self.grid.name:
            return self.table.rows
        return len(self.table.column(name).labels()[1])

    def terms(self, bases: list[Basis], intercept: bool, varied: Select | Sweep | None = None) -> int:
        """Of the widest candidate."""
        if varied is None or varied.basis >= len(bases) or varied.over not in type(bases[varied.basis]).model_fields:
            count = term_count(bases, intercept, self.levels)
            self.limits.check("max_terms", count, "terms")
            return count
        largest = max(varied.values) if varied.values else DEFAULT_CANDIDATES
        widest = list(bases)
        widest[varied.basis] = bases[varied.basis].model_copy(
            update={varied.over: int(min(max(largest, 1), self.limits.max_terms))}
        )
        return int(min(term_count(widest, intercept, self.levels), self.limits.max_terms))

    def least_squares(self, request: BasisRequest, rows: float, terms: int, fits: float = 1) -> None:
        seconds = CALL_SECONDS + rows * terms * (CELL_SECONDS + FLOP_SECONDS * terms) + 30 * FLOP_SECONDS * terms**3
        self.add(fits * seconds, 8 * (6 * rows + MATRICES * terms**2))
        noise = vars(request).get("noise")
        if noise is not None and noise.kind == "covariance":
            size = len(noise.matrix)
            self.limits.check("max_noise_matrix_rows", size, "rows of noise matrix")
            self.add(FLOP_SECONDS * size**2 * (size + fits * terms), 8 * size * (4 * size + 4 * terms))

    def solves(self, regularizer: Regularizer | None, terms: int, count: float) -> None:
        """Of a penalized problem that is already reduced."""
        if regularizer is None:
            return
        self.add(count * (5e-3 + 100 * FLOP_SECONDS * terms**3))
        if regularizer.kind == "l0":
            self.add(count * 1e-6 * 1.5 ** min(terms, 100), min(L0_BYTES, 8 * terms**3))

    def estimate(self, request: EstimateRequest, groups: int, rows: float) -> int:
        """What fits and batches share, for `rows` rows in all groups together. Returns the number of terms."""
        select, regularizer, method = request.select, request.regularizer, request.covariance_method
        terms = self.terms(request.basis, request.intercept, select)
        fits, solves = 1.0, 1.0
        if select is not None or (regularizer is not None and not regularizer.names_strength):
            candidates = len(select.values) if select and select.values else DEFAULT_CANDIDATES
            folds = self.levels(select.fold_column) if select and select.fold_column else select.folds if select else 10
            sparse = regularizer is not None and regularizer.kind != "ridge"
            criterion = select.criterion if select else None
            folds = min(folds, self.table.rows) if criterion == "kfold" or (sparse and criterion is None) else 0
            fits += candidates if select and select.over not in ("lambda", "size") else 2
            solves = fits * (1 + folds)
            self.add(CALL_SECONDS * candidates * folds, 8 * (3 * folds * terms**2 + 3 * rows + 4 * candidates * terms))
        if request.noise.kind == "ar1":
            fits *= 25 if request.noise.rho is None else 2
        if method.kind == "bootstrap":
            solves += method.samples
            self.add(method.samples * rows * (CELL_SECONDS + FLOP_SECONDS * terms), 24 * method.samples * terms)
        elif method.kind != "classical":
            lags = min(method.lags or 30, rows) if method.kind == "hac" else 0
            fits += 3
            self.add(rows * terms * lags * 5 * FLOP_SECONDS, 24 * lags * terms)
        self.least_squares(request, rows, terms, fits)
        self.solves(regularizer, terms, groups * solves)
        if groups > 1:
            each = 2e-5 + 30 * FLOP_SECONDS * terms**3 + (CALL_SECONDS * fits if fits > 1 else 0)
            self.add(groups * each, 8 * groups * MATRICES * terms**2)
        return terms

    def fit(self, request: FitRequest) -> None:
        rows, include = self.table.rows, request.include
        terms = self.estimate(request, 1, rows)
        per_row = ("residuals" in include) + ("fitted" in include) + 3 * ("influence" in include)
        matrices = 3 + ("gram" in include) + ("fisher" in include) + ("correlation" in include)
        self.add(written=per_row * rows + matrices * terms**2)

    def batch(self, request: BatchRequest) -> None:
        groups = self.levels(request.group_by) if request.group_by else len(request.responses or ())
        self.limits.check("max_groups", groups, "groups")
        rows, include = self.table.rows * len(request.responses or [0]), request.include
        terms = self.estimate(request, groups, rows)
        matrices = ("covariance" in include) + ("crlb" in include) + ("models" in include)
        objects = groups * (("crlb" in include) + 4 * ("models" in include))
        self.add(2e-5 * objects, 1500 * objects + 24 * rows)
        self.add(written=groups * (8 + 2 * terms + matrices * terms**2) + rows * ("residuals" in include))

    def predict(self, request: PredictRequest) -> None:
        rows, terms = self.table.rows, len(request.model.coefficients)
        self.add(CALL_SECONDS + rows * terms * (CELL_SECONDS + FLOP_SECONDS * terms), 32 * rows, written=7 * rows)

    def invert(self, request: InvertRequest) -> None:
        model, values = request.model, len(request.values)
        terms = len(model.coefficients)
        periodic = any(isinstance(basis, FourierBasis) for basis in model.basis)
        # How often a sinusoid turns within the range has no bound that the request's size would show.
        self.add(0.01 + periodic + 50 * values * terms * CELL_SECONDS, 200 * values, written=5 * values)

    def design(self, request: DesignRequest) -> None:
        terms = self.terms(request.basis, request.intercept)
        self.least_squares(request, self.table.rows, terms, fits=2)
        self.add(written=self.table.rows + 2 * terms**2)

    def bias_variance(self, request: BiasVarianceRequest) -> None:
        sweep, regularizer, rows = request.sweep, request.regularizer, float(self.table.rows)
        terms = self.terms(request.basis, request.intercept, sweep)
        results = len(sweep.values) if sweep else 1
        if sweep and sweep.over == "rows":
            rows = max(0, *sweep.values)
        points = max(200, rows) if sum(len(basis.inputs) for basis in request.basis) > 1 else 200
        if request.evaluate is not None:
            points = Table.from_data(request.evaluate.data, request.evaluate.grid, self.limits).rows
        self.limits.check("max_rows", rows, "rows")
        self.least_squares(request, rows + points, max(terms, len(request.truth.coefficients)), fits=4 * results)
        self.add(0.01, written=results * (2 * points + terms**2) + points)
        if regularizer is not None:
            exact = regularizer.kind == "ridge" and (regularizer.names_strength or (sweep and sweep.over == "lambda"))
            trials = 1 if exact else request.trials
            self.solves(regularizer, terms, results * trials)
            self.add(results * trials * rows * CELL_SECONDS, 32 * trials * terms)

    def columns(self, request: Any) -> None:
        cells = len(self.table.names)
        self.add(0.01 + 2e-7 * self.table.rows * cells, written=2 * cells * min(request.sample or 10, self.table.rows))


_ESTIMATES: dict[type, Any] = {
    FitRequest: _Bill.fit,
    BatchRequest: _Bill.batch,
    PredictRequest: _Bill.predict,
    InvertRequest: _Bill.invert,
    DesignRequest: _Bill.design,
    BiasVarianceRequest: _Bill.bias_variance,
}
