"""Which code wrote a chunk or an artifact. Each says so, so that a stray one shows."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

import pyarrow.parquet as pq

from jaxtv.sweeps.store.manifest import Manifest

_KEY = b"jaxtv"


class Origin(NamedTuple):
    experiment: str
    revision: int
    fingerprint: str
    point: str  # that of the program's entry in the manifest
    derived: str  # JSON of what the config worked out there

    @classmethod
    def of(cls, code: dict[str, Any], program: dict[str, Any]) -> "Origin":
        point, fingerprint = program["point"], program["fingerprint"]
        derived = json.dumps(code["derived"].get(point, {}))
        return cls(code["experiment"], code["revision"], fingerprint, point, derived)

    @classmethod
    def read(cls, file: pq.ParquetFile) -> "Origin | None":
        """None for a chunk that does not say."""
        stored = (file.metadata.metadata or {}).get(_KEY)
        return stored and cls.decode(stored)

    @classmethod
    def decode(cls, stored: bytes) -> "Origin":
        return cls(*(json.loads(stored)[name] for name in cls._fields))

    def encode(self) -> bytes:
        return json.dumps(self._asdict()).encode()

    def metadata(self) -> dict[bytes, bytes]:
        return {_KEY: self.encode()}

    def is_known_to(self, manifest: Manifest, code_version: int) -> bool:
        code = manifest.code[code_version - 1]
        if not code["programs"]:  # its record was lost
            return True
        names = self.point, manifest.upgrades.get(self.point)
        known = code["derived"].get(names[1] or self.point, {})
        if any(repr(known.get(n, x)) != repr(x) for n, x in json.loads(self.derived).items()):
            return False
        programs = [each for each in code["programs"] if each["point"] in names] or code["programs"]
        return any(Origin.of(code, program)[:3] == self[:3] for program in programs)


def disagree(origins: Iterable[Origin | None]) -> bool:
    """Whether these chunks cannot all be from the same code."""
    signed = [origin for origin in origins if origin]
    has_two_names = len({origin[:2] for origin in signed}) > 1
    return has_two_names or len({origin.point for origin in signed}) < len(signed)
