"""Paths in an S3 bucket, and a lease that replaces file locks there."""

import _thread
import contextlib
import errno
import threading
import time
import uuid
from collections.abc import Iterator
from typing import Any

from botocore.exceptions import BotoCoreError
from upath.extensions import ProxyUPath

from viewsel.errors import UserError
from viewsel.storage.paths import MAX_CONCURRENT_REQUESTS

RENEWAL_INTERVAL_S = 3.0
_MAX_MISSED_RENEWALS = 5  # a lease expires after this many intervals without a renewal
_ACCESS_HINT = "check that the bucket exists, and your AWS credentials and AWS_ENDPOINT_URL"


class BucketPath(ProxyUPath):
    """An S3 path. Each read or write is one request. S3 has no directories to create or remove."""

    __slots__ = ()

    def __reduce__(self) -> Any:
        return create_bucket_path, (str(self),)

    def read_bytes(self) -> bytes:
        return self.fs.cat_file(self.path)

    def write_bytes(self, data: Any) -> int:
        self.fs.pipe_file(self.path, data)
        return len(data)

    def unlink(self, missing_ok: bool = False) -> None:
        self.fs.rm_file(self.path)

    def mkdir(self, *_: Any, **__: Any) -> None:
        pass

    def rmdir(self, *_: Any) -> None:
        pass


def create_bucket_path(url: str) -> BucketPath:
    options: dict[str, Any] = {
        "use_listings_cache": False,  # other processes write to the bucket
        "default_cache_type": "none",  # otherwise reading an image's header would fetch the whole file
        "config_kwargs": {"max_pool_connections": MAX_CONCURRENT_REQUESTS},
    }
    return BucketPath(url, protocol="s3", **options)


@contextlib.contextmanager
def open_lease(file: BucketPath, busy_error: UserError) -> Iterator[None]:
    """Hold a lease by rewriting `file` periodically. Raise `busy_error` if another process holds it.

    No clocks are compared: a lease has expired if its ETag stays the same for `_MAX_MISSED_RENEWALS`
    intervals. Each write is conditional on the previous ETag, so two holders cannot both renew the lease.
    """
    stop_event, lease_lost = threading.Event(), threading.Event()

    def renew_lease(etag: str | None) -> None:
        while etag and not stop_event.wait(RENEWAL_INTERVAL_S):
            with contextlib.suppress(OSError, BotoCoreError):  # the next renewal may succeed
                etag = _replace_if_unchanged(file, etag)
        if not etag:
            lease_lost.set()
            _thread.interrupt_main()

    try:
        renewal_thread = threading.Thread(
            target=renew_lease, args=[_acquire_lease(file, busy_error)], daemon=True
        )
        renewal_thread.start()
        try:
            yield
        except KeyboardInterrupt:
            if not lease_lost.is_set():
                raise
            raise UserError(
                f"another run took over {file.parent} while this run could not renew its lease; "
                "wait for that run to finish, or change out="
            ) from None
        finally:
            stop_event.set()
            renewal_thread.join()
            if not lease_lost.is_set():
                file.unlink()
    except BotoCoreError as error:
        raise UserError(f"cannot use {file.parent} ({error}); {_ACCESS_HINT}") from error


def _acquire_lease(file: BucketPath, busy_error: UserError) -> str:
    try:
        initial_etag = _read_etag(file)
        for _ in range(_MAX_MISSED_RENEWALS if initial_etag else 0):
            time.sleep(RENEWAL_INTERVAL_S)
            if not (initial_etag := _check_unchanged(file, initial_etag, busy_error)):
                break
        etag = _replace_if_unchanged(file, initial_etag)
    except OSError as error:
        raise UserError(
            f"cannot write to {file.parent} ({error.strerror or error}); {_ACCESS_HINT}"
        ) from error
    if not etag:
        raise busy_error
    return etag


def _check_unchanged(file: BucketPath, initial_etag: str | None, busy_error: UserError) -> str | None:
    if (current_etag := _read_etag(file)) not in (initial_etag, None):
        raise busy_error
    return current_etag


def _read_etag(file: BucketPath) -> str | None:
    try:
        return file.fs.info(file.path)["ETag"]
    except FileNotFoundError:
        return None


def _replace_if_unchanged(file: BucketPath, etag: str | None) -> str | None:
    """Rewrite `file` if its ETag is `etag` (None: if it is absent). Return the new ETag, or else None."""
    bucket, _, key = file.path.partition("/")
    condition = {"IfMatch": etag} if etag else {"IfNoneMatch": "*"}
    try:
        response = file.fs.call_s3("put_object", Bucket=bucket, Key=key, Body=uuid.uuid4().hex, **condition)
        return response["ETag"]
    except OSError as error:
        status = getattr(error.__cause__, "response", {}).get("ResponseMetadata", {}).get("HTTPStatusCode")
        if status in (409, 412) or error.errno == errno.EEXIST or (etag and status == 404):
            return None
        raise
