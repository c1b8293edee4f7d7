"""A proxy on loopback that speaks HTTP and SOCKS 5. Whatever it is asked for, it connects only to one loopback port."""

import select
import socket
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer


class Proxy(ThreadingTCPServer):
    """`asked` lists each host that it was asked for. If `refusal` is set, it sends those bytes to everyone instead."""

    daemon_threads = True

    def __init__(self, to_port, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.to_port, self.asked, self.refusal = to_port, [], b""
        self.address = f"127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseRequestHandler):
    def handle(self):
        client, first = self.request, self.request.recv(65536)
        if self.server.refusal:
            client.sendall(self.server.refusal)
            client.shutdown(socket.SHUT_WR)
            with suppress(OSError):
                while client.recv(65536):
                    pass
            return
        with socket.create_connection(("127.0.0.1", self.server.to_port)) as provider, suppress(OSError):
            if first[0] == 5:
                client.sendall(b"\5\0")
                self.server.asked.append(client.recv(65536)[5:-2].decode())
                client.sendall(b"\5\0\0\1" + bytes(6))
            elif first.startswith(b"CONNECT"):
                self.server.asked.append(first.split()[1].decode().partition(":")[0])
                client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                origin = b"/".join(first.split()[1].split(b"/")[:3])
                self.server.asked.append(origin.decode().split("/")[2].partition(":")[0])
                provider.sendall(first.replace(origin, b"", 1))
            while data := (source := select.select([client, provider], [], [])[0][0]).recv(65536):
                (provider if source is client else client).sendall(data)
