requires_ansible: ">=2.13"
action_groups:
  all: [greet]
