"""Each library runs in a process of its own, so that neither's threads or allocator disturb the other."""

import atexit
import json
import os
import signal
import subprocess
import sys

# Fresh-page faults swing a row threefold, so freed memory is kept, for all libraries alike.
STEADY_MALLOC = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**33)}


class Worker:
    """Suspended between its turns, since torch's idle threads spin."""

    def __init__(self, module, *arguments, steady=True):
        command, pipe = [sys.executable, "-W", "ignore", "-m", module, *arguments], subprocess.PIPE
        self.process = subprocess.Popen(
            command, env=os.environ | (STEADY_MALLOC if steady else {}), stdin=pipe, stdout=pipe, text=True
        )
        atexit.register(self.process.kill)

    def ask(self, request=None):
        self.process.send_signal(signal.SIGCONT)
        print(json.dumps(request), file=self.process.stdin, flush=True)
        answer = json.loads(self.process.stdout.readline() or sys.exit("a benchmark process failed"))
        self.process.send_signal(signal.SIGSTOP)
        return answer
