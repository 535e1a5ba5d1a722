"""Settings for the database, retention, recording, webhooks and metrics access."""

from pathlib import Path
from typing import Self

from pydantic import Field, HttpUrl, SecretStr, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from hookflash.graph.errors import AuthorError


class StoreSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="HOOKFLASH_", env_ignore_empty=True)

    data_dir: Path = Path(".hookflash")
    database_url: SecretStr | None = None
    retention_days: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    transcripts: bool = True
    record_audio: bool = False
    worker_timeout: float = Field(default=20.0, gt=0, allow_inf_nan=False)
    webhook_url: HttpUrl | None = Field(default=None, repr=False)
    webhook_secret: SecretStr | None = Field(default=None, min_length=16)
    metrics_token: SecretStr | None = Field(default=None, min_length=16)

    @model_validator(mode="after")
    def _validate_combinations(self) -> Self:
        if self.webhook_url and not self.webhook_secret:
            raise AuthorError(
                "HOOKFLASH_WEBHOOK_URL needs HOOKFLASH_WEBHOOK_SECRET, which signs each request"
            )
        if self.record_audio and not self.transcripts:
            raise AuthorError(
                "HOOKFLASH_RECORD_AUDIO=true conflicts with HOOKFLASH_TRANSCRIPTS=false: "
                "a recording stores the conversation"
            )
        return self
