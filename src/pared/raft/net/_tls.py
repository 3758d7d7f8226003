"""Mutual TLS. A cluster has an authority of its own, and a certificate names its holder's role."""

import os
import ssl
from pathlib import Path
from typing import Any, Literal

from pared._errors import InputError

Certs = str | os.PathLike[str] | None
Role = Literal["node", "client"]

AUTHORITY_FILE = "ca.pem"


def context(certs: Certs, role: Role, *, accepts: bool) -> ssl.SSLContext | None:
    """Return the settings for accepting connections, or for making them."""
    if certs is None:
        return None
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if accepts else ssl.PROTOCOL_TLS_CLIENT)
    tls.minimum_version = ssl.TLSVersion.TLSv1_3
    # Whoever the authority certified as a server is one of ours, wherever it has moved to.
    tls.check_hostname = False
    tls.verify_mode = ssl.CERT_REQUIRED
    files = {AUTHORITY_FILE: tls.load_verify_locations, f"{role}.pem": tls.load_cert_chain}
    for name, load in files.items():
        try:
            load(Path(certs, name))
        except OSError as error:
            raise InputError(
                f"{Path(certs, name)} cannot be loaded: {error.strerror}. "
                "`pared cluster certs DIR` makes the files."
            ) from error
    return tls


def is_node(certificate: dict[str, Any]) -> bool:
    return (("organizationalUnitName", "node"),) in certificate["subject"]
