"""Whitened rows of [W | y], made in blocks, as often as they are needed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from threading import get_ident
from typing import Any, Concatenate, NamedTuple

import numpy as np

from basisfit.engine import threads
from basisfit.engine.bases.piece import Piece
from basisfit.engine.expansion import Expansion
from basisfit.engine.panels import Band, Panel, images_of
from basisfit.engine.sample import Sample, Source, Span, Summary, shares
from basisfit.engine.whitening import WHITE, Whitener
from basisfit.numerics.compiled import Floats, Integers, copy, kernel
from basisfit.numerics.double_double import subtract_exact_multiple, two_sum

# Smaller blocks would suit the cache better, but threads would lose more than that in waiting for the GIL.
BLOCK_VALUES, BLOCK_ROWS = 2**18, 2**16
PANELS_FROM_VALUES = 2**17  # panels are plain float64, so they are used only where they save real time
MOST_SHARES, SHARE_BLOCKS = 8, 4  # a thread takes a share of the rows at a time, if possible of this many blocks


@dataclass(slots=True)
class Block:
    """One term in each row and the response in the last, in double-double. Columns past the span's end are spare.

    If m responses share the rows, the last m rows are theirs. Only factoring and `measure` take such a block.
    """

    span: Span
    high: Floats
    low: Floats
    panels: list[Panel]
    terms: Integers | None  # if there are panels, which term each row holds
    bounds: Integers  # the span's, less any history
    residual: Floats | None = None  # (2m, n): the two parts of each, whitened
    raw_residual: Floats | None = None  # the same before whitening

    @property
    def matrix(self) -> Floats:
        return self.high[:, self.span.lead : len(self.span)]

    def images(self, vectors: Floats) -> Floats:
        """See `images_of`. Any panels must be bands."""
        return images_of(vectors, self.matrix[:-1], self.terms, self.panels)


class _Shape(NamedTuple):
    """That of the blocks of one pass."""

    size: int
    length: int
    behind: int
    is_rough: bool
    pieces: Sequence[Piece]
    terms: Integers | None


@dataclass
class Rows:
    source: Source
    expansion: Expansion
    whitener: Whitener
    _only_block: Block | None = None  # a small sample is expanded once

    @property
    def sample(self) -> Sample:
        """Within `reduce`, the part at hand."""
        assert isinstance(self.source, Sample)
        return self.source

    @property
    def width(self) -> int:
        """That of [W | y]."""
        return len(self.expansion.terms) + (len(self.sample.responses if self.expansion.response else ()) or 1)

    def per_row(self) -> Floats | None:
        """None if the rows are not in memory."""
        return self.source.per_row() if isinstance(self.source, Sample) else None

    def reduce(self, task: Callable[Concatenate["Rows", ...], Summary], *arguments: Any, behind: int = 0) -> Summary:
        """Merges the summaries that `task(rows, *arguments)` makes of each part of the source."""
        if isinstance(self.source, Sample):
            return task(self, *arguments)
        on_part = partial(_on_part, task, self.expansion, self.whitener, arguments)
        return self.source.reduce(on_part, behind + self.whitener.behind)

    def accumulate(
        self,
        start: Callable[[], Summary],
        visit: Callable[[Summary, Block], None],
        *,
        coefficients: Floats | None = None,
        panels: Sequence[Piece] = (),
        behind: int = 0,
        length: int = 0,
        outputs: int = 0,
        is_rough: bool = False,
    ) -> Summary:
        """Visits each block of one part, in order within each thread's share, and merges the shares.

        With `coefficients` (2, g, p), blocks come with their residuals. The pieces in `panels` come as such.
        A block reaches `behind` rows back, and holds at least `length` rows if there are that many.
        `outputs` is how many numbers `visit` makes of each row. `is_rough` says that terms may be off by a rounding
        or two, and need no `low`.
        """
        if self._only_block is None or panels or outputs * len(self._only_block.span) > BLOCK_VALUES:
            sample, terms = self.sample, self.expansion.places_beside(panels) if panels else None
            size, behind = self.width if terms is None else len(terms), behind + self.whitener.behind
            length = max(length, behind, block_rows(max(size + 4 * len(panels), 2 * outputs)))
            if panels or (sample.count > length and not self.whitener.needs_all_rows):
                shape = _Shape(size, length, behind, is_rough, panels, terms)
                return self._accumulate_in_shares(start, visit, coefficients, shape)
            if not sample.count:
                return start()
            span = sample.whole()
            both = np.zeros((2, size, span.stop - span.start))
            self._only_block = self._expand(span, both[0], both[1], (), None)
        summary, block = start(), self._only_block
        block.span.sample.budget.check()
        if self.whitener is not WHITE:
            block = Block(block.span, block.high.copy(), block.low.copy(), [], None, block.bounds)
        visit(summary, self._finish(block, coefficients))
        return summary

    def whitened_by(self, whitener: Whitener) -> "Rows":
        return Rows(self.source, self.expansion, whitener, self._only_block)

    def wide_pieces(self, *panel_types: type) -> Sequence[Piece]:
        """Those best held as panels, all of one of these types."""
        sample, expansion = self.sample, self.expansion
        if sample.count * (len(expansion.terms) + 1) <= PANELS_FROM_VALUES or expansion.groups > 1 or sample.context:
            return ()
        return expansion.wide_pieces([kind for kind in panel_types if kind in self.whitener.panel_types])

    def _accumulate_in_shares(
        self,
        start: Callable[[], Summary],
        visit: Callable[[Summary, Block], None],
        coefficients: Floats | None,
        shape: _Shape,
    ) -> Summary:
        sample, (size, length, behind, is_rough, pieces, terms) = self.sample, shape
        buffers: dict[int, Floats] = {}  # one for each thread

        def visit_share(share: tuple[int, int]) -> Summary:
            if get_ident() not in buffers:
                buffers[get_ident()] = _aligned_empty(size * (1 if is_rough else 2), length + behind)
                buffers[get_ident()][size:] = 0
            summary, buffer = start(), buffers[get_ident()]
            high, low = buffer[:size], buffer[size:]
            for span in sample.spans(*share, length, behind):
                visit(summary, self._finish(self._expand(span, high, low, pieces, terms), coefficients))
            return summary

        # Groups are spread over threads by their caller; and each share costs a summary of p² numbers.
        most = MOST_SHARES if len(self.expansion.terms) < 500 else 2
        most = most if self.expansion.groups == 1 and sample.count > length else 1
        cuts = shares(sample.bounds.item(0), sample.bounds.item(-1), length * SHARE_BLOCKS, most)
        return reduce(lambda a, b: a.merge(b), threads.spread(visit_share, cuts))

    def _expand(self, span: Span, high: Floats, low: Floats, pieces: Sequence[Piece], terms: Integers | None) -> Block:
        bounds = span.bounds
        if span.lead:
            bounds = bounds.copy()
            bounds[0] = span.lead
        return Block(span, high, low, self.expansion.fill(span, high, low, pieces), terms, bounds)

    def _finish(self, block: Block, coefficients: Floats | None) -> Block:
        """Takes residuals, which is exact only before whitening, and then whitens."""
        span = block.span
        if coefficients is not None:
            dense = coefficients if block.terms is None else coefficients.take(block.terms[:-1], axis=2)
            block.residual = np.empty((2 * (len(block.high) - dense.shape[2]), span.stop - span.start))
            _residuals(block.high, block.low, span.bounds, span.group, dense, block.residual)
            for panel in block.panels:
                panel.subtract_from(block.residual[0], coefficients[0, 0])
            block.raw_residual = block.residual
        if self.whitener is not WHITE:
            arrays = [block.high, *(panel.values for panel in block.panels if isinstance(panel, Band))]
            if block.residual is not None and block.raw_residual is not None:
                block.raw_residual = block.raw_residual.copy()
                arrays += [block.low, block.residual]
            self.whitener.apply(span, arrays)
        return block


def block_rows(width: int) -> int:
    return min(max(BLOCK_VALUES // width // 64 * 64, 512), BLOCK_ROWS)


def _on_part(
    task: Callable[..., Summary], expansion: Expansion, whitener: Whitener, arguments: tuple[Any, ...], part: Sample
) -> Summary:
    return task(Rows(part, expansion, whitener), *arguments)


def _aligned_empty(size: int, length: int) -> Floats:
    """(size, ≥ length), with each row on a cache line of its own, and no two rows on the same cache set."""
    length = (length + 7) // 16 * 16 + 8
    memory = np.empty(size * length + 8)
    skip = -memory.ctypes.data % 64 // 8
    return memory[skip : skip + size * length].reshape(size, length)


@kernel
def _residuals(high: Floats, low: Floats, bounds: Integers, group: int, coefficients: Floats, out: Floats) -> None:
    terms = coefficients.shape[2]
    for s in range(len(bounds) - 1):
        for start in range(bounds[s], bounds[s + 1], 512):
            stop = min(start + 512, bounds[s + 1])
            for m in range(len(high) - terms):
                values, rests = out[2 * m, start:stop], out[2 * m + 1, start:stop]
                copy(values, high[terms + m, start:])
                copy(rests, low[terms + m, start:])
                for j in range(terms):
                    multiple = (coefficients[0, group + s + m, j], coefficients[1, group + s + m, j])
                    subtract_exact_multiple(values, rests, multiple, high[j, start:], low[j, start:])
                for n in range(len(values)):
                    values[n], rests[n] = two_sum(values[n], rests[n])
