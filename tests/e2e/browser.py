"""Drives headless Chromium as a user would, through its DevTools protocol on a pair of pipes."""

import contextlib
import json
import os
import select
import subprocess

from rx_helpers import PATIENCE_S

FLAGS = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


class Page:
    def __init__(self, process):
        self.process, self.unread, self.n_calls, self.session = process, b"", 0, {}
        self.errors = []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        self.call("Runtime.enable")

    def next_message(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], PATIENCE_S)[0], "Chromium does not answer"
            more = os.read(self.process.stdout.fileno(), 1 << 20)
            assert more, "Chromium has ended"
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        return json.loads(message)

    def call(self, method, **params):
        self.n_calls += 1
        request = {"id": self.n_calls, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while (message := self.next_message()).get("id") != self.n_calls:
            if message.get("method") == "Runtime.exceptionThrown":
                self.errors.append(message["params"])
        assert not self.errors
        return message["result"]

    def evaluate(self, script):
        return self.call("Runtime.evaluate", expression=script, returnByValue=True)["result"].get("value")

    def texts(self, selector):
        return self.evaluate(f"[...document.querySelectorAll({selector!r})].map(node => node.textContent)")

    def boxes(self, selector):
        return self.evaluate(f"[...document.querySelectorAll({selector!r})]"
                             ".map(node => node.getBoundingClientRect().toJSON())")

    def click(self, box, share=0.5):
        """At this share of the box's width."""
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1,
                      x=box["x"] + share * box["width"], y=box["y"] + box["height"] / 2)

    def press(self, key):
        for kind in ("keyDown", "keyUp"):
            self.call("Input.dispatchKeyEvent", type=kind, key=key)


@contextlib.contextmanager
def browsing(url, profile, width=1280, height=1600):
    # Chromium reads its commands from descriptor 3, and answers on 4.
    with subprocess.Popen(["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", *FLAGS,
                           "--remote-debugging-pipe", f"--user-data-dir={profile}"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            page = Page(process)
            page.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1,
                      mobile=False)
            page.call("Page.navigate", url=url)
            yield page
        finally:
            process.terminate()
