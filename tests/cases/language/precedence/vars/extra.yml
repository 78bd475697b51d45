from_file: extra
