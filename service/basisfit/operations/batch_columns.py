"""The columnar response of a batch, filled in as slabs and single groups finish, in any order."""

from collections.abc import Callable

import numpy as np

from basisfit.engine.inference.conditioning import scaled_condition
from basisfit.engine.inference.figures import figures_of
from basisfit.engine.inference.uncertainty import reported_root, standard_errors, uncertainty
from basisfit.engine.selection.choice import Choice
from basisfit.engine.solution import Solution
from basisfit.errors import InvalidRequest
from basisfit.numerics.compiled import Floats, Integers, Mask
from basisfit.operations import notices
from basisfit.operations.groups import Groups
from basisfit.operations.job import Job
from basisfit.operations.report import bound_of
from basisfit.operations.stored_model import make_model
from basisfit_schemas.base import null_rows
from basisfit_schemas.batch import BatchRequest, BatchResponse, GroupNotice
from basisfit_schemas.dataset import Notice, TimeAxis
from basisfit_schemas.figures import Crlb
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
        self.arrays = {name: np.empty((count, *shape)) for name, shape in shapes.items()}  # each group writes its own
        self.residuals = np.full(max(rows, groups.starts[-1]), np.nan) if "residuals" in self.include else None
        self.crlb: list[Crlb | None] | None = [None] * count if "crlb" in self.include else None
        self.models: list[Model | None] | None = [None] * count if "models" in self.include else None
        self.warnings: dict[int, list[Notice]] = {}
        self.errors: dict[int, InvalidRequest] = {}

    def record(
        self,
        first: int,
        solution: Solution,
        choice: Choice | None,
        is_wanted: Mask,
        dropped: Integers | None,
        job_of: Callable[[int], Job],
    ) -> Mask:
        """Takes a stack of groups from `first` on, or one alone. Returns those wanted whose figures are in range."""
        projection, own = solution.projection, figures_of(solution, slice(None))
        is_done = is_wanted & (own.is_in_range > 0)
        if not np.count_nonzero(is_done):
            return is_done
        errors, has_full_rank = uncertainty(solution, own.sigma[:, None, None]), not projection.is_deficient
        if errors.sampling and errors.kind in ("hc3", "hac"):  # alone, a group without one is told why
            is_done &= ~np.isnan(errors.sampling.working).any(axis=(1, 2))
        root, condition = reported_root(solution, errors), scaled_condition(projection) if has_full_rank else np.nan
        self._write(
            slice(first, first + len(is_done)),
            coefficients=solution.theta,
            standard_errors=None if root is None else standard_errors(root),
            sigma=own.sigma,
            rss=solution.residuals.rss,
            r_squared=own.r_squared,
            chi2_p_value=own.chi2_p_value,
            max_residual=solution.residuals.largest / own.sigma,
            rows=projection.rows,
            condition=condition,
            strength=solution.strength[:, 0],
            covariance=_covariances(root) if root is not None and "covariance" in self.include else None,
            residuals=solution.residual_values,
        )
        for index in () if dropped is None else np.flatnonzero(dropped * is_done).tolist():
            self._warn(first + index, notices.of_dropped(dropped[index]))  # type: ignore[index]
        codes = notices.by_group(solution, own, condition)
        for code, applies in codes.items():
            for index in (applies & is_done).nonzero()[0].tolist():
                self._warn(first + index, [notices.NOTICES[code]])
        of_method = [notices.NOTICES[code] for code in notices.of_method(solution, choice, errors)]
        for index in np.flatnonzero(is_done).tolist() if self.crlb or self.models else ():
            group, sigma = first + index, own.sigma[index]
            if self.crlb and has_full_rank:
                unit_root, rows = projection.directions.theta[index], projection.rows[index]
                self.crlb[group] = bound_of(
                    unit_root, own.bound_variance[index], rows, not solution.reduction.plan.stated_sigma
                )
            if self.models:
                warnings = self.warnings.get(group, []) + of_method
                self.models[group] = make_model(job_of(group), solution, index, errors, sigma, warnings)
        self._warn(first + int(is_done.argmax()), of_method)  # those of a stack are said of the whole batch
        return is_done

    def _write(self, groups: slice, residuals: Floats | float | None, **figures: Floats | float | None) -> None:
        for name, array in self.arrays.items():
            array[groups] = np.nan if (figure := figures.get(name)) is None else figure
        if self.residuals is not None:
            self.residuals[self.groups.rows(groups.start, groups.stop)] = residuals

    def _warn(self, group: int, warnings: list[Notice]) -> None:
        if warnings:
            self.warnings.setdefault(group, []).extend(warnings)

    def record_failure(self, group: int, error: InvalidRequest) -> None:
        self._write(slice(group, group + 1), residuals=np.nan, rows=0)
        self.errors[group] = error.with_traceback(None)  # the frames would keep the group's arrays alive

    def response(self, time: TimeAxis | None, of_the_table: list[Notice]) -> BatchResponse:
        names, arrays = self.groups.names, self.arrays
        by_group = [(group, notice) for group in sorted(self.warnings) for notice in self.warnings[group]]
        shared = {notice.code: notice for _, notice in by_group if notice.code in OF_THE_METHOD}
        warnings = [(None, notice) for notice in (*of_the_table, *shared.values())]
        rows: list[int | None] = arrays.pop("rows").astype(np.int64).tolist()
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


def _covariances(root: Floats) -> Floats:
    """A group has none if any of its terms is undetermined."""
    matrices = root @ root.mT
    matrices[np.isnan(matrices).any(axis=(1, 2))] = np.nan
    return matrices
