#!/usr/bin/python3
"""As much of systemctl as the installer uses, for a root that systemd has not booted.

It really starts the installed daemon, as its own user, and waits to be told READY=1.
"""

import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

PID, NOTIFY = Path("/run/lipgated.pid"), Path("/run/lipgate/notify")
STATUS = Path("/run/lipgated.status")


def main_pid():
    try:
        pid = int(PID.read_text())
        return pid if Path(f"/proc/{pid}/cmdline").read_bytes() else 0
    except OSError:
        return 0


def start():
    subprocess.run(["install", "-d", "-o", "lipgate", NOTIFY.parent], check=True)
    NOTIFY.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(str(NOTIFY))
        NOTIFY.chmod(0o666)
        listener.settimeout(120)
        with Path("/run/lipgated.log").open("a") as log:
            daemon = subprocess.Popen(
                ["/opt/lipgate/current/bin/lipgated"],
                env={"NOTIFY_SOCKET": str(NOTIFY)},
                user="lipgate",
                group="lipgate",
                stdout=log,
                stderr=log,
            )
        PID.write_text(str(daemon.pid))
        STATUS.write_text("")
        try:
            while (message := listener.recv(64).decode()) != "READY=1":
                if message.startswith("STATUS="):
                    STATUS.write_text(message.removeprefix("STATUS="))
        except TimeoutError:
            sys.exit("lipgated.service did not become ready")


def stop():
    if pid := main_pid():
        os.kill(pid, signal.SIGTERM)
    while main_pid():
        time.sleep(0.1)


def show():
    print(STATUS.read_text() if "StatusText" in sys.argv else main_pid())


{"start": start, "stop": stop, "show": show}.get(sys.argv[1], int)()
