"""Simulated rows in the form of UNSW-NB15's partitions."""

import csv
import random

from records.messages import Message


def flows(count, seed=0):
    """Scans are small and have a high time to live; exploits differ from normal traffic only in their service."""
    rng = random.Random(seed)
    rows = []
    for number in range(count):
        label = rng.choice(["Normal", "Normal", "Exploits", "Reconnaissance"])
        scan = label == "Reconnaissance"
        rows.append(
            {
                "id": number + 1,
                "sbytes": rng.randrange(40, 400 if scan else 9000),
                "dbytes": rng.randrange(9000),
                "spkts": rng.randrange(1, 50),
                "dpkts": rng.randrange(50),
                "sload": round(rng.uniform(1, 1e6), 4),
                "dload": round(rng.uniform(0, 1e6), 4),
                "sttl": 254 if scan else 31,
                "service": "ftp" if label == "Exploits" else rng.choice(["http", "dns", "-"]),
                "attack_cat": label,
            }
        )
    return rows


def write_csv(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def messages(bodies, origin="test"):
    return [Message(body, f"{origin}:{n}", f"{origin}:{n}") for n, body in enumerate(bodies, 1)]
