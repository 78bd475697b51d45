entry: other
