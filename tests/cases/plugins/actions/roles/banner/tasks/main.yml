- name: Write a banner through the built-in template action
  banner: {src: banner.j2, dest: /etc/banner}
