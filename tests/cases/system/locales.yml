# runs: first
# prepare: apt-get update -qq && apt-get install -y --no-install-recommends locales
# prepare: printf '# Some words about de_DE\n# de_DE ISO-8859-1\n# de_DE@euro ISO-8859-15\n#  en_GB ISO-8859-1\n' >/etc/locale.gen
# ignore-content: /usr/lib/locale/locale-archive
# probe: locale -a
- hosts: all
  become: true
  gather_facts: false
  tasks:
    - name: Generate
      community.general.locale_gen: {name: de_DE}
      loop: [first, again]
      register: result
    - assert: {that: "result.results[0].mechanism == 'glibc'"}
    - name: Several, of which one has no line
      locale_gen: {name: [en_GB, fr_FR]}
      loop: [first, again]
    - {slurp: {src: /etc/locale.gen}, register: between}
    - copy: {dest: /srv/between, content: "{{ between.content | b64decode }}"}
    - name: Built in
      locale_gen: {name: C.UTF-8}
    - name: Remove
      locale_gen: {name: [de_DE, en_GB], state: absent}
      loop: [first, again]
    - name: With an encoding
      locale_gen: {name: en_US.UTF-8}
      loop: [first, again]
    - name: Unknown
      locale_gen: {name: xx_XX.UTF-8, state: "{{ item }}"}
      loop: [present, absent]
      ignore_errors: true
