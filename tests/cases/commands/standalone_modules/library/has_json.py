#!/usr/bin/python
import json

arguments = json.loads(r"""<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>""")
print(json.dumps({"word": arguments["word"]}))
