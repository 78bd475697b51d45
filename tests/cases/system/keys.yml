# runs: first
# ignore-content: /srv/pair* /srv/hashed
# probe: ssh-keygen -F h3 -f /srv/hashed | grep -c AAAA; cut -d' ' -f1,3 /srv/pair.pub
# prepare: useradd -m ann; printf '# mine\nno-pty,command="a b" ssh-rsa AAAA c d\n' | tee /srv/keys >/srv/only
- hosts: all
  become: true
  gather_facts: false
  tasks:
    - name: Foresee
      ansible.posix.authorized_key:
        user: ann
        key: "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIPHlWruoGkZ9DNKA8QGCQIzovbG8taV4eKAsi3mFpHvc one"
      check_mode: true
    - name: Two keys
      ansible.posix.authorized_key:
        user: ann
        key: "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIPHlWruoGkZ9DNKA8QGCQIzovbG8taV4eKAsi3mFpHvc one\nssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIJvuYTFONCbqc4My/AWU+lhbBJoLxAncUQSLcOHQhyAj"
      loop: [first, again]
      register: result
    - assert:
        that:
          - result.results[0].keyfile == '/home/ann/.ssh/authorized_keys'
    - name: New options
      authorized_key:
        user: ann
        key: "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIPHlWruoGkZ9DNKA8QGCQIzovbG8taV4eKAsi3mFpHvc one"
        key_options: 'no-pty,from="a,b"'
        comment: new
      loop: [first, again]
    - name: Another file
      authorized_key:
        user: ann
        key: "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIPHlWruoGkZ9DNKA8QGCQIzovbG8taV4eKAsi3mFpHvc"
        path: /srv/keys
        manage_dir: false
    - name: Remove
      authorized_key: {user: ann, key: ssh-rsa AAAA, path: /srv/keys, manage_dir: false, state: absent}
    - name: Alone
      authorized_key: {user: ann, key: "file:///srv/keys", path: /srv/only, manage_dir: false, exclusive: true}
    - name: No key
      authorized_key: {user: ann, key: nonsense}
      ignore_errors: true
    - name: Known hosts
      known_hosts: {path: /srv/known, name: "{{ item[0] }}", key: "{{ item | join(' ') }}"}
      loop:
        - [h1, ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIPHlWruoGkZ9DNKA8QGCQIzovbG8taV4eKAsi3mFpHvc]
        - [h1, ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIPHlWruoGkZ9DNKA8QGCQIzovbG8taV4eKAsi3mFpHvc]
        - [h2, ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIJvuYTFONCbqc4My/AWU+lhbBJoLxAncUQSLcOHQhyAj]
        - ['[h1]:2222', ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIJvuYTFONCbqc4My/AWU+lhbBJoLxAncUQSLcOHQhyAj]
        - [h1, ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIA9E7gBktnyL+4l517oGfW/QrSVi297EqwUgfqc1pleT]
    - name: A hashed host
      known_hosts:
        path: /srv/hashed
        name: h3
        key: "h3 ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIA9E7gBktnyL+4l517oGfW/QrSVi297EqwUgfqc1pleT"
        hash_host: true
      loop: [first, again]
    - name: Another host's key
      known_hosts:
        path: /srv/known
        name: h4
        key: "h3 ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIA9E7gBktnyL+4l517oGfW/QrSVi297EqwUgfqc1pleT"
      ignore_errors: true
    - name: Forget a host
      known_hosts: {path: /srv/known, name: h2, state: absent}
      loop: [first, again]
    - name: Foresee a pair
      community.crypto.openssh_keypair: {path: /srv/pair, type: ed25519}
      check_mode: true
    - name: A pair
      community.crypto.openssh_keypair: {path: /srv/pair, type: ed25519, owner: ann}
      loop: [first, again]
      register: result
    - assert:
        that:
          - result.results[0].fingerprint == result.results[1].fingerprint and result.results[0].size == 256
          - result.results[0].public_key is match('ssh-ed25519 AAAA')
    - name: A new comment
      openssh_keypair: {path: /srv/pair, type: ed25519, comment: new}
      loop: [first, again]
    - name: Another type is refused
      openssh_keypair: {path: /srv/pair, type: ecdsa, regenerate: fail}
      ignore_errors: true
    - name: Another type
      openssh_keypair: {path: /srv/pair, type: ecdsa, comment: newer}
    - name: Make and remove
      openssh_keypair: {path: /srv/gone, type: ed25519, state: "{{ item }}"}
      loop: [present, absent, absent]
