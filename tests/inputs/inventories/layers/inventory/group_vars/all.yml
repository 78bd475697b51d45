v2: all-beside
v3: all-beside
