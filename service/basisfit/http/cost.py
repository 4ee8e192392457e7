"""Estimates what a request will take before it takes it. Time only picks a lane; memory decides what is refused.

`python -m checks.calibrate` prints these estimates beside measurements.
"""

from typing import Any, NamedTuple

from basisfit.budget import Limits
from basisfit.engine.bases import term_count
from basisfit.engine.selection import candidates
from basisfit.engine.solvers import best_subset
from basisfit.errors import InvalidRequest
from basisfit.operations.shared_rows import SHARED_SLAB_VALUES
from basisfit.tables.table import Table
from basisfit_schemas.basis import FourierBasis
from basisfit_schemas.batch import BatchRequest
from basisfit_schemas.fit import BasisRequest, EstimateRequest, FitRequest
from basisfit_schemas.planning import BiasVarianceRequest, DesignRequest, Sweep
from basisfit_schemas.prediction import InvertRequest, PredictRequest
from basisfit_schemas.regularizer import Regularizer, Select

FLOP_SECONDS = 1e-10
CELL_SECONDS = 1e-8  # to evaluate one term at one row
STRING_SECONDS = 1e-5  # a name or a cell of text in JSON, which Python looks at one by one
CALL_SECONDS = 4e-4  # the least that one fit takes
WRITTEN_SECONDS, WRITTEN_BYTES = 6e-8, 44  # a number of the response: in its array, and as text in a growing buffer
MATRICES = 25  # of terms × terms, alive at once in one fit
BLOCK_BYTES = 16 * 2**20  # the blocks of rows or of simulated repeats that are being worked on
DEFAULT_CANDIDATES = 30


class Cost(NamedTuple):
    seconds: float
    memory: float


class Body(NamedTuple):
    size: int
    is_upload: bool = False
    unpacked: float = 0  # what the reader of a packed file has asked for
    strings: int = 0

    @staticmethod
    def of_json(body: bytes) -> "Body":
        """Only the start is searched: a longer body takes a thread whatever it holds."""
        return Body(len(body), strings=body.count(b'"', 0, 2**19) // 2)

    @property
    def room(self) -> float:
        """To unpack a file in. Text needs at most 8 bytes for a cell of one digit and one delimiter."""
        return max(self.unpacked, 4 * self.size + 2**20)


def of_reading(body: Body, limits: Limits) -> Cost:
    if not body.is_upload:
        return Cost(1e-8 * body.size + STRING_SECONDS * body.strings, 6 * body.size)
    return Cost(0.005 + 2e-8 * body.room, 2 * body.room + 32 * min(body.size / 2, limits.max_rows))


def of_operation(request: Any, table: Table, body: Body, limits: Limits) -> Cost:
    """Work, memory and response together. Sizes past a stated limit are refused here, so that the error names it."""
    bill = _Bill(request, table, limits)
    # The body stays in memory, and most columns are converted only when the operation asks for them.
    held = 3 * body.size + max(16 * table.rows * len(table.names), 2 * body.unpacked)
    bill.add(2e-9 * held + STRING_SECONDS * body.strings, held)
    try:
        _ESTIMATES.get(type(request), _Bill.columns)(bill, request)
    except InvalidRequest:
        # The operation will refuse it too, and can better say why.
        bill.add(CELL_SECONDS * table.rows, 16 * table.rows)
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

    def terms(self, request: BasisRequest, varied: Select | Sweep | None = None) -> int:
        """Of the widest candidate. One past the limit is passed over, not refused."""
        if varied is None or varied.over not in candidates.OWNERS or varied.over == "width":
            count = term_count(request.basis, request.intercept, self.levels)
            self.limits.check("max_terms", count, "terms")
            return count
        tuned = candidates.tuned_basis(request.basis, varied.over, varied.basis, "select")
        values = varied.values or candidates.default_counts(tuned, varied.over, self.table.rows)
        most = int(self.limits.max_terms)
        largest = max((value for value in values if 1 <= value <= most), default=1)
        widest = candidates.with_value(request.basis, varied.over, varied.basis, largest)
        return min(term_count(widest, request.intercept, self.levels), most)

    def least_squares(self, request: BasisRequest, rows: float, terms: int, fits: float = 1) -> None:
        seconds = CALL_SECONDS + rows * terms * (CELL_SECONDS + FLOP_SECONDS * terms) + 30 * FLOP_SECONDS * terms**3
        self.add(fits * seconds, 8 * (4 * rows + MATRICES * terms**2) + min(16 * rows * terms, BLOCK_BYTES))
        noise = vars(request).get("noise")
        if noise is not None and noise.kind == "covariance":
            size = len(noise.matrix)
            self.limits.check("max_noise_matrix_rows", size, "rows of noise matrix")
            self.add(FLOP_SECONDS * size**2 * (size + fits * terms), 8 * size * (4 * size + 4 * terms))

    def solves(self, regularizer: Regularizer | None, terms: int, count: float) -> None:
        """Of a problem that is already reduced, and so whatever its rows."""
        self.add(count * terms * (5 * CELL_SECONDS + FLOP_SECONDS * terms), min(100 * count * terms, 2 * BLOCK_BYTES))
        if regularizer is None:
            return
        self.add(5e-3 + count * (2e-5 + 10 * FLOP_SECONDS * terms**3))
        if regularizer.kind == "l0":
            self.add(count * 1e-6 * 1.5 ** min(terms, 100), min(best_subset.MOST_BYTES, 8 * terms**3))

    def estimate(self, request: EstimateRequest, groups: int, rows: float) -> int:
        """What fits and batches share, for `rows` rows in all groups together. Returns the number of terms."""
        select, regularizer, method = request.select, request.regularizer, request.covariance_method
        terms = self.terms(request, select)
        fits, solves = 1.0, 1.0
        if select is not None or (regularizer is not None and not regularizer.names_strength):
            tried = len(select.values) if select and select.values else DEFAULT_CANDIDATES
            folds = self.levels(select.fold_column) if select and select.fold_column else select.folds if select else 10
            sparse = regularizer is not None and regularizer.kind != "ridge"
            criterion = select.criterion if select else None
            folds = min(folds, self.table.rows) if criterion == "kfold" or (sparse and criterion is None) else 0
            fits += tried if select and select.over not in ("lambda", "size") else 2
            solves = fits * (1 + folds)
            self.add(CALL_SECONDS * fits * folds, 8 * (6 * folds * terms**2 + 3 * rows + 4 * tried * terms))
        if request.noise.kind == "ar1":
            fits *= 25 if request.noise.rho is None else 2
        if method.kind == "bootstrap":
            solves += method.samples
        elif method.kind != "classical":
            lags = min(method.lags or 30, rows) if method.kind == "hac" else 0
            fits += 3
            self.add(rows * terms * lags * 5 * FLOP_SECONDS, 24 * lags * terms)
        self.least_squares(request, rows, terms, fits)
        self.solves(regularizer, terms, groups * solves)
        if groups > 1:
            each = 2e-5 + 30 * FLOP_SECONDS * terms**3 + (CALL_SECONDS * fits if fits > 1 else 0)
            self.add(groups * each, 8 * MATRICES * min(groups * terms**2, 2 * SHARED_SLAB_VALUES))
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
        self.add(2e-3 + periodic + 10 * values * terms * CELL_SECONDS, 200 * values, written=5 * values)

    def design(self, request: DesignRequest) -> None:
        terms = self.terms(request)
        self.least_squares(request, self.table.rows, terms, fits=2)
        self.add(written=self.table.rows + 2 * terms**2)

    def bias_variance(self, request: BiasVarianceRequest) -> None:
        sweep, regularizer, rows = request.sweep, request.regularizer, float(self.table.rows)
        terms = self.terms(request, sweep)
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
            is_given = regularizer.names_strength or (sweep and sweep.over in ("lambda", "size"))
            trials = 1 if is_given and regularizer.kind == "ridge" else request.trials
            self.solves(regularizer, terms, results * trials)
            self.add(0 if is_given else results * trials * (0.01 + rows * terms * CELL_SECONDS), 16 * trials)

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
