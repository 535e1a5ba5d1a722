"""The SQLAlchemy metadata and column types that all tables use."""

import json
from typing import Any

from sqlalchemy import Dialect, Double, MetaData, Text, TypeDecorator

metadata = MetaData(naming_convention={"ix": "ix_%(table_name)s_%(column_0_N_name)s"})

Timestamp = Double
"""Unix seconds."""


class SafeText(TypeDecorator[str]):
    """Untrusted text. NULs are removed and lone surrogates replaced, because databases reject them."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return None if value is None else value.replace("\0", "").encode(errors="replace").decode()


class Json(TypeDecorator[Any]):
    """JSON stored as ASCII text, which every database accepts regardless of the strings in it."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else json.dumps(value, separators=(",", ":"), default=str)

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else json.loads(value)
