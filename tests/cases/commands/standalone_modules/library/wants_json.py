#!/usr/bin/python
# WANT_JSON
import json
import subprocess
import sys

arguments = json.loads(subprocess.check_output(["cat", sys.argv[1]]))
print(json.dumps({"sum": sum(arguments["numbers"])}))
