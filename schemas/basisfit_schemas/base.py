"""The two base classes of all schemas, and the field types that they share."""

from functools import cache, partial
from math import inf
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, GetPydanticSchema, PlainSerializer, PlainValidator, WithJsonSchema
from pydantic_core import core_schema

_set_fields, _set_given, _set_extra, _set_private = (
    vars(BaseModel)[slot].__set__
    for slot in ("__dict__", "__pydantic_fields_set__", "__pydantic_extra__", "__pydantic_private__")
)


class _Frozen(BaseModel):
    model_config = ConfigDict(
        frozen=True, use_attribute_docstrings=True, validate_by_name=True, serialize_by_alias=True
    )

    @classmethod
    def unchecked(cls, **fields: Any) -> Self:
        """From every field, in order, each known to be valid. Unlike `model_construct`, it looks at none."""
        made = object.__new__(cls)
        _set_fields(made, fields)
        _set_given(made, _field_names(cls))
        _set_extra(made, None)
        _set_private(made, None)
        return made


@cache
def _field_names(model: type[BaseModel]) -> set[str]:
    """Frozen models can share one set."""
    return set(model.model_fields)


class Schema(_Frozen):
    """Something that callers send. Nothing is coerced, and nothing unknown is let through."""

    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)

    def updated(self, **fields: Any) -> Self:
        """Likewise in place of `model_copy`."""
        return self.unchecked(**self.__dict__ | fields)

    def _count_given(self, *names: str) -> int:
        return sum(getattr(self, name) is not None for name in names)


class Result(_Frozen):
    """Something that callers receive. In its arrays NaN stands for JSON's null."""


def or_null(*figures: float) -> list[float | None]:
    """What validation makes of each `Figure`."""
    return [figure if -inf < figure < inf else None for figure in figures]


def _finite_or_none(_: Any, __: Any) -> core_schema.CoreSchema:
    finite = core_schema.nullable_schema(core_schema.float_schema(allow_inf_nan=False))
    return core_schema.chain_schema([core_schema.with_default_schema(finite, default=None, on_error="default")])


def _to_lists(values: NDArray[Any]) -> Any:
    if values.dtype.kind != "f":
        return values.tolist()
    return np.where(np.isfinite(values), values, np.array(None)).tolist()


def null_rows(rows: NDArray[np.float64]) -> list[NDArray[np.float64] | None]:
    """The entries of an array along its first axis, with None for each that holds nothing but NaN."""
    are_empty = np.isnan(rows).all(axis=tuple(range(1, rows.ndim)))
    return [None if is_empty else row for row, is_empty in zip(rows, np.ravel(are_empty).tolist())]


_contiguous = partial(np.ascontiguousarray, dtype=np.dtype(np.float64))
_CONTIGUOUS = GetPydanticSchema(lambda _, __: core_schema.no_info_plain_validator_function(_contiguous))


def _flags(values: Any) -> NDArray[np.bool_]:
    return np.ascontiguousarray(values, np.bool_)


def _finite_array(dimensions: int) -> PlainValidator:
    """Takes an array, or lists of real numbers. numpy alone would let "3", true and NaN pass."""

    def validate(values: Any) -> NDArray[np.float64]:
        if isinstance(values, np.ndarray):
            valid = values.dtype.kind in "fiu" and values.ndim == dimensions
        else:
            rows = values if dimensions == 2 and isinstance(values, list) else [values]
            valid = all(
                isinstance(row, list) and len(row) == len(rows[0]) and set(map(type, row)) <= {int, float}
                for row in rows
            )
        try:
            if valid and (array := _contiguous(values)).ndim == dimensions and np.isfinite(array).all():
                return array
        except OverflowError:
            pass
        raise ValueError("must be a list of " + "equally long lists of " * (dimensions - 1) + "finite numbers")

    return PlainValidator(validate)


def _published(item: dict[str, Any], dimensions: int = 1) -> WithJsonSchema:
    for _ in range(dimensions):
        item = {"type": "array", "items": item}
    return WithJsonSchema(item)


_DOUBLE = {"type": "number", "format": "double"}
_DOUBLE_OR_NULL = {"anyOf": [_DOUBLE, {"type": "null"}]}
_AS_LISTS = PlainSerializer(_to_lists)
_Floats = NDArray[np.float64]

Real = Annotated[float, Field(json_schema_extra={"format": "double"})]
Positive = Annotated[Real, Field(gt=0)]
NonNegative = Annotated[Real, Field(ge=0)]
Level = Annotated[Real, Field(gt=0, lt=1)]
Count = Annotated[int, Field(ge=0, lt=2**53)]
PositiveCount = Annotated[int, Field(ge=1, lt=2**53)]
Name = Annotated[str, Field(min_length=1, max_length=1000)]
Names = Annotated[list[Name], Field(fail_fast=True)]
Reals = Annotated[list[Real], Field(fail_fast=True)]
Positives = Annotated[list[Positive], Field(min_length=1, fail_fast=True)]
FiniteVector = Annotated[_Floats, _finite_array(1), _AS_LISTS, _published(_DOUBLE)]
FiniteMatrix = Annotated[_Floats, _finite_array(2), _AS_LISTS, _published(_DOUBLE, 2)]

Figure = Annotated[float | None, GetPydanticSchema(_finite_or_none), WithJsonSchema(_DOUBLE_OR_NULL)]
Vector = Annotated[_Floats, _CONTIGUOUS, _AS_LISTS, _published(_DOUBLE)]
Matrix = Annotated[_Floats, _CONTIGUOUS, _AS_LISTS, _published(_DOUBLE, 2)]
VectorWithGaps = Annotated[_Floats, _CONTIGUOUS, _AS_LISTS, _published(_DOUBLE_OR_NULL)]
RowsWithGaps = Annotated[
    _Floats,
    _CONTIGUOUS,
    PlainSerializer(lambda rows: [None if row is None else _to_lists(row) for row in null_rows(rows)]),
    _published({"anyOf": [{"type": "array", "items": _DOUBLE_OR_NULL}, {"type": "null"}]}),
]
Flags = Annotated[NDArray[np.bool_], PlainValidator(_flags), _AS_LISTS, _published({"type": "boolean"})]
