"""Settings: `nextlook.toml` in the home folder, overridden by `NEXTLOOK_*` variables."""

import os
import tomllib
from pathlib import Path

from pydantic import ValidationError
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict, SettingsError

from records.errors import NextlookError, describe
from records.settings.batches import BatchSettings
from records.settings.console import ConsoleSettings, OidcSettings
from records.settings.elasticsearch import ElasticsearchSettings
from records.settings.email import EmailSettings
from records.settings.kafka import KafkaSettings
from records.settings.retraining import RetentionSettings, RetrainingSettings
from records.settings.server import ServerSettings
from records.settings.siem import SiemSettings
from records.settings.webhook import WebhookSettings


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="NEXTLOOK_", env_nested_delimiter="__", env_ignore_empty=True, extra="forbid", frozen=True
    )

    server: ServerSettings = ServerSettings()
    console: ConsoleSettings = ConsoleSettings()
    oidc: OidcSettings = OidcSettings()
    elasticsearch: ElasticsearchSettings = ElasticsearchSettings()
    email: EmailSettings = EmailSettings()
    kafka: KafkaSettings = KafkaSettings()
    batches: BatchSettings = BatchSettings()
    retraining: RetrainingSettings = RetrainingSettings()
    retention: RetentionSettings = RetentionSettings()
    siem: SiemSettings = SiemSettings()
    webhook: WebhookSettings = WebhookSettings()

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings


def default_home() -> Path:
    return Path(os.environ.get("NEXTLOOK_HOME") or "~/.nextlook").expanduser().absolute()


def load_settings(home: Path) -> Settings:
    path = home / "nextlook.toml"
    try:
        return Settings(**(tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}))
    except ValidationError as error:
        raise NextlookError(f"settings in {path} or NEXTLOOK_* variables: {describe(error)}") from None
    except SettingsError as error:
        raise NextlookError(f"NEXTLOOK_* variables: {error}") from None
    except ValueError as error:
        raise NextlookError(f"{path}: not TOML in UTF-8: {error}") from None
