# The accounts of cluster_users. The plan has applied the tags.

- name: Look after the people
  ansible.builtin.include_tasks:
    file: converge.yml
    apply: { become: true }
  when: cluster.people | length > 0 and not (ansible_check_mode and cluster.people.lacks_packages)
