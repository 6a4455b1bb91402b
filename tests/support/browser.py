"""Headless Chromium, in a network namespace that has only loopback. It is driven by the DevTools
protocol over a pair of pipes."""

import base64
import contextlib
import json
import os
import select
import tempfile
from pathlib import Path

from .needs import need_tool
from .processes import OFFLINE, PATIENCE, start

FLAGS = """--headless --no-sandbox --disable-gpu --remote-debugging-pipe --no-first-run
    --disable-background-networking --disable-component-update --disable-breakpad --disable-sync
    --disable-extensions --no-pings --hide-scrollbars --disable-lcd-text"""
KEY_CODES = {"Tab": 9, "Enter": 13}


class Browser:
    def __init__(self, process):
        self.process, self.unread, self.events, self.calls = process, b"", [], 0
        self.session = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in "Page", "Runtime", "Log", "Network":
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], PATIENCE)[0], "the browser hangs"
            more = os.read(self.process.stdout.fileno(), 1 << 20)
            assert more, "the browser has ended"
            self.unread += more
        text, _, self.unread = self.unread.partition(b"\0")
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        self.calls += 1
        request = {"id": self.calls, "method": method, "params": params} | self.session
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while (reply := self.receive()).get("id") != self.calls:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def seen(self, *methods):
        return [event["params"] for event in self.events if event["method"] in methods]

    def go(self, url):
        self.events.clear()
        self.call("Page.navigate", url=url)
        while not self.seen("Page.loadEventFired"):
            self.receive()

    def open(self, path, width=1280, height=900, scheme="light", fragment=""):
        self.go("about:blank")
        self.resize(width, height)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.call("Emulation.setEmulatedMedia", features=features)
        self.url = Path(path).absolute().as_uri()
        self.go(self.url + fragment)
        self.assert_quiet()
        return self

    def resize(self, width, height):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)

    def assert_quiet(self):
        """The page has asked for nothing but itself, and has logged nothing."""
        self.value("new Promise(requestAnimationFrame)")
        urls = {seen["request"]["url"] for seen in self.seen("Network.requestWillBeSent")}
        assert urls - {"data:,"} == {self.url}
        said = self.seen("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded")
        assert not said, said

    def value(self, expression):
        done = self.call(
            "Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in done, done
        return done["result"].get("value")

    def each(self, selector, expression="e.textContent"):
        found = f"document.querySelectorAll({json.dumps(selector)})"
        return self.value(f"[...{found}].map((e) => {expression})")

    def text(self, selector):
        return self.each(selector)[0]

    def box(self, selector):
        view = "e.scrollIntoView({block: 'nearest'}), e.getBoundingClientRect().toJSON()"
        return self.each(selector, f"({view})")[0]

    def mouse(self, action, x, y):
        button = {"button": "left", "clickCount": 1} if action != "Moved" else {}
        self.call("Input.dispatchMouseEvent", type=f"mouse{action}", x=x, y=y, **button)

    def click(self, selector):
        box = self.box(selector)
        for action in "Pressed", "Released":
            self.mouse(action, box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    def press(self, *keys):
        for key in keys:
            named = {"key": key, "windowsVirtualKeyCode": KEY_CODES.get(key, 0)}
            text = {"Enter": "\r"}.get(key, key if len(key) == 1 else "")
            self.call("Input.dispatchKeyEvent", type="keyDown", text=text, **named)
            self.call("Input.dispatchKeyEvent", type="keyUp", **named)

    def screenshot(self, path, down_to="body"):
        width = self.value("innerWidth")
        bottom = self.each(down_to, "e.getBoundingClientRect().bottom + scrollY")[0]
        clip = {"x": 0, "y": 0, "width": width, "height": int(bottom) + 10, "scale": 1}
        shot = self.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)
        Path(path).write_bytes(base64.b64decode(shot["data"]))


@contextlib.contextmanager
def chromium():
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        # It takes the protocol on descriptors 3 and 4.
        piped = "sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >"$HOME/log" 2>&1', "browser"
        argv = need_tool("chromium"), *FLAGS.split(), f"--user-data-dir={home}/profile"
        env = {"HOME": home, "TMPDIR": home}
        with start(*OFFLINE, *piped, *argv, env=env, text=False) as process:
            yield Browser(process)
            process.stdin.close()
            process.wait(PATIENCE)
