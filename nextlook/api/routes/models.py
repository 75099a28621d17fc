"""Bundles, their cards, and which one is live."""

from fastapi import APIRouter

from connectors.bundles import describe_bundle
from nextlook.api.dependencies import Admin, Analyst, Running
from nextlook.learning import models
from records.bundles import Card, Models
from records.errors import NotFoundError

router = APIRouter(prefix="/api/v1/models", tags=["models"])


@router.get("/{profile}")
def list_models(profile: str, service: Running, _: Analyst) -> Models:
    """The profile's bundles with the gate's findings, and how its retraining stands."""
    return models.overview(service.runtime.store, _known(service, profile))


@router.get("/{profile}/{version}")
def model_card(profile: str, version: str, service: Running, _: Analyst) -> Card:
    """What was measured of one bundle: accuracy, calibration, confusion, context use and mean SHAP values."""
    return models.card(service.runtime.store, _of_profile(service, profile, version))


@router.post("/{profile}/{version}/promote")
def promote(profile: str, version: str, service: Running, caller: Admin) -> Models:
    """Make this bundle live, whatever the gate said of it. This also ends the pause after a rollback."""
    models.promote(service.runtime.store, caller.name, _of_profile(service, profile, version))
    return models.overview(service.runtime.store, profile)


@router.post("/{profile}/rollback")
def roll_back(profile: str, service: Running, caller: Admin) -> Models:
    """Go back to the bundle that was live before, and pause automatic promotion."""
    models.roll_back(service.runtime.store, caller.name, _known(service, profile))
    return models.overview(service.runtime.store, profile)


@router.post("/{profile}/resume")
def resume(profile: str, service: Running, caller: Admin) -> Models:
    """Let candidates that pass the gate go live again."""
    models.resume(service.runtime.store, caller.name, _known(service, profile))
    return models.overview(service.runtime.store, profile)


def _known(service: Running, profile: str) -> str:
    if profile not in (names := service.runtime.profile_names()):
        raise NotFoundError(f"no profile {profile!r}: there are {', '.join(names)}")
    return profile


def _of_profile(service: Running, profile: str, version: str) -> str:
    if describe_bundle(service.runtime.store, version).profile != profile:
        raise NotFoundError(f"the bundle {version} is not one of {profile!r}")
    return version
