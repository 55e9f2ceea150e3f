"""`bundle fetch`, against servers on loopback."""

import base64
import contextlib
import hashlib
import http.server
import io
import ssl
import tarfile
import threading

import pytest
from helpers import contents


class Handler(http.server.BaseHTTPRequestHandler):
    """Answers each request in the way that the server's script says next, and after that with the archive."""

    def do_GET(self):
        server = self.server
        server.paths.append(self.path)
        server.credentials.append(self.headers["Authorization"])
        action = server.script.pop(0) if server.script else 200
        if action == "stall":
            server.finished.wait(60)
            return
        self.send_response(action if isinstance(action, int) else 200)
        self.send_header("Location", "/moved")
        self.send_header("Content-Length", str(1 << 50 if action == "huge" else len(server.archive)))
        self.end_headers()
        self.wfile.write(server.archive[:100] if action == "cut" else server.archive)

    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def serving(archive, *script, certificate=None):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.archive, server.script, server.paths, server.finished = archive, list(script), [], threading.Event()
        server.credentials = []
        server.url = f"http{'s' if certificate else ''}://127.0.0.1:{server.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.finished.set()
            server.shutdown()


def pack(folder, *extra):
    memory = io.BytesIO()
    with tarfile.open(fileobj=memory, mode="w:gz") as archive:
        archive.add(folder, "bundle")
        for member in extra:
            archive.fileobj.write(member.tobuf(tarfile.GNU_FORMAT))
    return memory.getvalue()


@pytest.fixture
def archive(sandbox):
    sandbox.copy_scale_add()
    sandbox.cli("warm", "ops", "--bundle", "built")
    sandbox.environment = {
        name: value for name, value in sandbox.environment.items() if not name.lower().endswith("_proxy")
    }
    return pack(sandbox / "built")


def fetch(sandbox, source, archive, *words, status=0, **variables):
    digest = hashlib.sha256(archive).hexdigest().upper()
    result = sandbox.cli(
        "bundle", "fetch", source, "ops/bundle", "--sha256", digest, *words, status=status, **variables
    )
    assert contents(sandbox / "ops/bundle") == (contents(sandbox / "built") if status == 0 else {})
    assert {path.name for path in (sandbox / "ops").iterdir() if path.is_dir()} == (
        {"bundle"} if status == 0 else set()
    )
    return result.stderr


def test_placeholders_redirects_and_retries(sandbox, archive):
    digest = sandbox.report("bundle", "list", "built")["sources"]["demo"][0]
    with serving(archive, 503, "cut", 302) as server:
        errors = fetch(
            sandbox, server.url + "/{digest}/{target}.tgz", archive, "--opset", "ops", "--target", "cuda:sm_90a"
        )
    assert server.paths == [f"/{digest}/cuda-sm_90a.tgz"] * 3 + ["/moved"]
    assert "attempt 2 of 3 failed: the server cut it off" in errors
    assert sandbox.origin(PATH="") == "bundle"


def test_a_password_is_used_and_not_passed_on_by_a_redirect(sandbox, archive):
    with serving(archive, 302) as server:
        fetch(sandbox, server.url.replace("//", "//ci:p%40ss@") + "/b.tgz?signature=s", archive)
    assert server.paths == ["/b.tgz?signature=s", "/moved"]
    assert server.credentials == [f"Basic {base64.b64encode(b'ci:p@ss').decode()}", None]


@pytest.mark.parametrize(
    ("user", "query"),
    [
        ("ci:SECRET@", ""),
        ("SECRET@", ""),
        ("ci:S@SECRET@", ""),
        ("ci:SECRET/SECRET@", ""),
        ("ci:SECRET?SECRET@", ""),
        ("", "?a=b@c&signature=SECRET"),
        ("", "?signature=SECRET SECRET"),
        ("ci:SECRET@", "#SECRET"),
    ],
)
def test_no_message_shows_a_secret(sandbox, archive, user, query):
    with serving(archive, 503, 403) as server:
        errors = fetch(sandbox, f"{server.url.replace('//', f'//{user}')}/b.tgz{query}", archive, status=4)
    assert "cannot fetch http://" in errors
    assert "SECRET" not in errors


def test_through_a_proxy(sandbox, archive):
    with serving(b"") as origin, serving(archive) as proxy:
        fetch(sandbox, origin.url + "/b.tgz", archive, http_proxy=proxy.url)
    assert (proxy.paths, origin.paths) == ([origin.url + "/b.tgz"], [])


def test_tls_is_verified(sandbox, archive):
    subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    sandbox.run(
        [
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "ed25519",
            "-nodes",
            "-keyout",
            "key.pem",
            "-out",
            "trusted.pem",
            *subject,
        ]
    )
    both = sandbox.write("both.pem", (sandbox / "key.pem").read_text() + (sandbox / "trusted.pem").read_text())
    with serving(archive, certificate=both) as server:
        assert "CERTIFICATE_VERIFY_FAILED" in fetch(sandbox, server.url, archive, status=4)
        fetch(sandbox, server.url, archive, SSL_CERT_FILE=sandbox / "trusted.pem")


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ([404], "HTTP Error 404"),
        (["cut"] * 3, "cut it off"),
        (["stall"] * 3, "timed out"),
        (["huge"], "larger than the limit"),
        ([], "its SHA-256 is"),
    ],
)
def test_a_failed_download_leaves_the_jit_to_do_the_work(sandbox, archive, script, message):
    with serving(archive if script else archive + b"\0", *script) as server:
        assert message in fetch(sandbox, server.url, archive, "--timeout", "1", status=4)
    assert len(server.paths) == max(len(script), 1)
    assert sandbox.origin() == "compiled"


def test_local_sources(sandbox, archive):
    (sandbox / "a b.tgz").write_bytes(archive)
    fetch(sandbox, (sandbox / "a b.tgz").as_uri(), archive)
    for source in ("a b.tgz", "built"):
        sandbox.cli("bundle", "fetch", source, f"deep/{source}")
        assert contents(sandbox / "deep" / source) == contents(sandbox / "built")
    assert (
        "a URL needs --sha256" in sandbox.cli("bundle", "fetch", (sandbox / "a b.tgz").as_uri(), "out", status=2).stderr
    )
    (sandbox / "ops/scale_add.cpp").write_text("// edited")
    assert (
        "2 artifacts of it will not be used" in sandbox.cli("bundle", "fetch", "built", "out", "--opset", "ops").stderr
    )


def member(name, **fields):
    info = tarfile.TarInfo(name)
    for field, value in fields.items():
        setattr(info, field, value)
    return info


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (member("../escaped"), "leads outside it"),
        (member("/escaped"), "leads outside it"),
        (member("bundle/link", type=tarfile.SYMTYPE, linkname=".."), "is a link or a device"),
        (member("bundle/link", type=tarfile.LNKTYPE, linkname="bundle/bundle.json"), "is a link or a device"),
        (member("bundle/huge", size=1 << 40), "too large"),
        (member("name", type=tarfile.GNUTYPE_LONGNAME, size=1 << 40), "too large"),
        (member("bundle/bundle.json"), "bundle.json: not valid JSON"),
        (None, "not a whole tar archive"),
    ],
)
def test_a_hostile_archive(sandbox, archive, extra, message):
    hostile = pack(sandbox / "built", extra) if extra else archive[: len(archive) // 2]
    (sandbox / "b.tgz").write_bytes(hostile)
    assert message in fetch(sandbox, "b.tgz", hostile, status=4)
    assert not list(sandbox.folder.rglob("escaped"))
