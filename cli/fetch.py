"""Downloads, checks and unpacks a bundle's archive for `oploader bundle fetch`.

Usage: fetch.py SOURCE FOLDER SHA256 TIMEOUT. Writes the bundle's folder, or the reason for failing, to stdout.
"""

import base64
import hashlib
import http.client
import lzma
import re
import resource
import shutil
import ssl
import sys
import tarfile
import time
import urllib.error
import urllib.parse
import urllib.request
import zlib
from pathlib import Path, PurePosixPath

LARGEST_ARCHIVE = 16 << 30
LARGEST_MEMBER = 1 << 30
MOST_MEMORY = 2 << 30
MOST_MEMBERS = 500_000
ATTEMPTS = 3


class FetchError(Exception):
    pass


def show_progress(done: int, total: int) -> None:
    if sys.stderr.isatty():
        print(f"\r{done >> 20} of {total >> 20 if total else '?'} MiB\x1b[K", end="", file=sys.stderr, flush=True)


def without_secrets(error: BaseException) -> str:
    """An error may quote the URL, or one that it was redirected to."""
    return re.sub(r"(?<=//)[^/\s]*@|\?.*", "", str(error))


def request_for(url: str) -> urllib.request.Request:
    parts = urllib.parse.urlsplit(url)
    user, _, host = parts.netloc.rpartition("@")
    if not re.fullmatch(r"(\[.*\]|[^:]*)(:\d*)?", host):
        raise FetchError("what follows the host's colon is no port; percent-encode a password's special characters")
    request = urllib.request.Request(parts._replace(netloc=host).geturl() if user else url)
    if user:
        credentials = urllib.parse.unquote_to_bytes(user if ":" in user else f"{user}:")
        # A redirect may lead to another's server.
        request.add_unredirected_header("Authorization", f"Basic {base64.b64encode(credentials).decode()}")
    return request


def download_once(url: str, path: Path, timeout: float) -> None:
    with urllib.request.urlopen(request_for(url), timeout=timeout) as response, path.open("wb") as file:
        total = int(response.headers.get("Content-Length") or 0)
        while True:
            if max(total, file.tell()) > LARGEST_ARCHIVE:
                raise FetchError(f"it is larger than the limit of {LARGEST_ARCHIVE >> 30} GiB")
            if not file.write(response.read(1 << 18)):
                break
            show_progress(file.tell(), total)
        if file.tell() < total:
            raise ConnectionError(f"the server cut it off after {file.tell()} of {total} bytes")
        print(f"{chr(13) * sys.stderr.isatty()}downloaded {file.tell()} bytes", file=sys.stderr)


def may_pass(error: Exception) -> bool:
    if isinstance(error, urllib.error.HTTPError):
        return error.code >= 500 or error.code in (408, 429)
    cause = error.reason if isinstance(error, urllib.error.URLError) else error
    return not isinstance(cause, ssl.SSLCertVerificationError | FileNotFoundError | PermissionError)


def download(url: str, path: Path, timeout: float) -> None:
    if url.partition("://")[0].lower() not in ("http", "https", "file"):
        raise FetchError("a URL must start with http://, https:// or file://")
    for attempt in range(1, ATTEMPTS + 1):
        try:
            return download_once(url, path, timeout)
        except (OSError, http.client.HTTPException) as error:
            if attempt == ATTEMPTS or not may_pass(error):
                raise
            print(f"attempt {attempt} of {ATTEMPTS} failed: {without_secrets(error)}", file=sys.stderr)
            time.sleep(0.25 * 2**attempt)


def check_hash(path: Path, expected: str) -> None:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    if digest.hexdigest() != expected:
        raise FetchError(f"its SHA-256 is {digest.hexdigest()}, not {expected}")


def unpack(path: Path, folder: Path) -> None:
    room = min(LARGEST_ARCHIVE, shutil.disk_usage(folder.parent).free // 2)
    with tarfile.open(path) as archive:
        for count, member in enumerate(archive):
            name = PurePosixPath(member.name)
            if name.is_absolute() or ".." in name.parts:
                raise FetchError(f"the archive's member {member.name} leads outside it")
            if not (member.isfile() or member.isdir()):
                raise FetchError(f"the archive's member {member.name} is a link or a device")
            room -= member.size
            if member.size > LARGEST_MEMBER or room < 0 or count > MOST_MEMBERS:
                raise FetchError(f"the archive is too large to unpack (at its member {member.name})")
            if content := archive.extractfile(member):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                with (folder / name).open("wb") as file:
                    shutil.copyfileobj(content, file)


def fetch(source: str, staging: Path, sha256: str, timeout: float) -> Path:
    archive = staging / "archive" if "://" in source else Path(source)
    if "://" in source:
        download(source, archive, timeout)
    if sha256:
        check_hash(archive, sha256)
    folder = staging / "unpacked"
    # tarfile reads a long name or an extended header into memory, whatever size it claims.
    resource.setrlimit(
        resource.RLIMIT_DATA, (min(MOST_MEMORY, resource.getrlimit(resource.RLIMIT_DATA)[1] % 2**63),) * 2
    )
    try:
        unpack(archive, folder)
    except (tarfile.TarError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise FetchError(f"it is not a whole tar archive ({str(error).splitlines()[0].rstrip(':')})") from None
    except MemoryError:
        raise FetchError("the archive has a header that is too large to read") from None
    found = [*folder.glob("bundle.json")] or [*folder.glob("*/bundle.json")]
    if len(found) != 1:
        raise FetchError("the archive must hold one bundle.json, at its top or one folder down")
    return found[0].parent


def main() -> int:
    source, staging, sha256, timeout = sys.argv[1:]
    try:
        print(fetch(source, Path(staging), sha256, float(timeout)), end="")
        return 0
    except (FetchError, OSError, ValueError, http.client.HTTPException, KeyboardInterrupt) as error:
        print(without_secrets(error), end="")
        return 1


if __name__ == "__main__":
    sys.exit(main())
