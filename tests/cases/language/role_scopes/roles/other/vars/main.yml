shared: other
