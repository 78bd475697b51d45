v5: a-second
