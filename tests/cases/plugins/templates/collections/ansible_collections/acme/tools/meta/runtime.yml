requires_ansible: ">=2.13"
plugin_routing:
  filter:
    reversed: {redirect: acme.tools.backwards}
