"""Downloads over HTTP and HTTPS, with limits on time, size and connections. Errors never quote a URL."""

import logging
import os
import re
import socket
import time
from functools import cache
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import unquote, urljoin
from urllib.request import getproxies, proxy_bypass

import urllib3
from urllib3 import BaseHTTPResponse, exceptions
from urllib3.util import Url, parse_url

from saljob import __version__
from saljob.errors import BadImage
from saljob.storage.urls import is_public, is_web, may_redirect

LARGEST_DOWNLOAD = 100 << 20
_CONNECTIONS_PER_HOST = 16  # in each process
_BODY_SECONDS = 60
_TIMEOUT = urllib3.Timeout(connect=10, read=20)
_MOST_REDIRECTS = 5
_RETRY = urllib3.Retry(
    total=4,
    connect=2,
    read=1,
    other=0,
    status_forcelist=(408, 429, 500, 502, 503, 504),
    backoff_factor=0.5,
    retry_after_max=60,
    raise_on_status=False,
)


class Download(NamedTuple):
    data: bytes | None  # None if the server says that it has not changed
    etag: str = ""
    modified: str = ""


def download(url: str, etag: str = "", modified: str = "") -> Download:
    """Fetch a picture, unless it still has the given `etag`, or is not newer than `modified`."""
    conditions = {"If-None-Match": etag} if etag else {"If-Modified-Since": modified} if modified else {}
    try:
        try:
            return _fetched(url, conditions)
        except exceptions.ProtocolError:  # the connection broke in the body, where urllib3 does not retry
            return _fetched(url, conditions)
    except (exceptions.HTTPError, OSError, ValueError) as error:
        raise BadImage(_explained(getattr(error, "reason", None) or error)) from None


def _fetched(url: str, conditions: dict[str, str]) -> Download:
    response = _followed(url, conditions)
    try:
        if response.status == HTTPStatus.NOT_MODIFIED and conditions:
            response.drain_conn()
            return Download(None)
        if response.status != HTTPStatus.OK:
            phrase = HTTPStatus(response.status).phrase if response.status in HTTPStatus else ""
            raise BadImage(f"the server answered {response.status} {phrase}".rstrip())
        return Download(
            _body_of(response), *(response.headers.get(name, "") for name in ("ETag", "Last-Modified"))
        )
    finally:
        _finish(response)


def _followed(url: str, conditions: dict[str, str]) -> BaseHTTPResponse:
    first = place = parse_url(url)
    pinned = None
    for _ in range(_MOST_REDIRECTS + 1):
        headers = {"User-Agent": f"saljob/{__version__}", **conditions}
        if first.auth and (place.scheme, place.netloc) == (first.scheme, first.netloc):
            headers |= urllib3.make_headers(basic_auth=unquote(first.auth), basic_auth_encoding="utf-8")
        response = _request(place._replace(auth=None), headers, pinned)
        if not (location := response.get_redirect_location()):
            return response
        _finish(response)
        if not is_web(location := urljoin(place.url, location)):
            raise BadImage("it redirects to something that is no web address")
        origin, place = [pinned] if pinned else _addresses_of(place), parse_url(location)
        if not may_redirect(origin, target := _addresses_of(place)):
            raise BadImage("it redirects from a public host to a private address")
        # The address that was checked is the one that is used, whatever a second look-up would say.
        pinned = target[0] if all(map(is_public, target)) else None
    raise BadImage(f"it redirects more than {_MOST_REDIRECTS} times")


def _request(place: Url, headers: dict[str, str], address: str | None) -> BaseHTTPResponse:
    proxy = _proxy_for(place.scheme, place.host)
    options = {"retries": _RETRY, "timeout": _TIMEOUT, "redirect": False, "preload_content": False}
    if proxy or not address:
        return _pools(os.getpid(), proxy).urlopen("GET", place.url, headers=headers, **options)  # type: ignore[arg-type]
    names = {"server_hostname": place.host} if place.scheme == "https" else {}
    pool = _pools(os.getpid(), None).connection_from_host(address, place.port, place.scheme, names)
    return pool.urlopen("GET", place.request_uri, headers=headers | {"Host": place.netloc or ""}, **options)  # type: ignore[arg-type]


def _body_of(response: BaseHTTPResponse) -> bytes:
    too_large = BadImage(f"it is larger than the limit of {LARGEST_DOWNLOAD >> 20} MB for a download")
    if (response.length_remaining or 0) > LARGEST_DOWNLOAD:
        raise too_large
    parts: list[bytes] = []
    size, deadline = 0, time.monotonic() + _BODY_SECONDS
    while part := response.read1(1 << 20):
        if not parts and part.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
            raise BadImage("the server sent a web page in place of a picture")
        parts.append(part)
        if (size := size + len(part)) > LARGEST_DOWNLOAD:
            raise too_large
        if time.monotonic() > deadline:
            raise BadImage(f"its download ran past the time limit of {_BODY_SECONDS} s")
    return b"".join(parts)


def _finish(response: BaseHTTPResponse) -> None:
    """Give the connection back for reuse if little is left to read, and else close it."""
    if response.length_remaining is not None and response.length_remaining < 1 << 14:
        response.drain_conn()
    elif response.connection:
        response.close()
    response.release_conn()


def _addresses_of(place: Url) -> list[str]:
    found = socket.getaddrinfo((place.host or "").strip("[]"), None, type=socket.SOCK_STREAM)
    return [str(each[4][0]) for each in found]


@cache
def _proxy_for(scheme: str, host: str) -> str | None:
    return None if proxy_bypass(host) else getproxies().get(scheme)


@cache
def _pools(process: int, proxy: str | None) -> urllib3.PoolManager:
    """Make a process's own connections, which a fork must not share."""
    options = {"num_pools": 64, "maxsize": _CONNECTIONS_PER_HOST, "block": True}
    return urllib3.ProxyManager(proxy, **options) if proxy else urllib3.PoolManager(**options)  # type: ignore[arg-type]


def _explained(error: object) -> str:
    kinds = {
        exceptions.NameResolutionError | socket.gaierror: "its host's name is not known",
        exceptions.NewConnectionError | exceptions.ProxyError: "its server cannot be reached",
        exceptions.TimeoutError: "its server did not answer within the time limit",
        exceptions.SSLError: "its server's TLS certificate is not trusted, or TLS failed",
        exceptions.LocationValueError | ValueError: "it is not a valid URL",
    }
    return next((why for kind, why in kinds.items() if isinstance(error, kind)), "the connection broke off")


def _without_queries(record: logging.LogRecord) -> bool:
    record.msg, record.args = re.sub(r"\?[^\s'\"]+", "", record.getMessage()), ()
    return True


for _name in ("connectionpool", "connection", "poolmanager", "util.retry"):  # these log each URL whole
    logging.getLogger(f"urllib3.{_name}").addFilter(_without_queries)
