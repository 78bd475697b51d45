OWNER = "lender"
