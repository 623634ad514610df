"""A key for one run. Without it, any user of the machine could have our workers run their code."""

from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from distributed import Security


def make_key(folder: str) -> None:
    """Make a key in a folder that only we can read.

    Dask's `Security.temporary` makes an RSA key, which is slow.
    """
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=saljob")
    now = datetime.now(UTC)
    signed = x509.CertificateBuilder(
        name,
        name,
        key.public_key(),
        x509.random_serial_number(),
        now - timedelta(days=1),
        now + timedelta(days=3650),
    ).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    Path(folder, "key.pem").write_bytes(secret + signed.public_bytes(pem))


def security_of(folder: str) -> Security:
    """Trust the folder's key alone, whatever Dask's configuration says."""
    from distributed import Security

    file = str(Path(folder, "key.pem"))
    roles = {
        f"tls_{role}_{part}": file for role in ("client", "scheduler", "worker") for part in ("cert", "key")
    }
    return Security(
        True, tls_ca_file=file, tls_ciphers=None, tls_min_version=None, tls_max_version=None, **roles
    )
