"""The door's end of the cable."""

from contextlib import closing, suppress
from pathlib import Path
from threading import Event

from device.link.channel import Channel, tls_context
from device.link.errors import LinkError
from device.link.line import Line, Packet, PacketType, SerialPipe
from device.link.request_handler import RequestHandler
from device.link.session import Session

STRANGER_PAUSE_SECONDS = 1.0


def serve_cable(port: Path, handler: RequestHandler, stop: Event) -> None:
    while not stop.is_set():
        # Unplugging hangs the port up, and it must be opened anew.
        with (
            suppress(OSError, LinkError),
            closing(Line(str(port), at_door=True, stop=stop)) as line,
        ):
            _serve_line(line, handler, stop)
        stop.wait(0.5)


def _serve_line(line: Line, handler: RequestHandler, stop: Event) -> None:
    ended = b""
    while True:
        packet = line.receive(60)
        if packet is None or packet.session == ended or packet.kind == PacketType.CLOSE:
            continue
        ended = packet.session
        if packet.number:  # of a session that began before a restart
            line.send(Packet(True, PacketType.CLOSE, packet.session, 0))
            continue
        line.waiting.appendleft(packet)
        pipe = SerialPipe(line, packet.session)
        with closing(Channel(pipe, tls_context(handler.store.trust.key))) as channel:
            session = Session(handler, channel.peer_is, may_pair=True)
            with suppress(LinkError):
                channel.shake_hands()
                session.serve(channel)
        if not session.obeyed:
            stop.wait(STRANGER_PAUSE_SECONDS)
