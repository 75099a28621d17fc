"""Verdicts and traces that arrive as messages: `{"analyst": name, "verdict": {...}}`, or the same with `trace`."""

from collections.abc import Sequence
from functools import partial
from typing import Self

from pydantic import ValidationError, model_validator

from connectors.store import StoreUnavailableError
from features.decoding import decode
from nextlook.labelling.verdicts import record_traces, record_verdicts
from nextlook.runtime import Runtime
from records.access import Caller, Role, account_name
from records.base import Frozen
from records.errors import NextlookError, describe
from records.feedback import Submission, TraceSubmission
from records.messages import DeadLetter, Message, Record
from streams.faults import TROUBLE, note_fault
from streams.pipeline import Pipeline

FEEDBACK = "(feedback)"
"""Stands in a dead letter where an event's has its profile. No profile can have this name."""


class _Feedback(Frozen):
    analyst: str
    verdict: Submission | None = None
    trace: TraceSubmission | None = None

    @model_validator(mode="after")
    def _says_one_thing(self) -> Self:
        if (self.verdict is None) == (self.trace is None):
            raise ValueError("a message holds either a verdict or a trace")
        return self


def take_feedback(runtime: Runtime, pipeline: Pipeline, messages: Sequence[Message]) -> list[DeadLetter]:
    """Returns once each is stored or is a dead letter. A message that comes again adds nothing."""
    sound, records, faulty = decode(messages)
    for message, record in zip(sound, records, strict=True):
        try:
            pipeline.patience.insist(partial(_record, runtime, record, message.stamp))
        except StoreUnavailableError:
            raise
        except ValidationError as error:
            faulty.append((message, describe(error)))
        except NextlookError as error:
            faulty.append((message, str(error)))
        except TROUBLE:
            raise
        except Exception as error:
            faulty.append((message, note_fault(FEEDBACK, "recording", message.place, error)))
    dead = [DeadLetter.of(FEEDBACK, message, cause) for message, cause in faulty]
    pipeline.bury(dead)
    return dead


def _record(runtime: Runtime, record: Record, key: str) -> None:
    feedback = _Feedback.model_validate(record)
    # Nobody signs in to a topic, so what comes from one is an opinion and never ground truth.
    caller = Caller(account_name(feedback.analyst), Role.ANALYST)
    if feedback.verdict:
        record_verdicts(runtime, caller, [feedback.verdict], key=key)
    if feedback.trace:
        record_traces(runtime, caller, [feedback.trace], key=key)
