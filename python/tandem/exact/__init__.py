"""Results whose bytes are the same on every device, and on the host.

Each function takes NumPy arrays, which go to the current device, or a device's arrays. With
`reference=True` it runs in plain C on the host, and needs no device.
"""

from ._bytes import aes128_mmo, digest
from ._contract import Objection, Rule, Witness
from ._evidence import CANDIDATE_FIELDS, Evidence
from ._pipeline import Pipeline, evidence, replay

__all__ = [
    "CANDIDATE_FIELDS",
    "Evidence",
    "Objection",
    "Pipeline",
    "Rule",
    "Witness",
    "aes128_mmo",
    "digest",
    "evidence",
    "replay",
]
