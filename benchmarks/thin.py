"""An MCP client with next to no cost of its own: one kept-alive connection, and no validation."""

import asyncio
import json
import statistics
import time
from urllib.parse import urlsplit


class Thin:
    @classmethod
    async def connect(cls, url, key):
        self, address = cls(), urlsplit(url)
        self._reader, self._writer = await asyncio.open_connection(address.hostname, address.port, limit=2**24)
        self._head = (
            f"POST /mcp HTTP/1.1\r\nhost: {address.netloc}\r\nauthorization: Bearer {key}\r\n"
            "content-type: application/json\r\naccept: application/json, text/event-stream\r\n"
        )
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "thin", "version": "1"}}
        headers, greeting = await self._send({"id": 0, "method": "initialize", "params": hello})
        self.instructions = greeting["result"]["instructions"]
        self._head += "mcp-protocol-version: 2025-11-25\r\n"
        if session := headers.get("mcp-session-id"):
            self._head += f"mcp-session-id: {session}\r\n"
        await self._send({"method": "notifications/initialized"})
        return self

    async def _send(self, message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._writer.write(f"{self._head}content-length: {len(body)}\r\n\r\n".encode() + body)
        lines = (await self._reader.readuntil(b"\r\n\r\n")).decode().split("\r\n")[1:-2]
        headers = {name.lower(): value for name, _, value in (line.partition(": ") for line in lines)}
        data = await self._reader.readexactly(int(headers.get("content-length", 0)))
        while "transfer-encoding" in headers:
            size = int(await self._reader.readline(), 16)
            data += (await self._reader.readexactly(size + 2))[:-2]
            if not size:
                break
        if headers.get("content-type", "").startswith("text/event-stream"):
            data = data.rpartition(b"data: ")[2] if data.count(b"\ndata: ") != 1 else data.partition(b"data: ")[2]
        return headers, json.loads(data) if data.strip() else None

    async def text(self, tool, /, **arguments):
        """The result as a model is given it."""
        _, reply = await self._send({"id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}})
        return reply["result"]["content"][0]["text"]

    async def call(self, tool, /, **arguments):
        return json.loads(await self.text(tool, **arguments))

    def close(self):
        self._writer.close()


async def median_ms(call, times, pause=0):
    """`call` takes the number of the attempt. A tenth as many again go first, to warm up."""
    taken = []
    for n in range(times + times // 10):
        await asyncio.sleep(pause)
        began = time.perf_counter()
        await call(n)
        taken.append(time.perf_counter() - began)
    return statistics.median(taken[times // 10 :]) * 1000
