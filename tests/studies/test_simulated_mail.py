from collections import Counter

import numpy as np
import orjson
from sklearn.metrics import average_precision_score

from features.email.addresses import addresses
from records.base import digest
from studies.mail_features import labelled_mail
from studies.simulated_mail import Company, enron_contacts


def test_the_stream_is_frozen():
    """Published figures rest on it."""
    company = Company(seed=1, senders=20)
    assert (
        digest(orjson.dumps([company.directory(), list(company.mail(200, rate=0.1))]))
        == "e04f3da080c7986240122001caa25484"
    )


def test_it_keeps_to_its_rate_its_directory_and_reserved_domains():
    company = Company(seed=2, senders=30)
    records = list(company.mail(1000, rate=0.02))
    assert Counter(record.get("label") for record in records) == {"normal": 980, "anomalous": 20, None: 500}
    assert [record["time"] for record in records] == sorted(record["time"] for record in records)
    assert {r["sender"] for r in records if "label" in r} <= {row["address"] for row in company.directory()}
    assert all(address.endswith((".example", "@example.com")) for address in addresses(str(records).replace("'", " ")))


def test_no_single_feature_separates_the_classes_but_novelty_beats_chance():
    history = labelled_mail(4000, seed=3, rate=0.02, senders=40)
    anomalous, columns = np.array(history.labels) == "anomalous", np.nan_to_num(history.table.numbers.T, nan=-1)
    assert max(average_precision_score(anomalous, sign * column) for column in columns for sign in (1, -1)) < 0.5
    assert average_precision_score(anomalous, history.novelty) > 5 * anomalous.mean()


def test_it_can_follow_enrons_times_and_pairs(data):
    contacts = list(enron_contacts(data / "email" / "enron-contacts-undirected.csv.gz", 300))
    records = list(Company(seed=1).mail_along(contacts, rate=0.1))
    assert len({record["sender"] for record in records}) == len({employee for _, employee, _ in contacts})
    assert {record["label"] for record in records} == {"normal", "anomalous"}
    assert records[0]["time"].startswith("2000-01")
    assert "enron" not in str(records)
