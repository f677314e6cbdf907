"""Be a card reader on an access panel's RS-485 bus. The panel decides, and drives the lock."""

import time
from collections import deque
from collections.abc import Callable
from contextlib import closing

from device.integrations import wiegand
from device.integrations.panel_signals import PanelOutput, PanelSignals
from device.integrations.settings import OsdpSettings
from device.integrations.worker import Worker
from device.supervisor import Supervisor, Task

CARD_SECONDS = 2.0
"""Any later, and the door might open for whoever stands there next."""
_READ_SECONDS = 0.05
_WRITE_SECONDS = 0.2  # a panel waits no longer for a reply


class OsdpReader(Worker):
    def __init__(
        self,
        settings: OsdpSettings,
        supervisor: Supervisor | None = None,
        now: Callable[[], float] = time.monotonic,
    ) -> None:
        self.tamper = False
        """Set by the door, and passed on to the panel."""
        self._settings, self._now = settings, now
        self._signals = PanelSignals()
        self._cards: deque[tuple[bytes, float, Callable[[str], None]]] = deque()
        super().__init__(f"OSDP on {settings.port}", supervisor)

    def present(self, card: int | None, lost: Callable[[str], None]) -> None:
        """Send a card. Unless the panel takes it, `lost` is told why, once, from any thread."""
        try:
            if card is None:
                raise wiegand.CardError("this user has no card number")
            bits = wiegand.FORMATS[self._settings.card_bits].encode(self._settings.facility, card)
        except wiegand.CardError as error:
            lost(str(error))
            return
        if self.fault:
            lost("the panel is not connected")
        else:
            self._cards.append((bits, self._now() + CARD_SECONDS, lost))

    def signal(self) -> PanelOutput:
        return PanelOutput() if self.fault else self._signals.at(self._now())

    def _serve(self, task: Task) -> None:
        self._settings.check()
        from serial import Serial

        from device.integrations.osdp_session import OsdpSession

        settings = self._settings
        with (
            Serial(
                str(settings.port),
                settings.baud,
                timeout=_READ_SECONDS,
                write_timeout=_WRITE_SECONDS,
                exclusive=True,
            ) as port,
            closing(OsdpSession(settings)) as session,
        ):
            while not task.stopping.is_set():
                heard = port.read(port.in_waiting or 1)
                if self._cards and not session.busy:
                    session.offer(*self._cards.popleft())
                if replies := session.exchange(heard, self.tamper, self._now()):
                    port.write(replies)
                self._signals = session.signals
                self._set_fault(session.fault)
