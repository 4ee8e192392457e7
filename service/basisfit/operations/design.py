"""POST /v1/design"""

import math

import numpy as np

from basisfit.budget import Budget
from basisfit.engine.factor import factorize
from basisfit.engine.inference.conditioning import ILL_CONDITIONED, conditioning
from basisfit.engine.inference.influence import leverages
from basisfit.engine.inference.range_check import bound_is_in_range, out_of_range
from basisfit.engine.projection import Projection
from basisfit.errors import InvalidRequest, listed, quoted
from basisfit.operations.job import Job
from basisfit.operations.notices import NOTICES
from basisfit.operations.report import bound_of
from basisfit.tables.table import Table
from basisfit_schemas.fit import EstimateRequest
from basisfit_schemas.planning import DesignRequest, DesignResponse, Target


def design(request: DesignRequest, table: Table, budget: Budget) -> DesignResponse:
    fit = EstimateRequest(basis=request.basis, intercept=request.intercept, time=request.time, noise=request.noise)
    job = Job.of(fit, table.rows, budget)
    job.needs.response = None
    rows = job.estimation_of(job.draw(job.read(table))).rows(request.basis)
    projection = Projection(rows.expansion, factorize(rows))
    if projection.is_deficient:
        raise projection.refusal(projection.undetermined, "or measure at other points")
    sigma, root = job.plan.stated_sigma or 1.0, projection.directions.theta[0]
    variance = sigma * sigma
    crlb = bound_of(root, variance, projection.rows.item(), plug_in=False)
    if crlb is None or not variance > 0 or not bound_is_in_range(projection.term_lengths[0], root, variance):
        raise out_of_range()
    conditions = conditioning(projection)
    is_ill_conditioned = (conditions.scaled or np.inf) > ILL_CONDITIONED
    return DesignResponse(
        terms=rows.expansion.terms,
        crlb=crlb,
        fisher=projection.gram / variance,
        conditioning=conditions,
        leverage=leverages(rows, projection.root[0], np.zeros((2, *projection.target.shape)))[0],
        repeats=request.target and _repeats(request.target, rows.expansion.terms, crlb.standard_errors.tolist()),
        warnings=[*table.warnings, *[NOTICES["ill_conditioned"]] * is_ill_conditioned],
    )


def _repeats(target: Target, terms: list[str], errors: list[float]) -> int:
    if target.term not in terms:
        raise InvalidRequest(f"{quoted(target.term)} is not a term. The terms are {listed(terms)}.", "#/target/term")
    if (ratio := errors[terms.index(target.term)] / target.standard_error) > 2**26:
        raise InvalidRequest(
            "The target would need over 10^15 repeats. Ask for a larger standard error, or change the design.",
            "#/target/standard_error",
        )
    return max(math.ceil(ratio * ratio * (1 - 1e-12)), 1)  # rounding must not add a repeat to an exact fit
