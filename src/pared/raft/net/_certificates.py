"""Making a cluster's authority, and the certificates of its nodes and clients."""

import datetime
import ipaddress
import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from pared._errors import InputError
from pared.raft.net._tls import AUTHORITY_FILE

VALID_DAYS = 3_650

_PEM = serialization.Encoding.PEM
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_CLIENT, _SERVER = ExtendedKeyUsageOID.CLIENT_AUTH, ExtendedKeyUsageOID.SERVER_AUTH
_SIGNS_CERTIFICATES = x509.KeyUsage(
    digital_signature=False,
    content_commitment=False,
    key_encipherment=False,
    data_encipherment=False,
    key_agreement=False,
    key_cert_sign=True,
    crl_sign=True,
    encipher_only=False,
    decipher_only=False,
)


def make_certificates(directory: str | os.PathLike[str], hosts: Iterable[str] = ()) -> None:
    """Write `ca.pem`, `ca-key.pem`, `node.pem` and `client.pem`, for their owner's eyes only.

    A node needs `ca.pem` and `node.pem`, and a client `ca.pem` and `client.pem`. Raft checks no
    host names, but HTTPS clients do: `hosts` are those that `node.pem` is good for, with loopback.
    """
    names = x509.SubjectAlternativeName(map(_general_name, dict.fromkeys([*_LOOPBACK, *hosts])))
    key = _new_key()
    authority = _certify("authority", key, key, _SIGNS_CERTIFICATES)
    files = {
        AUTHORITY_FILE: authority,
        "ca-key.pem": _private_bytes(key),
        "node.pem": _issue("node", key, x509.ExtendedKeyUsage([_SERVER, _CLIENT]), names),
        "client.pem": _issue("client", key, x509.ExtendedKeyUsage([_CLIENT])),
    }
    folder = Path(directory)
    if present := [name for name in files if (folder / name).exists()]:
        raise InputError(
            f"{folder / present[0]} exists, and a cluster may depend on it. Choose another folder."
        )
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name, content in files.items():
        with open(folder / name, "xb", opener=partial(os.open, mode=0o600)) as file:
            file.write(content)


def _new_key() -> ec.EllipticCurvePrivateKey:
    return ec.generate_private_key(ec.SECP256R1())


def _issue(role: str, signer: ec.EllipticCurvePrivateKey, *uses: x509.ExtensionType) -> bytes:
    key = _new_key()
    return _certify(role, key, signer, *uses) + _private_bytes(key)


def _certify(
    role: str,
    key: ec.EllipticCurvePrivateKey,
    signer: ec.EllipticCurvePrivateKey,
    *uses: x509.ExtensionType,
) -> bytes:
    now = datetime.datetime.now(datetime.UTC)
    builder = x509.CertificateBuilder(
        issuer_name=_name("authority"),
        subject_name=_name(role),
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=now - datetime.timedelta(days=1),  # Other machines' clocks may lag.
        not_valid_after=now + datetime.timedelta(days=VALID_DAYS),
    ).add_extension(x509.BasicConstraints(ca=key is signer, path_length=None), critical=True)
    for extension in (
        x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()),
        *uses,
    ):
        builder = builder.add_extension(extension, critical=False)
    return builder.sign(signer, hashes.SHA256()).public_bytes(_PEM)


def _name(role: str) -> x509.Name:
    return x509.Name(
        [
            x509.NameAttribute(NameOID.ORGANIZATIONAL_UNIT_NAME, role),
            x509.NameAttribute(NameOID.COMMON_NAME, f"pared {role}"),
        ]
    )


def _general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host.encode("idna").decode())


def _private_bytes(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
