included: included
fact: included
