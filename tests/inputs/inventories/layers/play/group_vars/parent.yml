v6: parent-play
from_host: group
