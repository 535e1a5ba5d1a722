"""Converts `SipSettings` to baresip's configuration. baresip silently ignores unknown keys."""

import ssl

from baresip import Config

from hookflash.lines.sip.settings import ListenAddress, SipSettings

_CODECS = {"opus": "opus/48000/1", "g722": "g722/16000/1", "pcmu": "pcmu", "pcma": "pcma"}


def build_stack_config(address: ListenAddress, settings: SipSettings, headers: tuple[str, ...]) -> Config:
    uses_tls = settings.certificate or settings.ca_file or settings.trunk_transport == "tls"
    directives = {
        "sip_listen": address,
        "sip_transports": "udp,tcp,tls" if uses_tls else "udp,tcp",
        "sip_certificate": settings.certificate,
        "sip_verify_server": "yes",
        # The bundled OpenSSL's default CA path is that of the machine that built it.
        "sip_cafile": uses_tls and (settings.ca_file or ssl.get_default_verify_paths().cafile),
        "rtp_ports": settings.rtp_ports,
        "audio_jitter_buffer_type": "adaptive",  # its delay adds to the latency of every turn
        "audio_jitter_buffer_ms": "20-160",
        # baresip resamples outbound audio. Inbound audio is read before its resampler.
        "ausrc_srate": 16000,
        "ausrc_channels": 1,
        "opus_stereo": "no",
        "opus_sprop_stereo": "no",
        "opus_application": "voip",
        "opus_complexity": 3,
    }
    return Config(
        net_interface=None if address.ip.is_unspecified else str(address.ip),
        max_concurrent_calls=None,
        expose_headers=headers,
        rtp_timeout=settings.rtp_timeout,
        extra_config_text="".join(f"{key} {value}\n" for key, value in directives.items() if value),
    )


def build_direct_account(user: str, address: ListenAddress, settings: SipSettings) -> str:
    """Return an account for one number on any transport. It has no password that a challenge could expose."""
    return _build_account(f"{user}@{address.host}", settings, "regint=0")


def build_trunk_account(settings: SipSettings) -> str:
    """Return the trunk's account. It contains the password and must not be logged."""
    password = settings.trunk_password.get_secret_value() if settings.trunk_password else ""
    return _build_account(
        f"{settings.trunk_user}@{get_trunk_host(settings)}",
        settings,
        f"regint={300 if settings.trunk_register else 0}",
        f"auth_user={settings.trunk_auth_user or settings.trunk_user}",
        f'auth_pass="{password}"',
    )


def get_trunk_host(settings: SipSettings) -> str | None:
    return settings.trunk and f"{settings.trunk};transport={settings.trunk_transport}"


def _build_account(user_at_host: str, settings: SipSettings, *parameters: str) -> str:
    return ";".join(
        [
            f"<sip:{user_at_host}>",
            *parameters,
            "answermode=manual",
            "audio_codecs=" + ",".join(_CODECS[codec] for codec in settings.codecs),
            "video_codecs=none",  # otherwise baresip sends a re-INVITE after it answers
            "dtmfmode=auto",
            "mediaenc=" + ("srtp-mand" if settings.srtp == "required" else "srtp"),
        ]
    )
