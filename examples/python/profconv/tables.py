"""Reads and writes the tables of a chunk."""

from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import Any

from google.protobuf.unknown_fields import UnknownFieldSet  # type: ignore[import-untyped]

from . import plugin_pb2 as pb
from .model import BinaryID

FIRST_OPTIONAL_FIELD = 1000


def to_text(data: bytes) -> str:
    """Decode so that bytes which are not UTF-8 survive the way back."""
    return data.decode(errors="surrogateescape")


def to_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def rows(table: Any, columns: str) -> Iterator[tuple[int, ...]]:
    """Yield the rows of a table. An empty column but the first stands for zeros."""
    first, *others = (getattr(table, name) for name in columns.split())
    return zip(first, *(column or repeat(0) for column in others), strict=False)


def extend(table: Any, columns: str, new_rows: Iterable[tuple[int, ...]]) -> None:
    for name, values in zip(columns.split(), zip(*new_rows, strict=True), strict=False):
        getattr(table, name).extend(values)


def binary_id(row: Any) -> BinaryID:
    return BinaryID(to_text(row.path), row.build_id, pb.Binary.Origin.Name(row.origin))


def binary_row(identity: BinaryID) -> Any:
    return pb.Binary(path=to_bytes(identity.path), build_id=identity.build_id, origin=identity.origin)


def unknown_fields(message: Any) -> Iterator[int]:
    """Yield the numbers of the fields, at any depth, that only a later release knows."""
    yield from (field.field_number for field in UnknownFieldSet(message))
    for field, value in message.ListFields():
        if field.message_type is not None:
            for inner in [value] if hasattr(value, "ListFields") else value:
                yield from unknown_fields(inner)
