"""The two things that are fetched without pip."""

from __future__ import annotations

from urllib.parse import urlsplit

from node import Failure, within

TIMEOUT = 10


def without_login(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()


def _get(url: str) -> bytes:
    from urllib.request import urlopen  # Slow to import, and rarely needed.

    def read() -> bytes:
        with urlopen(url, timeout=TIMEOUT) as response:
            return bytes(response.read())

    return within(2 * TIMEOUT, read)  # Name look-ups ignore urlopen's timeout.


def why_unreachable(url: str) -> str:
    """Empty if pip should try `url`. pip itself would spend minutes on a dead one."""
    if urlsplit(url).scheme not in ("http", "https"):
        return ""
    try:
        _get(without_login(url))
    except Exception as error:  # noqa: BLE001 - http.client's errors have no useful base
        wants_login = getattr(error, "code", 0) in (401, 403) and url != without_login(url)
        return "" if wants_login else str(error)
    return ""


def launch_script(url: str, dgl_version: str) -> bytes:
    """DGL's release tags have a leading v in some years, and none in others."""
    release = dgl_version.partition("+")[0]
    reason = ""
    for candidate in dict.fromkeys(url.replace("{version}", t) for t in (release, f"v{release}")):
        try:
            return _get(candidate)
        except Exception as error:  # noqa: BLE001 - as above
            reason = reason or f"{without_login(candidate)}: {error}"
            if not hasattr(error, "code"):
                break
    raise Failure(f"could not download launch.py from {reason}")
