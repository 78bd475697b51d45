last: a
