"""Web addresses, and what of them may be shown or kept. Nothing here connects."""

import re
from collections.abc import Iterable
from ipaddress import IPv6Address, ip_address
from urllib.parse import unquote

_URL = re.compile(r"(https?://)(?:[^/?#]*@)?([^?#]*)(?:\?([^#]*))?", re.IGNORECASE)
# The parameters with which S3, Google, Azure, CloudFront and others sign a URL.
_SIGNING = re.compile(
    r"(x-amz-.*|x-goog-.*|.*(sig|signature|token|secret|password|credential|auth|expires|hmac)"
    r"|(api|access)?[-_]?key|key-pair-id|policy|awsaccesskeyid|googleaccessid|s|s[eprtv]|spr|sk[a-z]+)(=.*)?",
    re.IGNORECASE,
)


def is_web(text: str) -> bool:
    return text[:8].lower().startswith(("http://", "https://"))


def bare(url: str) -> str:
    """Drop the user, the password and the whole query."""
    return _URL.match(url).expand(r"\1\2")  # type: ignore[union-attr]


def unsigned(url: str) -> str:
    """Drop the user, the password and the parameters that sign it, and keep those that say what is wanted."""
    query = _URL.match(url)[3] or ""  # type: ignore[index]
    kept = "&".join(part for part in query.split("&") if part and not _SIGNING.fullmatch(part))
    return f"{bare(url)}?{kept}" if kept else bare(url)


def without_secrets(text: str) -> str:
    """Make each URL in a text bare, if it has a password or a signature."""

    def cleaned(found: re.Match[str]) -> str:
        return found[0] if unsigned(found[0]) == found[0].partition("#")[0] else bare(found[0])

    return re.sub(r"https?://\S+", cleaned, text, flags=re.IGNORECASE)


def name_of(url: str) -> str:
    """Give the host and the path, such as cdn.example/cats/01.jpg."""
    return unquote(bare(url).partition("://")[2])


def may_redirect(origin: Iterable[str], target: Iterable[str]) -> bool:
    """Tell whether a host with these IP addresses may send us to one with those.

    A public host must not make us fetch from a private network, or from a cloud's metadata service.
    """
    return not any(map(is_public, origin)) or all(map(is_public, target))


def is_public(address: str) -> bool:
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        is_nat64 = ip.exploded.startswith("0064:ff9b:")
        ip = ip.ipv4_mapped or ip.sixtofour or (ip_address(ip.packed[-4:]) if is_nat64 else ip)
    return ip.is_global and not ip.is_multicast
