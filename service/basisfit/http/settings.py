"""What an operator can set. Each field is read from the variable BASISFIT_ plus its name in capitals."""

import dataclasses
import os
from typing import Annotated, Any

import loky
from pydantic import ByteSize, Field, NonNegativeInt, PositiveFloat, PositiveInt, SecretStr, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from basisfit.budget import Limits

PREFIX = "BASISFIT_"
Size = Annotated[ByteSize, Field(gt=0)]
Origin = Annotated[str, Field(pattern=r"^(\*|[a-z][a-z0-9+.-]*://[^/\s]+)$")]


class Settings(BaseSettings):
    # A refused value may be the key, so errors do not repeat it.
    model_config = SettingsConfigDict(env_prefix=PREFIX, frozen=True, allow_inf_nan=False, hide_input_in_errors=True)

    max_body_bytes: Size = ByteSize(Limits.max_body_bytes)
    max_unpacked_bytes: Size = ByteSize(Limits.max_unpacked_bytes)
    max_rows: PositiveInt = int(Limits.max_rows)
    max_terms: PositiveInt = int(Limits.max_terms)
    max_noise_matrix_rows: PositiveInt = int(Limits.max_noise_matrix_rows)
    max_groups: PositiveInt = int(Limits.max_groups)
    deadline_seconds: PositiveFloat = Limits.deadline_seconds

    max_memory_bytes: Size = ByteSize(4 * 2**30)
    threads: PositiveInt = Field(default_factory=loky.cpu_count)  # heeds the affinity and the container's quota
    max_queue: NonNegativeInt = 64
    queue_seconds: PositiveFloat = 10.0
    transfer_seconds: PositiveFloat = 300.0
    drain_seconds: NonNegativeInt = 0

    api_key: Annotated[SecretStr, Field(min_length=1)] | None = None
    cors_origins: Annotated[list[Origin], NoDecode] = []
    access_log: bool = True

    @field_validator("cors_origins", mode="before")
    @classmethod
    def _split(cls, origins: Any) -> Any:
        return origins.replace(",", " ").split() if isinstance(origins, str) else origins

    @property
    def finish_seconds(self) -> int:
        """What a request that has arrived may still take: a queue to be read, one to be computed, and the deadline."""
        return int(2 * self.queue_seconds + self.deadline_seconds) + 5

    @property
    def limits(self) -> Limits:
        return Limits(**{field.name: getattr(self, field.name) for field in dataclasses.fields(Limits)})


def unknown_variables() -> list[str]:
    """Names that look like settings and are none. Kubernetes makes such names too, so they are no error."""
    known = {PREFIX + name.upper() for name in Settings.model_fields}
    return sorted(name for name in os.environ if name.startswith(PREFIX) and name.upper() not in known)
