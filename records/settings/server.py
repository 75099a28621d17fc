"""Where `nextlook serve` listens."""

from pydantic import Field

from records.base import Frozen


class ServerSettings(Frozen):
    host: str = "127.0.0.1"
    port: int = Field(default=8780, ge=0, le=65535)
    public_url: str | None = None
    """The address at which people reach the console, for links. By default, the one that it listens on."""

    @property
    def url(self) -> str:
        """Where this machine reaches the service."""
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://{f'[{host}]' if ':' in host else host}:{self.port}"

    @property
    def console_url(self) -> str:
        return (self.public_url or self.url).rstrip("/")
