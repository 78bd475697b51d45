"""The back end for webhdfs://, HDFS's REST interface. It needs nothing on the node."""

import contextlib
import http.client
import json
import os
import pwd
from urllib.parse import quote, urlencode, urlsplit

from distgl_storage import CHUNK_BYTES, MissingError, StagingError, Storage, below
from distgl_system import native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import IO, Any, Dict, Generator, Iterator, List, Optional

    from distgl_storage import Tree

USUAL_PORT = 9870
SILENCE_SECONDS = 120
REDIRECT = 307


def refusal(server: str, response: http.client.HTTPResponse) -> StagingError:
    """Put an error response into words."""
    try:
        exception = json.loads(response.read(CHUNK_BYTES).decode())["RemoteException"]
        kind, message = exception["exception"], str(exception["message"]).partition("\n")[0]
    except (ValueError, LookupError, TypeError):
        advice = "for Kerberos, use hdfs://" if response.status == 401 else "is that HDFS's HTTP port?"
        return StagingError(f"{server} answered {response.status} {response.reason} ({advice})")
    return (MissingError if kind == "FileNotFoundException" else StagingError)(f"{server} answered: {message}")


@contextlib.contextmanager
def exchange(method: str, url: str, body: "Optional[IO[bytes]]" = None) -> "Iterator[http.client.HTTPResponse]":
    """Make one request, past any proxy. A failure while its answer is read is put into words too."""
    parts = urlsplit(url)
    headers = {"Content-Type": "application/octet-stream"}
    chunks = None
    if body:
        headers["Content-Length"] = str(os.fstat(body.fileno()).st_size)
        chunks = iter(lambda: body.read(CHUNK_BYTES), b"")
    try:
        with contextlib.closing(http.client.HTTPConnection(parts.netloc, timeout=SILENCE_SECONDS)) as connection:
            connection.request(method, f"{parts.path}?{parts.query}", chunks, headers)
            response = connection.getresponse()
            if response.status >= 400:
                raise refusal(parts.netloc, response)
            yield response
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise StagingError(f"the request to {parts.netloc} failed: {error or type(error).__name__}") from None


class WebHdfs(Storage):
    """Asks the NameNode, which sends file contents on to a DataNode."""

    listed_stamps: "Dict[str, str]"

    def address(self, path: str, operation: str, **options: str) -> str:
        """Return the URL of an operation."""
        user = self.environment.get("HADOOP_USER_NAME") or pwd.getpwuid(os.geteuid()).pw_name
        server = self.server if ":" in self.server.rpartition("]")[2] else f"{self.server}:{USUAL_PORT}"
        query = urlencode({"op": operation, "user.name": user, **options}, quote_via=quote)
        return f"http://{server}/webhdfs/v1{quote(path)}?{query}"

    def ask(self, method: str, path: str, operation: str, key: str, **options: str) -> "Any":
        """Return the one member of an operation's JSON answer."""
        with exchange(method, self.address(path, operation, **options)) as response:
            answer = json.loads(response.read().decode())
        if not isinstance(answer, dict) or key not in answer:
            raise StagingError(f"{self.server} does not speak WebHDFS: its answer has no {key}")
        return answer[key]

    def data_node(self, method: str, path: str, operation: str, **options: str) -> str:
        """Return the URL at which a file's content is read or written."""
        with exchange(method, self.address(path, operation, **options)) as response:
            location = response.getheader("Location", "")
            if response.status != REDIRECT or not location.startswith("http://"):
                raise StagingError(f"{self.server} named no DataNode for {path}")
            return location

    def exists(self, path: str) -> bool:
        try:
            self.ask("GET", path, "GETFILESTATUS", "FileStatus")
        except MissingError:
            return False
        return True

    def tree(self, top: str) -> "Tree":
        found: Tree = {}
        self.listed_stamps = {}
        waiting = [("", self.ask("GET", top, "GETFILESTATUS", "FileStatus"))]
        while waiting:
            name, status = waiting.pop()
            if status["type"] != "DIRECTORY":
                found[name] = int(status["length"])
                self.listed_stamps[below(top, name)] = str(status["modificationTime"])
                continue
            found[name] = None
            for child in self.ask("GET", below(top, name), "LISTSTATUS", "FileStatuses")["FileStatus"]:
                own = child["pathSuffix"]
                if own in ("", ".", "..") or "/" in own:
                    raise StagingError(f"{self.server} listed {own!r}, which is no file name")
                waiting.append((f"{name}/{own}" if name else own, child))
        return found

    def stamps(self, paths: "List[str]") -> "List[str]":
        return [self.listed_stamps[path] for path in paths]

    def read(self, paths: "List[str]") -> "Generator[bytes, None, None]":
        for path in paths:
            with exchange("GET", self.data_node("GET", path, "OPEN")) as response:
                yield from iter(lambda: response.read(CHUNK_BYTES), b"")
                if response.length:
                    raise StagingError(f"the data ended {response.length} bytes short, at {path}")

    def write(self, source: str, tree: "Tree", top: str) -> None:
        for name, size in sorted(tree.items()):
            if size is None:
                self.make_folder(below(top, name))
                continue
            with open(below(source, native(name)), "rb") as file:
                with exchange("PUT", self.data_node("PUT", below(top, name), "CREATE"), file):
                    pass

    def replace(self, source: "IO[bytes]", path: str) -> None:
        source.flush()
        source.seek(0)
        draft = f"{path}._COPYING_"
        with exchange("PUT", self.data_node("PUT", draft, "CREATE", overwrite="true"), source):
            pass
        with exchange("PUT", self.address(draft, "RENAME", destination=path, renameoptions="OVERWRITE")):
            pass

    def make_folder(self, path: str) -> None:
        if not self.ask("PUT", path, "MKDIRS", "boolean"):
            raise StagingError(f"{self.server} did not make {path}")

    def rename(self, old: str, new: str) -> None:
        if not self.ask("PUT", old, "RENAME", "boolean", destination=new):
            raise StagingError(f"{self.server} did not rename {old} to {new}")

    def remove(self, *paths: str) -> None:
        for path in paths:
            self.ask("DELETE", path, "DELETE", "boolean", recursive="true")
