"""The console on a loopback port, served by waitress."""

import logging
import socket
import threading

from waitress import create_server, wasyncore

from device.errors import LipgateError
from enroll_tool.console.app import MAX_REQUEST_BYTES, create_app
from enroll_tool.console.guard import HOST, Guard
from enroll_tool.console.state import Console

THREADS = 8
TIDY_SECONDS = 1.0

_logger = logging.getLogger(__name__)


class Server:
    def __init__(self, console: Console, port: int = 0) -> None:
        """It listens at once, and answers from `run` on. Port 0 is any that is free."""
        try:
            listener = socket.create_server((HOST, port))
        except OSError as error:
            raise LipgateError(f"cannot use port {port}: {error.strerror}") from error
        self.console, self.guard = console, Guard(listener.getsockname()[1])
        self._stopping = threading.Event()
        self._sockets: dict[int, object] = {}
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        self._waitress = create_server(
            create_app(console, self.guard),
            map=self._sockets,
            sockets=[listener],
            threads=THREADS,
            ident="lipgate",
            max_request_body_size=2 * MAX_REQUEST_BYTES,  # a little more gets a page that explains
            # Past these, waitress would put pictures of faces in temporary files.
            inbuf_overflow=4 * MAX_REQUEST_BYTES,
            outbuf_overflow=2**28,
        )

    def run(self) -> None:
        """Until Ctrl-C, or `stop`."""
        threading.Thread(target=self._tidy, name="tidy", daemon=True).start()
        try:
            self._waitress.run()
        finally:
            self._stopping.set()
            self._waitress.task_dispatcher.shutdown()
            self.console.end_sitting()
            self.console.lock()

    def stop(self) -> None:
        """From another thread."""
        self._waitress.trigger.pull_trigger(lambda: wasyncore.close_all(self._sockets))

    def _tidy(self) -> None:
        while not self._stopping.wait(TIDY_SECONDS):
            try:
                self.console.tidy()
            except Exception:  # the idle lock must outlive any fault
                _logger.exception("the console's housekeeping failed")
