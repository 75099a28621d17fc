"""Puts the email parser and its context together."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from features.email.addresses import Boundary
from features.email.context import EmailContext
from features.email.erasing import event_without
from features.email.mail import Employee
from features.email.parsing import EmailParser
from features.email.vault import Vault
from features.erasing import honouring
from features.stages import Feed
from records.erasure import Erasure
from records.profile import Profile
from records.settings.email import EmailSettings


def email_feed(
    profile: Profile,
    settings: EmailSettings,
    vault: Vault,
    directory: Callable[[], Mapping[str, Employee]] = dict,
    erasures: Callable[[], Sequence[Erasure]] = list,
    kept_days: float = math.inf,
) -> Feed:
    """`directory` and `erasures` are asked at every batch, so that a running service follows their changes."""
    boundary = Boundary(settings)
    parser = EmailParser(profile, boundary, vault, directory)
    feed = Feed(profile, parser, partial(EmailContext, profile, settings, vault, kept_days), export=parser.seal)
    return honouring(feed, erasures, partial(event_without, boundary, vault))
