"""The stated limits on input. docs/limits.md gives them to users."""

EVENT_BYTES = 1 << 20
EVENT_DEPTH = 64
EVENT_KEYS = 20_000
REQUEST_BYTES = 64 << 20  # after decompression
REQUEST_EVENTS = 200_000
WAITING_BYTES = 128 << 20  # of all the requests with events that one service holds at once
LINE_BYTES = 256  # what each of their lines counts for, beside its text
JSON_REQUEST_BYTES = 2 << 20  # of a request with verdicts or traces
WAITING_JSON_BYTES = 4 << 20
SMALL_REQUEST_BYTES = 64 << 10  # of any other request; so much of feedback is not counted as waiting
HEAD_BYTES = 64 << 10  # a request's address and headers
PROFILE_BYTES = 1 << 20
GROUPS = 24
FEATURES = 512
CLASSES = 64
FEEDBACK_AT_ONCE = 10_000  # verdicts or traces in one submission
NOTE_CHARACTERS = 4000
TRACE_STEPS = 500
BATCH_ITEMS = 500
EMAIL_RECIPIENTS = 2000  # of one email; Exchange Online allows 1,000 and Gmail 2,000
EMAIL_ATTACHMENTS = 500
PAGE_RECORD_BYTES = 32  # the least that the records of a page of emails may average
OPEN_EMAILS = 50_000  # held in memory for records that come late
FUTURE_SECONDS = 300  # how far a source's clock may run ahead before its times count as being in the future
