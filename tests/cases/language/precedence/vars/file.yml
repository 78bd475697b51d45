vars_file: vars_file
role_var: vars_file
