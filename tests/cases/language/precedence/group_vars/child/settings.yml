group_file: group_file
inventory_host: group_file
replaced: { b: 2 }
