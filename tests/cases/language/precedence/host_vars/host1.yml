host_file: host_file
play: host_file
