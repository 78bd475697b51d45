# Tags are inherited through static things, but not through includes.
# runs: first
# flags: --tags wanted,asked --skip-tags unwanted
- hosts: all
  gather_subset: ["!all"]
  roles:
    - { role: tagged, tags: wanted }
  tasks:
    - { name: Untagged, debug: }
    - { name: Wanted, debug: , tags: [other, wanted], changed_when: true, notify: Handler }
    - { name: Skipping wins, debug: , tags: [wanted, unwanted] }
    - { name: Always, debug: , tags: always }
    - { name: Always can be skipped, debug: , tags: [always, unwanted] }
    - { name: Never, debug: , tags: never }
    - { name: Never unless asked, debug: , tags: "never,asked" }
    - tags: wanted
      block:
        - { name: From a block, debug: }
    - { import_tasks: two.yml, tags: wanted }
    - { name: Include, include_tasks: two.yml, tags: wanted }
    - { name: Untagged include, include_tasks: two.yml }
    - { name: Applied, include_tasks: { file: two.yml, apply: { tags: wanted } }, tags: always }
    - { name: Included role, include_role: { name: tagged }, tags: wanted }
  handlers:
    - { name: Handler, debug: }
- hosts: all
  gather_facts: false
  tags: wanted
  tasks:
    - { name: From the play, debug: }
