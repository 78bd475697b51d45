"""Takes as many seconds as its argument says to save after SIGTERM."""

import os
import signal
import sys
import time

signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
print("working")
signal.sigwait([signal.SIGTERM])
print("saving")
time.sleep(float(sys.argv[1]))
with open(f"checkpoint-{os.environ['DISTGL_RUN']}-{os.environ['RANK']}", "w") as file:
    file.write("whole")
