requires_ansible: ">=2.13"
plugin_routing:
  modules:
    older.name: {redirect: acme.tools.ping}
    moved_out: {redirect: ansible.builtin.ping}
