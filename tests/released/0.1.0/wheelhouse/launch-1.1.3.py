# launcher of 1.1.3
