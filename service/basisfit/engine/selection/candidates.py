"""The bases that a selection or a sweep tries."""

from collections.abc import Sequence

import numpy as np

from basisfit.engine.bases import FAMILIES
from basisfit.engine.survey import Survey
from basisfit.errors import InvalidRequest
from basisfit_schemas.basis import Basis, GaussianBasis

OWNERS = {
    "degree": ("polynomial", "bspline"),
    "harmonics": ("fourier",),
    "taps": ("fir",),
    "delay": ("fir",),
    "count": ("gaussian", "bspline"),
    "width": ("gaussian",),
}
MOST_DEFAULT_TERMS = 300


def least_value(over: str, kind: str | None) -> int:
    return int(over in ("harmonics", "taps", "rows") or (over, kind) == ("count", "gaussian"))


def check_values(values: Sequence[float], over: str, kind: str | None, field: str) -> None:
    """`field` is `select` or `sweep`."""
    least, most = least_value(over, kind), 20 if (over, kind) == ("degree", "bspline") else 2**53
    for index, value in enumerate(values):
        if over == "width" and value <= 0:
            rule = "greater than 0"
        elif over == "lambda" and value < 0:
            rule = "0 or more"
        elif over not in ("width", "lambda") and not (least <= value <= most and value == int(value)):
            rule = f"a whole number from {least} to {most:,}"
        else:
            continue
        raise InvalidRequest(f"Each `{over}` must be {rule}, and one is {value:g}.", f"#/{field}/values/{index}")


def tuned_basis(specs: Sequence[Basis], over: str, index: int, field: str) -> Basis:
    if index >= len(specs) or specs[index].kind not in OWNERS[over]:
        found = f"is `{specs[index].kind}`" if index < len(specs) else "does not exist"
        raise InvalidRequest(
            f"`{over}` belongs to a {' or '.join(f'`{kind}`' for kind in OWNERS[over])} basis, but basis {index} "
            f"{found}. Set `{field}.basis` to the index of one, counted from 0.",
            f"#/{field}/basis",
        )
    if over == "count" and getattr(specs[index], "center_points", None):
        raise InvalidRequest(
            "`count` spaces centres along one input, and cannot replace `center_points`.", f"#/{field}"
        )
    return specs[index]


def with_value(specs: Sequence[Basis], over: str, index: int, value: float) -> list[Basis]:
    update: dict[str, float | None] = {over: value if over == "width" else int(value)}
    if over == "count":
        update["knots" if specs[index].kind == "bspline" else "centers"] = None
    return [*specs[:index], specs[index].updated(**update), *specs[index + 1 :]]


def default_counts(spec: Basis, over: str, rows: int) -> list[float]:
    """The useful range of any setting but `width`. It leaves most rows to estimate the noise from."""
    first = 2 if (over, spec.kind) == ("count", "gaussian") else least_value(over, spec.kind)
    last = {"degree": 12 if spec.kind == "polynomial" else 5, "harmonics": 12, "taps": 64, "delay": 32, "count": 24}[
        over
    ]
    if spec.kind == "fir":
        last = min(last, rows // 4)
    values = [first]
    for value in range(first + 1, last + 1):
        terms = FAMILIES[spec.kind].count(with_value([spec], over, 0, value)[0], len)
        if over != "delay" and terms > min(MOST_DEFAULT_TERMS, max(2 * rows // 3, 1)):
            break
        values.append(value)
    return [float(value) for value in values]


def default_widths(spec: GaussianBasis, survey: Survey) -> list[float]:
    """Around the distance between neighbouring centres."""
    ranges = [(spec.range.lower, spec.range.upper)] if spec.range else list(map(survey.range_of, spec.inputs))
    count = FAMILIES[spec.kind].count(spec, len)
    spacing = max(upper - lower for lower, upper in ranges) / max(count ** (1 / len(spec.inputs)) - 1, 1)
    return ((spacing or 1.0) * np.geomspace(1 / 8, 8, 19)).tolist()
