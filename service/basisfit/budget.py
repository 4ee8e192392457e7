"""What one request may spend: sizes that are checked beforehand, and time that is checked as the work goes on."""

import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from basisfit.errors import DeadlineExceeded, TooLarge

Item = TypeVar("Item")


class OverLimit(TooLarge):
    """Says which of the `Limits` was passed, and with what amount."""

    limit: str
    amount: float


@dataclass(frozen=True)
class Limits:
    """The server's defaults. Each has the setting BASISFIT_ plus its name in capitals."""

    max_body_bytes: float = 256 * 2**20
    max_unpacked_bytes: float = 2**30
    max_rows: float = 20_000_000
    max_terms: float = 2_000
    max_noise_matrix_rows: float = 5_000
    max_groups: float = 1_000_000
    deadline_seconds: float = 60.0

    def check(self, limit: str, amount: float, what: str) -> None:
        """Refuses an `amount` of `what` (a plural noun) that is over the named limit."""
        if amount > (most := getattr(self, limit)):
            shown = f"{int(amount):,}" if amount < 1e18 else "over 10^18"
            error = OverLimit(
                f"The request needs {shown} {what}, and the limit is {int(most):,}. "
                f"Ask for fewer, or raise BASISFIT_{limit.upper()} on the server."
            )
            error.limit, error.amount = limit, amount
            raise error


# In process and on the command line, only sizes that no machine could hold are refused.
LOCAL_LIMITS = Limits(math.inf, math.inf, 2**33, 50_000, math.inf, math.inf, math.inf)


@dataclass
class Budget:
    """Every long loop calls `check`. Another thread may set `cancelled`."""

    limits: Limits = LOCAL_LIMITS
    started: float = field(default_factory=time.monotonic)
    cancelled: bool = False

    def check(self) -> None:
        if self.cancelled or time.monotonic() - self.started > self.limits.deadline_seconds:
            raise DeadlineExceeded(
                f"The work did not finish within {self.limits.deadline_seconds:g} s. Ask for fewer rows, terms, "
                "candidates or samples, or raise BASISFIT_DEADLINE_SECONDS on the server."
            )

    def search_seconds(self) -> float:
        """What is left for a search that can stop early, after keeping some time back to report its result."""
        allowed = self.limits.deadline_seconds
        return 0.85 * (allowed if math.isfinite(allowed) else Limits.deadline_seconds) - (
            time.monotonic() - self.started
        )

    def watch(self, items: Iterable[Item]) -> Iterator[Item]:
        """Checks before each."""
        for item in items:
            self.check()
            yield item
