role_default: role_default
inventory_group: role_default
