"""A TCP proxy on loopback that holds every byte back for a fixed time, as a long cable would.

usage: proxy.py PORT PORT_BEHIND MILLISECONDS

Reading goes on while earlier bytes wait, so the delay does not limit throughput, and all waiting is sleep.
"""

import contextlib
import queue
import socket
import sys
import threading
import time

PIECE_BYTES = 256 * 1024
PIECES_IN_FLIGHT = 1024
"""Far more than loopback carries in a few milliseconds; it only bounds memory when the receiver is slow."""

Cable = queue.Queue[tuple[float, bytes]]


def receive(source: socket.socket, cable: Cable, delay: float) -> None:
    with contextlib.suppress(OSError):
        while piece := source.recv(PIECE_BYTES):
            cable.put((time.monotonic() + delay, piece))
    cable.put((time.monotonic() + delay, b""))


def deliver(cable: Cable, sink: socket.socket) -> None:
    while True:
        due, piece = cable.get()
        if (early := due - time.monotonic()) > 0:
            time.sleep(early)
        with contextlib.suppress(OSError):  # A sink that has gone ends the other direction, and so this one.
            if piece:
                sink.sendall(piece)
            else:
                sink.shutdown(socket.SHUT_WR)
        if not piece:
            return


def relay(client: socket.socket, behind: int, delay: float) -> None:
    with client, socket.create_connection(("127.0.0.1", behind)) as server:
        threads = []
        for source, sink in ((client, server), (server, client)):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            cable: Cable = queue.Queue(PIECES_IN_FLIGHT)
            threads.append(threading.Thread(target=receive, args=(source, cable, delay)))
            threads.append(threading.Thread(target=deliver, args=(cable, sink)))
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()


def serve(port: int, behind: int, delay: float) -> None:
    with socket.create_server(("127.0.0.1", port)) as listener:
        while True:
            client, _ = listener.accept()
            threading.Thread(target=relay, args=(client, behind, delay)).start()


if __name__ == "__main__":
    serve(int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3]) / 1000)
