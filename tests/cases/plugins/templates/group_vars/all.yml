# A filter that gets `hostvars` does not fail on a value that it never reads.
broken: "{{ never_defined }}"
