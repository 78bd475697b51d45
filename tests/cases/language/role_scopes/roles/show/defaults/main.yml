value: default
