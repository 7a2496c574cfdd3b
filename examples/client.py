"""The least that a plugin does. It prints what repolc suggests at the end of a line.

python3 examples/client.py repolc examples/pottery glaze.py 10
"""

import json
import subprocess
import sys
from itertools import count
from pathlib import Path
from typing import Any


class Client:
    def __init__(self, program: str) -> None:
        self.server = subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.ids = count()

    def notify(self, method: str, params: object, **rest: object) -> None:
        assert self.server.stdin
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **rest}).encode()
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.server.stdin.flush()

    def request(self, method: str, params: object) -> Any:
        assert self.server.stdout
        self.notify(method, params, id=next(self.ids))
        while True:
            length = int(self.server.stdout.readline().removeprefix(b"Content-Length:"))
            self.server.stdout.readline()
            message = json.loads(self.server.stdout.read(length))
            if "result" in message:
                return message["result"]
            print(message.get("error", message.get("params"))["message"], file=sys.stderr)
            if "error" in message:
                sys.exit(1)


def main(program: str, folder: str, name: str, line: str) -> None:
    client, root, row = Client(program), Path(folder).resolve(), int(line) - 1
    # With UTF-32, a column is an index into a Python string.
    capabilities = {"general": {"positionEncodings": ["utf-32"]}, "textDocument": {"inlineCompletion": {}}}
    client.request("initialize", {"processId": None, "rootUri": root.as_uri(), "capabilities": capabilities})
    client.notify("initialized", {})

    document, text = {"uri": (root / name).as_uri()}, (root / name).read_text(encoding="utf-8")
    client.notify("textDocument/didOpen", {"textDocument": {**document, "languageId": "", "version": 0, "text": text}})
    place = {"textDocument": document, "position": {"line": row, "character": len(text.split("\n")[row])}}
    client.notify("repolc/cursor", place)
    for item in client.request("textDocument/inlineCompletion", {**place, "context": {"triggerKind": 1}})["items"]:
        print(item["insertText"])

    client.request("shutdown", None)
    client.notify("exit", {})
    sys.exit(client.server.wait())


if __name__ == "__main__":
    main(*sys.argv[1:])
