"""Kill this process just before its nth change to the files under a folder."""

import os
import signal
import sys
from itertools import count


def cut_power(folder, step):
    steps = count(1)

    def watch(event, arguments):
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        changes = writes or event == "os.rename"
        changes = changes or (event == "os.remove" and os.path.lexists(arguments[0]))
        if changes and str(arguments[0]).startswith(str(folder)) and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(watch)


def survives(folder, step, work):
    """Whether `work` gets to its end, in a child process that is cut at that step."""
    if not (child := os.fork()):
        status = 1
        try:
            cut_power(folder, step)
            work()
            status = 0
        finally:
            os._exit(status)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return status == 0
