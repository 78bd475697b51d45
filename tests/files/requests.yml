- copy: { src: server.py, dest: /srv/ }
- shell: mkdir down; echo old >down/kept; python3 server.py >/dev/null 2>&1 &
  args: { chdir: /srv }
- wait_for: { port: 8000 }
- uri:
    url: http://me:open-sesame@127.0.0.1:8000/
    method: POST
    body: { a: [1, x y] }
    body_format: "{{ item }}"
  loop: [json, form-urlencoded, form-multipart]
  register: posted
- get_url: { url: "http://127.0.0.1:8000/", dest: /srv/down/kept, force: true }
  register: cut
  ignore_errors: true
- assert:
    that:
      - posted.results[0].json.type == 'application/json' and (posted.results[0].json.body | from_json).a[1] == 'x y'
      - posted.results[1].json.body == 'a=1&a=x+y'
      - posted.results[2].json.type.split('boundary=')[1] in posted.results[2].json.body
      - cut is failed and 'ended early' in cut.msg
