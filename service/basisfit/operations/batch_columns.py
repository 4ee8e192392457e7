"""The columnar response of a batch, filled in as slabs and single groups finish, in any order."""

import numpy as np

from basisfit.engine.numerics.compiled import Floats
from basisfit.errors import InvalidRequest
from basisfit.operations.groups import Groups
from basisfit_schemas.base import null_rows
from basisfit_schemas.batch import BatchRequest, BatchResponse, GroupNotice
from basisfit_schemas.dataset import Notice, TimeAxis
from basisfit_schemas.figures import Crlb
from basisfit_schemas.fit import FitResponse
from basisfit_schemas.model import Model

SCALARS = ("sigma", "rss", "r_squared", "chi2_p_value", "max_residual", "rows", "condition")
OF_THE_METHOD = ("biased", "selection_ignored")  # said once, of the whole batch


class BatchColumns:
    def __init__(self, request: BatchRequest, groups: Groups, terms: list[str], rows: int) -> None:
        self.groups, self.terms, self.include = groups, terms, request.include
        count, size = len(groups.names), len(terms)
        shapes: dict[str, tuple[int, ...]] = dict.fromkeys(SCALARS + ("strength",) * bool(request.regularizer), ())
        shapes |= {"coefficients": (size,), "standard_errors": (size,)}
        shapes |= {"covariance": (size, size)} if "covariance" in self.include else {}
        self.arrays = {name: np.full((count, *shape), np.nan) for name, shape in shapes.items()}
        self.residuals = np.full(max(rows, groups.starts[-1]), np.nan) if "residuals" in self.include else None
        self.crlb: list[Crlb | None] | None = [None] * count if "crlb" in self.include else None
        self.models: list[Model | None] | None = [None] * count if "models" in self.include else None
        self.warnings: dict[int, list[Notice]] = {}
        self.errors: dict[int, InvalidRequest] = {}

    def record(self, groups: slice, residuals: Floats | float | None, **figures: Floats | float | None) -> None:
        for name, array in self.arrays.items():
            array[groups] = np.nan if (figure := figures.get(name)) is None else figure
        if self.residuals is not None:
            self.residuals[self.groups.rows(groups.start, groups.stop)] = residuals

    def warn(self, group: int, warnings: list[Notice]) -> None:
        if warnings:
            self.warnings.setdefault(group, []).extend(warnings)

    def record_fit(self, group: int, fit: FitResponse, largest_residual: float, strength: float) -> None:
        self.record(
            slice(group, group + 1),
            coefficients=fit.coefficients,
            standard_errors=fit.standard_errors,
            sigma=fit.noise.sigma,
            rss=fit.residuals.rss,
            r_squared=fit.statistics.r_squared,
            chi2_p_value=fit.noise.chi2_p_value,
            max_residual=largest_residual / fit.noise.sigma if fit.noise.sigma else None,
            rows=fit.statistics.rows,
            condition=fit.conditioning.scaled,
            strength=strength,
            covariance=fit.covariance,
            residuals=fit.residuals.values,
        )
        self.warn(group, fit.warnings)
        if self.crlb:
            self.crlb[group] = fit.crlb
        if self.models:
            self.models[group] = fit.model

    def record_failure(self, group: int, error: InvalidRequest) -> None:
        self.record(slice(group, group + 1), residuals=np.nan)
        self.errors[group] = error.with_traceback(None)  # the frames would keep the group's arrays alive

    def response(self, time: TimeAxis | None, of_the_table: list[Notice]) -> BatchResponse:
        names, arrays = self.groups.names, self.arrays
        by_group = [(group, notice) for group in sorted(self.warnings) for notice in self.warnings[group]]
        shared = {notice.code: notice for _, notice in by_group if notice.code in OF_THE_METHOD}
        warnings = [(None, notice) for notice in (*of_the_table, *shared.values())]
        rows: list[int | None] = np.nan_to_num(arrays.pop("rows")).astype(np.int64).tolist()
        for group in self.errors:
            rows[group] = None
        covariance = arrays.pop("covariance", None)
        return BatchResponse(
            groups=names,
            terms=self.terms,
            rows=rows,
            covariance=None if covariance is None else null_rows(covariance),
            crlb=self.crlb,
            models=self.models,
            residuals=self.residuals,
            time=time,
            warnings=[
                GroupNotice(group=name, code=notice.code, detail=notice.detail)
                for name, notice in (*warnings, *((names[g], own) for g, own in by_group if own.code not in shared))
            ],
            errors=[
                GroupNotice(group=names[group], code=error.code, detail=error.detail)
                for group, error in sorted(self.errors.items())
            ],
            **arrays,
        )
