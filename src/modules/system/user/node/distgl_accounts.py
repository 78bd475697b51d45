"""Looks up what the user database knows beyond one user's or group's own entry."""

import grp

from distgl_core import Call

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, List


def memberships(_: Call, name: str) -> "List[Dict[str, Any]]":
    """List the groups that name a user as a member."""
    groups = (group for group in grp.getgrall() if name in group.gr_mem)
    return [{"name": group.gr_name, "gid": group.gr_gid, "members": []} for group in groups]
