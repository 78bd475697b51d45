role_var: role_var
block: role_var
