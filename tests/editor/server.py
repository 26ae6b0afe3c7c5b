"""A client for rust-analyzer, with one open file."""

import json
import os
import queue
import subprocess
import threading
from pathlib import Path
from typing import IO, Any

# The first answer waits for a build of the macros.
SECONDS_FOR_A_HANG = 900
# The server gives up on a request when its input changes, and wants to be asked again.
ASK_AGAIN = {-32801, -32802}

OPTIONS = {
    "checkOnSave": False,
    "cachePriming": {"enable": False},
}
CAPABILITIES = {
    "experimental": {"serverStatusNotification": True},
    "textDocument": {
        # With this, the server also offers what is not imported yet.
        "completion": {"completionItem": {"resolveSupport": {"properties": ["additionalTextEdits"]}}},
        "diagnostic": {},
        "hover": {"contentFormat": ["markdown"]},
    },
}


class Server:
    def __init__(self, package: Path) -> None:
        file = package / "src" / "main.rs"
        self.uri = file.as_uri()
        self.text = file.read_text()
        self.count = 0
        self.messages: queue.Queue[dict[str, Any] | None] = queue.Queue()
        environment = os.environ | {"CARGO_TARGET_DIR": str(package / "target")}
        self.process = subprocess.Popen(
            [os.environ["RUST_ANALYZER"]], cwd=package, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.reader = threading.Thread(target=self._read, args=[self.process.stdout], daemon=True)
        self.reader.start()

    def open(self, package: Path) -> None:
        """Returns once the package is loaded and its macros are built."""
        start = {"rootUri": package.as_uri(), "capabilities": CAPABILITIES, "initializationOptions": OPTIONS}
        self._request("initialize", start | {"processId": os.getpid()})
        self._send({"method": "initialized", "params": {}})
        document = {"uri": self.uri, "languageId": "rust", "version": 0, "text": self.text}
        self._send({"method": "textDocument/didOpen", "params": {"textDocument": document}})
        while True:
            message = self._receive()
            if message.get("method") == "experimental/serverStatus" and message["params"]["quiescent"]:
                if message["params"]["health"] == "error":
                    raise RuntimeError(message["params"])
                return

    def close(self) -> None:
        self.process.kill()
        self.process.wait()

    def edit(self, text: str) -> None:
        self.text = text
        self.count += 1
        change = {"textDocument": {"uri": self.uri, "version": self.count}, "contentChanges": [{"text": text}]}
        self._send({"method": "textDocument/didChange", "params": change})

    def ask(self, method: str, offset: int | None = None, **parameters: Any) -> Any:
        """Sends a request about the file, or about a place in it."""
        if offset is not None:
            *lines, last = self.text[:offset].split("\n")
            parameters["position"] = {"line": len(lines), "character": len(last)}
        return self._request(f"textDocument/{method}", parameters | {"textDocument": {"uri": self.uri}})

    def offset(self, position: dict[str, int]) -> int:
        lines = self.text.split("\n")[: position["line"]]
        return sum(len(line) + 1 for line in lines) + position["character"]

    def _request(self, method: str, parameters: dict[str, Any]) -> Any:
        while True:
            self.count += 1
            self._send({"id": self.count, "method": method, "params": parameters})
            answer = self._receive()
            while "method" in answer or answer["id"] != self.count:
                answer = self._receive()
            if "error" not in answer:
                return answer["result"]
            if answer["error"]["code"] not in ASK_AGAIN:
                raise RuntimeError(f"{method}: {answer['error']['message']}")

    def _send(self, message: dict[str, Any]) -> None:
        body = json.dumps(message | {"jsonrpc": "2.0"}).encode()
        assert self.process.stdin
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def _receive(self) -> dict[str, Any]:
        message = self.messages.get(timeout=SECONDS_FOR_A_HANG)
        if message is None:
            self.messages.put(None)
            raise RuntimeError("the server has ended")
        if "method" in message and "id" in message:
            self._send({"id": message["id"], "result": None})
        return message

    def _read(self, output: IO[bytes]) -> None:
        length = 0
        for line in output:
            if line.startswith(b"Content-Length:"):
                length = int(line.split(b":")[1])
            elif not line.strip():
                self.messages.put(json.loads(output.read(length)))
        self.messages.put(None)
