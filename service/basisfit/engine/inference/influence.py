"""How much each row sways the fit."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from basisfit.engine.numerics.compiled import Floats
from basisfit.engine.rows import Block, Rows
from basisfit_schemas.figures import Influence

FULL_LEVERAGE = 1 - 1e-11  # beyond this a row determines its own fitted value, and its residual tells nothing


@dataclass
class Nothing:
    """The summary of a pass that only writes to arrays."""

    def merge(self, later: Self) -> Self:
        return self


def leverages(rows: Rows, root: Floats, working: Floats) -> tuple[Floats, Floats]:
    """Each row's leverage and whitened residual, for rows in memory. `root` is (p, k), with M = root·root'."""
    leverage, whitened = rows.per_row(), rows.per_row()
    assert leverage is not None and whitened is not None

    def visit(_: Nothing, block: Block) -> None:
        assert block.residual is not None
        images, places = root.T @ block.matrix[:-1], block.span.rows(block.span.lead)
        leverage[places] = np.einsum("kn,kn->n", images, images).clip(max=1)
        whitened[places] = block.residual[0, block.span.lead :]

    rows.accumulate(Nothing, visit, coefficients=working)
    return leverage, whitened


def influence(rows: Rows, root: Floats, working: Floats, sigma: float, parameters: float) -> Influence:
    leverage, whitened = leverages(rows, root, working)
    room = np.where(leverage < FULL_LEVERAGE, 1 - leverage, np.nan)
    studentized = whitened / (sigma * np.sqrt(room))
    return Influence(
        leverage=leverage, studentized=studentized, cooks_distance=studentized**2 * leverage / (parameters * room)
    )
