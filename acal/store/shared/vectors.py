"""One encoder's vectors, in the database."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import LargeBinary, any_, bindparam, delete, func, select
from sqlalchemy.dialects.postgresql import ARRAY, insert

from acal.model.cache import Batch, Failure
from acal.store.shared.tables import Connect, Vector, VectorFailure

_KEYS_A_QUERY = 2000
_KEYS = any_(bindparam("keys", type_=ARRAY(LargeBinary)))


@dataclass(frozen=True)
class DatabaseVectors:
    """Rows are written in the order of their keys, so that two workers cannot deadlock."""

    connect: Connect
    encoder: str

    def size(self) -> int:
        query = select(func.length(Vector.vector)).where(Vector.encoder == self.encoder)
        with self.connect() as connection:
            return connection.scalar(query.order_by(Vector.key).limit(1)) or 0

    def find(self, keys: Sequence[bytes]) -> Iterator[Batch]:
        query = select(Vector.key, Vector.vector).filter_by(encoder=self.encoder)
        with self.connect() as connection:
            for begin in range(0, len(keys), _KEYS_A_QUERY):
                asked = {"keys": keys[begin : begin + _KEYS_A_QUERY]}
                rows = connection.execute(query.where(Vector.key == _KEYS), asked)
                yield [(key, vector) for key, vector in rows]

    def add(self, rows: Batch) -> None:
        values = [{"encoder": self.encoder, "key": key, "vector": v} for key, v in sorted(rows)]
        mended = delete(VectorFailure).filter_by(encoder=self.encoder)
        with self.connect() as connection:
            connection.execute(insert(Vector).on_conflict_do_nothing(), values)
            keys = {"keys": [key for key, _ in rows]}
            connection.execute(mended.where(VectorFailure.key == _KEYS), keys)

    def failures(self) -> dict[bytes, Failure]:
        row = VectorFailure
        query = select(row.key, row.reason, row.tries, row.at).filter_by(encoder=self.encoder)
        with self.connect() as connection:
            return {key: Failure(why, n, at) for key, why, n, at in connection.execute(query)}

    def add_failures(self, reasons: Mapping[bytes, str], at: float) -> None:
        same = {"encoder": self.encoder, "tries": 1, "at": at}
        values = [{"key": key, "reason": reasons[key], **same} for key in sorted(reasons)]
        query = insert(VectorFailure)
        again = {"reason": query.excluded.reason, "tries": VectorFailure.tries + 1, "at": at}
        query = query.on_conflict_do_update(index_elements=["encoder", "key"], set_=again)
        with self.connect() as connection:
            connection.execute(query, values)

    def forget_failures(self) -> None:
        with self.connect() as connection:
            connection.execute(delete(VectorFailure).filter_by(encoder=self.encoder))
