"""What a request asks of the engine, with its defaults filled in and its unsound combinations refused."""

from typing import NamedTuple

from basisfit.errors import InvalidRequest
from basisfit_schemas.fit import EstimateRequest
from basisfit_schemas.noise import STATED_KINDS
from basisfit_schemas.regularizer import Criterion, Regularizer, Select

STRENGTHS = ("lambda", "size")


class Plan(NamedTuple):
    request: EstimateRequest
    stated_sigma: float | None
    estimates_rho: bool
    select: Select | None = None  # the caller's, or the one that a regularizer without a strength implies
    criterion: Criterion | None = None
    chooses_basis: bool = False
    chooses_strength: bool = False
    by_size: bool = False
    standardize: bool = False


def make_plan(request: EstimateRequest) -> Plan:
    noise, regularizer, select = request.noise, request.regularizer, request.select
    sigma = noise.sigma if noise.kind == "known" else 1.0 if noise.kind in STATED_KINDS else None
    estimates_rho = noise.kind == "ar1" and noise.rho is None
    if regularizer is None and select is None:
        return Plan(request, sigma, estimates_rho)

    over = select.over if select else None
    chooses_basis = over not in (None, *STRENGTHS)
    if regularizer is None:
        if not chooses_basis:
            raise InvalidRequest(f"Choosing `{over}` needs a `regularizer`. Add one.", "#/select/over")
        return Plan(request, sigma, estimates_rho, select, _criterion(select, "aicc"), chooses_basis)

    _check_regularizer(request, regularizer, over)
    chooses = over in STRENGTHS or not regularizer.names_strength
    by_size = regularizer.kind == "l0" and (over == "size" or (over != "lambda" and regularizer.lambda_ is None))
    if chooses and select is None:
        select = Select(over="size" if by_size else "lambda")
    standardize = regularizer.standardize
    if standardize is None:
        is_named = not chooses or (over == "lambda" and select is not None and select.values is not None)
        standardize = not is_named and not vars(regularizer).get("difference_order")
    criterion = _criterion(select, "aicc" if regularizer.kind == "ridge" else "kfold")
    return Plan(request, sigma, estimates_rho, select, criterion, chooses_basis, chooses, by_size, standardize)


def prior_of(regularizer: Regularizer) -> float | None:
    return vars(regularizer).get("prior_sigma") or vars(regularizer).get("prior_scale")


def _criterion(select: Select | None, default: Criterion) -> Criterion | None:
    if select is None:
        return None
    criterion = select.criterion or ("kfold" if select.fold_column else default)
    if select.fold_column and criterion != "kfold":
        raise InvalidRequest(
            f"`fold_column` has no meaning for the criterion `{criterion}`. Use `kfold`.", "#/select/fold_column"
        )
    if select.rule == "one_se" and criterion not in ("kfold", "loo"):
        raise InvalidRequest(
            f"The rule `one_se` needs scores with standard errors, which `{criterion}` lacks. "
            "Set `criterion` to `kfold` or `loo`.",
            "#/select/rule",
        )
    return criterion


def _check_regularizer(request: EstimateRequest, regularizer: Regularizer, over: str | None) -> None:
    if over == "size" and regularizer.kind != "l0":
        raise InvalidRequest(f"Only `l0` has a `size`. For `{regularizer.kind}`, choose `lambda`.", "#/select/over")
    if prior_of(regularizer) and request.noise.kind not in STATED_KINDS:
        raise InvalidRequest(
            "A prior needs a stated noise to be weighed against. Set `noise` to `known`, `per_point` or "
            "`covariance`, or give `lambda`.",
            f"#/regularizer/{regularizer.alternative}",
        )
    if (method := request.covariance_method.kind) in ("hc3", "hac"):
        raise InvalidRequest(
            f"`{method}` is a covariance of least squares, and has no meaning with the regularizer "
            f"`{regularizer.kind}`. Use `bootstrap`, or leave out one of the two.",
            "#/covariance_method",
        )
    if vars(regularizer).get("difference_order") and all(spec.kind not in ("bspline", "fir") for spec in request.basis):
        raise InvalidRequest(
            "`difference_order` smooths `bspline` and `fir` bases, and the model has none. Leave it out.",
            "#/regularizer/difference_order",
        )
