- name: Use the role's own module
  lent:
  check_mode: false
  register: lent
- assert: {that: lent.owner == 'lender'}
