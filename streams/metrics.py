"""What the pipeline tells Prometheus."""

from prometheus_client import Counter, Gauge, Histogram

EVENTS = Counter(
    "nextlook_events", "Events by what became of them: stored, repeated, skipped or dead.", ["profile", "outcome"]
)
RETRIES = Counter("nextlook_store_retries", "Calls to the store that had to be made again.")
NEWEST_EVENT = Gauge("nextlook_newest_event_timestamp_seconds", "The time of the newest event stored.", ["profile"])
DELIVERY = Histogram("nextlook_delivery_seconds", "From a batch's arrival to the store's confirmation.", ["profile"])
MODEL = Gauge("nextlook_model_info", "1 for the bundle that is serving.", ["profile", "version"])
