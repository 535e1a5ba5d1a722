"""The SIP endpoint's listen address, admission and trunk settings."""

import re
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Annotated, Literal, Self

from pydantic import Field, FilePath, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from hookflash.graph.errors import AuthorError
from hookflash.lines.sip.uris import HOST_PATTERN, USER_PATTERN

_PREFIX = "HOOKFLASH_SIP_"

Codec = Literal["opus", "g722", "pcmu", "pcma"]
User = Annotated[str, Field(pattern=f"^{USER_PATTERN}$")]
HeaderName = Annotated[str, Field(pattern=r"^[A-Za-z0-9-]{1,63}$")]


class SipSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=_PREFIX, env_ignore_empty=True, hide_input_in_errors=True)

    numbers: Annotated[list[User], NoDecode, Field(min_length=1)] = ["hookflash"]
    secret: SecretStr | None = None
    # baresip reports at most 16 headers, and `InviteFilter` uses five.
    headers: Annotated[list[HeaderName], NoDecode, Field(max_length=11)] = []
    codecs: Annotated[list[Codec], NoDecode, Field(min_length=1)] = ["g722", "pcmu", "pcma", "opus"]
    srtp: Literal["optional", "required"] = "optional"
    certificate: FilePath | None = None
    ca_file: FilePath | None = None
    rtp_ports: str = Field(default="10000-20000", pattern=r"^[0-9]{4,5}-[0-9]{4,5}$")
    rtp_timeout: int = Field(default=30, ge=1)
    hold_timeout: float = Field(default=1800, gt=0)
    transfer_timeout: float = Field(default=30, gt=0)

    trunk: str | None = Field(default=None, pattern=f"^{HOST_PATTERN}$")
    trunk_transport: Literal["udp", "tcp", "tls"] = "udp"
    trunk_user: User | None = None
    trunk_auth_user: User | None = None
    trunk_password: SecretStr | None = None
    trunk_register: bool = True

    @field_validator("numbers", "headers", "codecs", mode="before")
    @classmethod
    def _split_at_commas(cls, value: object) -> object:
        return [part.strip() for part in value.split(",")] if isinstance(value, str) else value

    @field_validator("secret")
    @classmethod
    def _validate_secret(cls, secret: SecretStr | None) -> SecretStr | None:
        if secret is not None and not re.fullmatch(r"[A-Za-z0-9_-]{16,128}", secret.get_secret_value()):
            raise ValueError("use 16 to 128 letters, digits, '-' or '_', as `openssl rand -hex 16` gives")
        return secret

    @field_validator("trunk_password")
    @classmethod
    def _validate_trunk_password(cls, password: SecretStr | None) -> SecretStr | None:
        if password is not None and re.search(r'["\\\x00-\x1f\x7f]', password.get_secret_value()):
            raise ValueError("the SIP stack does not support a quote, a backslash or a control character")
        return password

    @model_validator(mode="after")
    def _validate_trunk_and_ports(self) -> Self:
        if (self.trunk is None) != (self.trunk_user is None):
            raise ValueError(f"set {_PREFIX}TRUNK and {_PREFIX}TRUNK_USER together")
        low, high = map(int, self.rtp_ports.split("-"))
        if not 1024 <= low < high <= 65535:
            raise ValueError(f"{_PREFIX}RTP_PORTS must be an ascending range within 1024-65535")
        return self


@dataclass(frozen=True)
class ListenAddress:
    ip: IPv4Address | IPv6Address
    port: int

    @classmethod
    def parse(cls, text: str) -> Self:
        host, _, port = text.rpartition(":")
        try:
            address = cls(ip_address("127.0.0.1" if host == "localhost" else host.strip("[]")), int(port))
        except ValueError:
            raise AuthorError(f"{text!r} is not a SIP address: use IP:PORT, such as 127.0.0.1:5060") from None
        if not 0 < address.port < 65535:  # TLS uses the next port
            raise AuthorError(f"the SIP port must be from 1 to 65534, not {address.port}")
        return address

    @property
    def host(self) -> str:
        return f"[{self.ip}]" if self.ip.version == 6 else str(self.ip)

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"
