"""Settings, read from `INDUCTDB_*` environment variables."""

from pathlib import Path
from typing import Literal

import platformdirs
from pydantic import BaseModel, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from inductdb.store.errors import InputError, unknown


class Endpoint(BaseModel):
    """An OpenAI-compatible server. Specs only name it, so no user can send its key elsewhere."""

    url: str
    key: SecretStr | None = None
    server: str = ""
    """A name to know it by in place of its address, where several addresses lead to one model."""
    concurrency: int = Field(default=8, ge=1)
    thinking_tokens: int = Field(default=8192, ge=1)
    """The most that a model which thinks first may write for one rating."""


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="INDUCTDB_", env_ignore_empty=True, env_nested_delimiter="__"
    )

    url: SecretStr | None = None
    home: Path = Field(default_factory=lambda: platformdirs.user_data_path("inductdb"))
    broker_url: SecretStr | None = None
    study_url: str | None = None
    data: Path | None = None
    device: str = "auto"
    precision: Literal["auto", "fp32"] = "auto"
    lease_seconds: float = Field(default=30, gt=0)
    endpoints: dict[str, Endpoint] = {}

    @property
    def cache(self) -> Path:
        return self.home.expanduser() / "cache"

    def endpoint(self, name: str) -> Endpoint:
        if name not in self.endpoints:
            variable = f"INDUCTDB_ENDPOINTS__{name.upper()}"
            fix = f"Set {variable}__URL and {variable}__KEY, or leave it to a worker with --queue."
            raise unknown("endpoint", name, self.endpoints, fix)
        return self.endpoints[name]


def settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        # Pydantic's own text would quote the value, which may be a key.
        first = error.errors()[0]
        variable = "INDUCTDB_" + "__".join(map(str, first["loc"])).upper()
        raise InputError(f"{variable} is not usable: {first['msg']}.") from None
    except SettingsError as error:
        raise InputError(f"An INDUCTDB_ variable is not usable: {error}.") from None
