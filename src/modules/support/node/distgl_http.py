"""Makes HTTP requests. `request` is what `Request` in http.rs serializes to."""

import base64
import contextlib
import email.utils
import hashlib
import http.client
import http.cookiejar
import os
import socket
import ssl
import urllib.error
import urllib.parse
import urllib.request

import distgl_read
import distgl_write
from distgl_core import Call, RefusedError, raw

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, Iterator, List, Optional, Tuple

    Fields = Dict[str, Any]

CHUNK = 1 << 18
LARGEST_KEPT_BODY = 64 << 20
MOST_REDIRECTS = 10
REDIRECTS = (301, 302, 303, 307, 308)
OK = 200


class NoRedirects(urllib.request.HTTPRedirectHandler):
    """Leaves redirects to `exchange`."""

    def redirect_request(self, *_: "Any", **__: "Any") -> None:
        """Follow none."""


class UnixHandler(urllib.request.HTTPHandler):
    """Speaks HTTP over a Unix socket."""

    def __init__(self, path: str) -> None:
        super().__init__()
        self.path = path

    def http_open(self, req: urllib.request.Request) -> http.client.HTTPResponse:
        """Send the request."""

        def connect(host: str, **options: "Any") -> http.client.HTTPConnection:
            connection = http.client.HTTPConnection(host)
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.settimeout(options["timeout"])
            connection.sock.connect(self.path)
            return connection

        return self.do_open(connect, req)


def tls_context(request: "Fields") -> ssl.SSLContext:
    """Apply the request's certificates and ciphers."""
    context = ssl.create_default_context(cafile=request["ca_path"] or request["environment"].get("SSL_CERT_FILE"))
    if not request["validate_certs"]:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    if request["client_cert"]:
        context.load_cert_chain(request["client_cert"], request["client_key"])
    if request["ciphers"]:
        context.set_ciphers(":".join(request["ciphers"]))
    return context


def proxies_for(host: str, request: "Fields") -> "Dict[str, str]":
    """Read the proxy variables, with the task's on top."""
    proxies = {}
    for variables in (os.environ, request["environment"]):
        named = (name for name in sorted(variables) if name.lower().endswith("_proxy"))
        proxies.update({name.lower()[:-6]: variables[name] for name in named})
    exempt = urllib.request.proxy_bypass_environment(host, proxies)  # type: ignore[attr-defined]
    return {} if exempt or not request["use_proxy"] else {name: url for name, url in proxies.items() if url}


def credentials(request: "Fields", host: "Optional[str]") -> "Optional[Tuple[str, str, bool]]":
    """Return the user, the password, and whether to send them unasked."""
    if request["username"]:
        return request["username"], request["password"] or "", request["force_basic_auth"]
    if not request["use_netrc"]:
        return None
    import netrc

    try:
        entry = netrc.netrc(request["environment"].get("NETRC")).authenticators(host or "")
    except (OSError, netrc.NetrcParseError):
        return None
    return (entry[0], entry[2], True) if entry and entry[0] and entry[2] else None


def send(request: "Fields", message: urllib.request.Request, cookies: http.cookiejar.CookieJar) -> "Any":
    """Make one request. A status such as 404 is a response like any other."""
    url = urllib.parse.urlsplit(message.full_url)
    handlers: List[Any] = [NoRedirects, urllib.request.HTTPCookieProcessor(cookies)]
    handlers.append(urllib.request.ProxyHandler(proxies_for(url.netloc, request)))
    if url.scheme == "https":
        handlers.append(urllib.request.HTTPSHandler(context=tls_context(request)))
    if request["unix_socket"]:
        handlers.append(UnixHandler(request["unix_socket"]))
    # Credentials are for the server that was named, not for one that it redirects to.
    login = credentials(request, url.hostname) if url.netloc == urllib.parse.urlsplit(request["url"]).netloc else None
    if login and login[2] and not message.has_header("Authorization"):
        message.add_header("Authorization", "Basic " + base64.b64encode(raw(login[0] + ":" + login[1])).decode())
    elif login:
        known = urllib.request.HTTPPasswordMgrWithDefaultRealm()
        known.add_password(None, url.netloc, login[0], login[1])
        handlers += [urllib.request.HTTPBasicAuthHandler(known), urllib.request.HTTPDigestAuthHandler(known)]
    try:
        return urllib.request.build_opener(*handlers).open(message, timeout=request["timeout"])
    except urllib.error.HTTPError as refusal:
        return refusal


def exchange(request: "Fields", body: "Optional[bytes]") -> "Tuple[Any, Fields]":
    """Follow redirects to the final response. Without one, the status is -1."""
    url, method, cookies = request["url"], request["method"], http.cookiejar.CookieJar()
    headers = {name.lower(): value for name, value in request["headers"].items()}
    if request["modified_since"]:
        headers.setdefault("if-modified-since", email.utils.formatdate(request["modified_since"], usegmt=True))
    try:
        for remaining in reversed(range(MOST_REDIRECTS + 1)):
            response = send(request, urllib.request.Request(url, body, headers, method=method), cookies)
            status = response.getcode() or OK
            if status not in REDIRECTS or not (remaining and request["follow"] and response.headers["location"]):
                break
            location = urllib.parse.urljoin(url, response.headers["location"].replace(" ", "%20"))
            if not location.startswith(("http://", "https://", "ftp://")):
                break
            url, dropped = location, [name.lower() for name in request["unredirected_headers"]]
            if status not in (307, 308):
                body, dropped = None, [*dropped, "content-type", "content-length"]
                method = method if method == "HEAD" or (status == 301 and method != "POST") else "GET"
            headers = {name: value for name, value in headers.items() if name not in dropped}
    except (OSError, ValueError, http.client.HTTPException) as error:
        return None, {"status": -1, "reason": str(error), "url": url}
    return response, {
        "status": status,
        "reason": str(getattr(response, "reason", "OK")),
        "url": url,
        "headers": list((response.headers or {}).items()),
        "cookies": [(cookie.name, cookie.value or "") for cookie in cookies],
    }


def content(call: Call, request: "Fields", response: "Any") -> "Iterator[bytes]":
    """Yield a response's body. Raises if it ends early."""
    if getattr(response, "fp", response) is None:
        return
    stream = response
    if request["decompress"] and response.headers.get("content-encoding", "").lower() == "gzip":
        import gzip

        stream = gzip.GzipFile(fileobj=response)
    for chunk in iter(lambda: stream.read(CHUNK), b""):
        if call.cancelled:
            break
        yield chunk
    if call.cancelled or getattr(response, "length", None):
        raise RefusedError("the download of " + request["url"] + " ended early")


def kept_body(call: Call, request: "Fields", response: "Any") -> str:
    """Read a body for the result."""
    body = bytearray()
    for chunk in content(call, request, response):
        body += chunk
        if len(body) > LARGEST_KEPT_BODY:
            raise RefusedError("the response is larger than 64 MiB; save it to a file with `dest`")
    return base64.b64encode(body).decode()


def body_of(call: Call, request: "Fields") -> "Optional[bytes]":
    """Read what is to be sent: the call's input, or a file of this node."""
    if request["body_file"]:
        return b"".join(distgl_write.chunks_of(raw(request["body_file"])))
    return b"".join(call.chunks()) if call.has_input else None


def ask(call: Call, request: "Fields", *, wants_body: bool) -> "Fields":
    """Return the response. JSON comes with its body in any case."""
    response, summary = exchange(request, body_of(call, request))
    if response and (wants_body or "json" in (response.headers or {}).get("content-type", "")):
        summary["body"] = kept_body(call, request, response)
    return summary


class UnchangedError(Exception):
    """Stops a write whose content turned out to be that of the old file."""


def offered_name(response: "Any", url: str) -> str:
    """Choose a name in a folder. The server has no say in which folder."""
    offered = os.path.basename(response.headers.get_filename() or "").strip()
    name = offered or os.path.basename(urllib.parse.unquote(urllib.parse.urlsplit(url).path))
    return "index.html" if name in ("", ".", "..") else name


def spooled(chunks: "Iterator[bytes]", folder: str) -> "Iterator[bytes]":
    """Pass content through a nameless file in `folder`."""
    import tempfile

    with tempfile.TemporaryFile(dir=folder) as spool:
        spool.writelines(chunks)
        spool.seek(0)
        yield from iter(lambda: spool.read(CHUNK), b"")


def download(call: Call, request: "Fields", target: "Fields", options: "Fields") -> "Fields":
    """Save a response with an accepted status, whole or not at all. `target` is `Download` in http.rs."""
    response, summary = exchange(request, body_of(call, request))
    if summary["status"] == http.client.NOT_MODIFIED or summary["status"] not in target["accepted"]:
        return summary
    path = target["path"]
    if os.path.isdir(raw(path)):
        path = os.path.join(path, offered_name(response, summary["url"]))
    old = distgl_read.digest(call, raw(path), hashlib.sha1()) if os.path.isfile(raw(path)) else None
    algorithm, expected = target["checksum"] or ("sha1", None)
    saved = summary["saved"] = {"path": path, "old_sha1": old}

    def verified() -> "Iterator[bytes]":
        states = {name: hashlib.new(name) for name in ("sha1", "md5", algorithm)}
        chunks = content(call, request, response)
        for chunk in spooled(chunks, target["spool"]) if target["spool"] else chunks:
            for state in states.values():
                state.update(chunk)
            yield chunk
        found = states[algorithm].hexdigest()
        if expected not in (None, found):
            raise RefusedError("The checksum for " + path + " did not match " + expected + "; it was " + found + ".")
        saved.update(sha1=states["sha1"].hexdigest(), md5=states["md5"].hexdigest())
        if saved["sha1"] == old:
            raise UnchangedError

    backup = target["backup_suffix"] and path + target["backup_suffix"]
    with contextlib.suppress(UnchangedError):
        distgl_write.Replacement(call, raw(path), dict(options, backup=backup)).put(verified())
    return summary
