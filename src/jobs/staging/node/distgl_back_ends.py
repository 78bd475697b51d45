"""The storage back end for each scheme of a URL."""

import posixpath

from distgl_hdfs import HdfsClient
from distgl_webhdfs import WebHdfs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Dict, Optional, Tuple

    from distgl_storage import Storage

BACK_ENDS = {"hdfs": HdfsClient, "webhdfs": WebHdfs}


def locate(url: str, environment: "Dict[str, str]", deadline: "Optional[float]") -> "Tuple[Storage, str]":
    """Return a URL's server, and the path there."""
    scheme, _, rest = url.partition("://")
    server, _, path = rest.partition("/")
    storage = BACK_ENDS[scheme.lower()](scheme.lower(), server, environment, deadline)
    return storage, posixpath.normpath("/" + path.lstrip("/"))
