# The variables of every case. `u` is undefined.
t: true
nn: null
n: 7
f: 1.0
s: a-b c
e: []
l: [1, a, true, null]
d: {b: 1, a: x}
ll: [{k: 1, v: x}, {k: 2}]
numbers: [3, 1, 2]
words: [pear, Apple, fig, apple]
lines: "one\n  two\n\nthree\n"
deep: {a: {x: 1, l: [1, 2]}, b: [1, [2, [3, null]]]}
users:
  - {name: ann, uid: 2, team: b, keys: [k1, k2], home: {dirs: [x]}}
  - {name: bob, uid: 1, team: A, keys: [], home: {dirs: [y, z]}}
  - {name: cy, uid: 3, team: a, keys: [k3], home: {dirs: []}}
indirect: "{{ numbers }}"
broken: "{{ u }}"
faulty: "{{ 1 / 0 }}"
partly: {good: 1, bad: "{{ u }}", own: "{{ partly.good + 1 }}"}
cycle: "{{ cycle_back }}"
cycle_back: "{{ cycle }}"
optional: {a: 1, b: "{{ u | default(omit) }}"}
check: n == 7
false_text: "false"
from_host: !unsafe "{{ n }}"
host_check: !unsafe n == 7
ok: {changed: true, failed: false, rc: 0}
bad: {changed: false, failed: true, unreachable: true, skipped: true, finished: 1, started: 1}
looped: {results: [{changed: false}, {changed: true}]}
groups: {all: [web1, web2, db1], web: [web1, web2], db: [db1]}
awkward: ["", "yes", "No", "null", "~", "1", "1.5", "0644", "1e3", "12:30", "2020-01-02", "a: b", "a:b", "a #b", "a#b", "- a", "-a", "-", "[a]", "a,b", " a", "a ", "it's", '"q"', "*a", "@a", "%a", "=", "<<", "é", "a\tb", "a\nb", "a\n", "a\n\nb\n", "a \nb", "---", "?a", "a?b", "http://x/y?z", "\e[0m", "y"]
long: "The quick brown fox jumps over the lazy dog, and then it does so again, and again, until the well-known dog finally wakes up and walks away from it all."
subnets: [10.1.2.5/24, 10.1.2.0/24, 10.1.2.255/24, 10.1.2.4/31, 10.1.2.5/32, 10.1.2.5/30, 8.8.8.8/255.255.0.0, "2001:DB8::5/64", "2001:db8::/64", "2001:db8::4/127", 167838213/24]
addresses: [10.1.2.5, "2001:db8::5", 167838213, "::1.2.3.4", "::ffff:1.2.3.4", x, "", 10.1/16, 010.1.2.3, 10.1.2.3/33, false]
special: [127.0.0.1/8, 169.254.1.1, 224.0.0.1, 224.0.0.0/3, 100.64.0.1, 192.0.0.9, 192.0.2.1, 240.0.0.1, 0.0.0.0/0, 172.32.0.1, "::1", "fe80::1", "fec0::1", "fc00::1", "ff02::1", "2600::1", "2002:808:808::1", "2001::1", "8000::"]
