"""Certificate chains of the lengths and key types that servers send."""

import datetime
import functools
import threading
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from .dice import Dice

Key = rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey
PEM = serialization.Encoding.PEM

# Stands for the policies, revocation addresses and timestamps of public certificates, and for
# a stapled status.
PADDING = x509.ObjectIdentifier("2.999.1")

_MAKING_KEY = threading.Lock()  # or each of the first runs makes its own


@functools.cache
def _key(bits: int) -> Key:
    """One key of each size serves every run: only its size shows on the wire."""
    if bits >= 2048:
        return rsa.generate_private_key(65537, bits)
    return ec.generate_private_key(ec.SECP256R1() if bits == 256 else ec.SECP384R1())


def _name(common: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, common[:64])])


def write_chain(dice: Dice, host: str, folder: Path, extra: int = 0) -> None:
    """Writes ca.pem, chain.pem (the leaf, then up to two intermediates) and key.pem.

    The leaf gets `extra` bytes more.
    """
    authorities = [f"{dice.words(5)} {level}" for level in range(dice.choice([1, 2, 2, 3, 3, 3]))]
    issuer, signer = authorities[0], None
    now = datetime.datetime.utcnow()
    chain = []
    for subject in *authorities, host:
        with _MAKING_KEY:
            key = _key(dice.choice([256, 2048, 2048] + ([] if subject == host else [384, 3072])))
        names = [host] + [dice.domain() for _ in range(dice.size(1, 40) if subject == host else 0)]
        padding = dice.randint(1, 2000) + extra if subject == host else dice.randint(1, 800)
        chain.append(
            x509.CertificateBuilder(_name(issuer), _name(subject), key.public_key(),
                                    x509.random_serial_number(), now - datetime.timedelta(1),
                                    now + datetime.timedelta(90))
            .add_extension(x509.BasicConstraints(subject != host, None), critical=True)
            .add_extension(x509.SubjectAlternativeName(map(x509.DNSName, names)), critical=False)
            .add_extension(x509.UnrecognizedExtension(PADDING, bytes(padding)), critical=False)
            .sign(signer or key, hashes.SHA256()).public_bytes(PEM))
        issuer, signer = subject, key
    (folder / "ca.pem").write_bytes(chain[0])
    (folder / "chain.pem").write_bytes(b"".join(reversed(chain[1:])))
    (folder / "key.pem").write_bytes(
        key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
