#!/bin/sh
echo '{"web": {"hosts": ["w1", "w2"], "vars": {"port": 80}, "children": ["edge"]},
  "edge": ["e1"], "_meta": {"hostvars": {"w1": {"rank": 0}}}}'
