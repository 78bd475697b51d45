v4: a-beside
v5: a-first
v6: a-beside
