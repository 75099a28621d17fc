"""Simulated Suricata alerts, whose profile has stream context."""

import random

import orjson

from records.base import iso


def sensor_alerts(count, seed=0):
    rng = random.Random(seed)
    return [
        orjson.dumps(
            {
                "timestamp": iso(1_700_000_000 + number),
                "flow_id": number + 1,
                "event_type": "alert",
                "src_ip": f"10.0.0.{rng.randrange(1, 30)}",
                "dest_ip": f"192.0.2.{rng.randrange(1, 5)}",
                "proto": "TCP",
                "alert": {"gid": 1, "signature_id": (rule := rng.randrange(8)), "signature": f"Simulated «{rule}»"},
            }
        )
        for number in range(count)
    ]
