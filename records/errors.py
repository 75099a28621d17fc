"""Errors that are meant for the person who caused them."""

from pydantic import ValidationError


class NextlookError(Exception):
    """Something that the user can mend. The message names the place and the cause."""


class NotFoundError(NextlookError):
    """The thing asked for does not exist."""


class ConflictError(NextlookError):
    """Someone else holds or has changed the thing."""


class ForbiddenError(NextlookError):
    """The caller may not do this."""


class UnconfiguredError(NextlookError):
    """A setting is missing or wrong. The events are not at fault, so their source keeps them until it is mended."""


def describe(error: ValidationError) -> str:
    """Pydantic's findings on one line, each behind the key that it concerns."""
    findings = []
    for finding in error.errors():
        key = ".".join(map(str, finding["loc"]))
        cause = finding["msg"].removeprefix("Value error, ")
        findings.append(f"{key}: {cause}" if key else cause)
    return "; ".join(findings)
