last: c
