value: other-default
