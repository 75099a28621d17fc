"""What the pipeline tells Prometheus."""

from collections.abc import Mapping

from prometheus_client import Counter, Gauge, Histogram

EVENTS = Counter(
    "nextlook_events", "Events by what became of them: stored, repeated, skipped or dead.", ["profile", "outcome"]
)
FAULTS = Counter("nextlook_faults", "Events on which a stage failed unexpectedly.", ["profile", "stage"])
RETRIES = Counter("nextlook_store_retries", "Calls to the store that had to be made again.")
NEWEST_EVENT = Gauge("nextlook_newest_event_timestamp_seconds", "The time of the newest event stored.", ["profile"])
DELIVERY = Histogram("nextlook_delivery_seconds", "From a batch's arrival to the store's confirmation.", ["profile"])
MODEL = Gauge("nextlook_model_info", "1 for the bundle that is serving.", ["profile", "version"])
DRIFT = Gauge("nextlook_drift", "1 if drift has been noticed since the live bundle was made.", ["profile"])
RETRAININGS = Counter("nextlook_retrainings", "Those that the schedule started, by outcome.", ["profile", "outcome"])
DISK_LOW = Gauge("nextlook_disk_low", "1 while intake is paused for want of disk space.")
LAG = Gauge(
    "nextlook_kafka_lag", "Messages that are not yet safe, in the partitions that this worker holds.", ["topic"]
)
LOST = Counter("nextlook_kafka_lost_messages", "Messages that Kafka deleted before they were read.", ["topic"])


def show_lag(lag: Mapping[str, int]) -> None:
    LAG.clear()  # of the topics that have gone to other workers
    for topic, messages in lag.items():
        LAG.labels(topic).set(messages)
