all_file: all_file
group_file: all_file
replaced: { a: 1 }
