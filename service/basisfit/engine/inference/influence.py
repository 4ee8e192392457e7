"""How much each row sways the fit."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from basisfit.engine.panels import Band
from basisfit.engine.rows import Block, Rows
from basisfit.numerics.compiled import EPSILON, Floats, allocating_kernel, kernel
from basisfit_schemas.figures import Influence

LEAST_ROOM = 1e-11
ROOM_BY_CONDITION = 20 * EPSILON  # about 100 times the error of a leverage, for each unit of the condition number


@dataclass
class Nothing:
    """The summary of a pass that only writes to arrays."""

    def merge(self, later: Self) -> Self:
        return self


def least_room(lengths: Floats, root: Floats, weights: Floats | None = None) -> Floats:
    """The least 1 - leverage that rounding cannot explain. With less, a row may determine its own fit.

    `lengths` (…, p) are the terms'. With `weights` (m, k) on the columns of `root`, it is one for each of the m.
    """
    scaled = root.mT * lengths[..., None, :]
    squares = np.vecdot(scaled, scaled)
    return LEAST_ROOM + ROOM_BY_CONDITION * np.sqrt(squares.sum(axis=-1) if weights is None else weights @ squares)


def leverages(rows: Rows, root: Floats, working: Floats) -> tuple[Floats, Floats]:
    """Each row's leverage and whitened residual, for rows in memory. `root` is (p, k), with M = root·root'."""
    leverage, whitened = rows.per_row(), rows.per_row()
    assert leverage is not None and whitened is not None

    def visit(_: Nothing, block: Block) -> None:
        assert block.residual is not None
        places = block.span.rows(block.span.lead)
        leverage[places] = leverages_of(block.images(root))
        whitened[places] = block.residual[0, block.span.lead :]

    rows.accumulate(Nothing, visit, coefficients=working, panels=rows.wide_pieces(Band), outputs=len(root))
    return leverage, whitened


def influence(rows: Rows, root: Floats, working: Floats, lengths: Floats, sigma: float, parameters: float) -> Influence:
    leverage, residuals = leverages(rows, root, working)
    distances = np.empty(len(leverage))
    _studentize(leverage, least_room(lengths, root).item(), sigma, parameters, residuals, distances)
    return Influence(leverage=leverage, studentized=residuals, cooks_distance=distances)


@allocating_kernel
def leverages_of(images: Floats) -> Floats:
    """From root'·w̃ (k, n)."""
    leverage = np.zeros(images.shape[1])
    for k in range(len(images)):
        for n in range(len(leverage)):
            total = leverage[n] + images[k, n] ** 2
            leverage[n] = 1.0 if total > 1 else total
    return leverage


@kernel
def room_of(leverage: float, least: float) -> float:
    return 1 - leverage if 1 - leverage > least else np.nan


@kernel
def _studentize(
    leverage: Floats, least: float, sigma: float, parameters: float, residuals: Floats, distances: Floats
) -> None:
    """Overwrites the residuals, and fills in Cook's distances."""
    for n in range(len(leverage)):
        room = room_of(leverage[n], least)
        residuals[n] /= sigma * math.sqrt(room)
        distances[n] = residuals[n] ** 2 * leverage[n] / (parameters * room)
