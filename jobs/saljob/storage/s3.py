"""What AWS's own library knows: the credentials, region and endpoint that other tools would use."""

import os
from datetime import timedelta
from functools import cache
from typing import Any

import botocore.session
from botocore import UNSIGNED
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from obstore.auth.boto3 import Boto3CredentialProvider

from saljob.errors import SaljobError

_REFRESH = timedelta(minutes=10)  # sooner than credentials that the library hands out can expire


@cache
def settings() -> dict[str, Any]:
    """Give obstore's settings.

    With no credentials anywhere, requests go unsigned, as a public bucket takes them.
    """
    try:
        profile = _session().get_scoped_config()
        found = _session().get_credentials()
        region = os.environ.get("AWS_REGION") or _session().get_config_variable("region")
    except (BotoCoreError, ClientError) as error:
        raise SaljobError(f"cannot get AWS credentials: {error}") from None
    variables = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")
    endpoint = next(filter(None, map(os.environ.get, variables)), profile.get("endpoint_url"))
    signing = (
        {"credential_provider": Boto3CredentialProvider(_session(), ttl=_REFRESH)}
        if found
        else {"skip_signature": True}
    )
    return {name: value for name, value in {"region": region, "endpoint": endpoint}.items() if value} | signing


def page_of(bucket: str, prefix: str, after: str | None) -> list[dict[str, Any]]:
    """Fetch the next keys of a listing, as obstore gives them."""
    known = settings()
    config = Config(signature_version=UNSIGNED) if "skip_signature" in known else None
    client = _session().create_client(
        "s3", known.get("region"), endpoint_url=known.get("endpoint"), config=config
    )
    try:
        page = client.list_objects_v2(Bucket=bucket, Prefix=prefix, StartAfter=after or "")
    except (BotoCoreError, ClientError) as error:
        raise OSError(str(error)) from None
    return [{"path": entry["Key"], "size": entry["Size"], "e_tag": entry["ETag"]} for entry in page["Contents"]]


_session = cache(botocore.session.get_session)
