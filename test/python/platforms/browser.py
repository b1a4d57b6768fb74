"""Debian's headless Chromium, driven through its debugging pipe."""

import contextlib
import itertools
import json
import os
import select
import signal
import subprocess
import tempfile

FLAGS = [
    "--headless",
    "--no-sandbox",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--remote-debugging-pipe",
    # It is to reach nothing but the test's own server.
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
PATIENCE_SECONDS = 120


class Page:
    def __init__(self, process):
        self._process, self._numbers, self._unread = process, itertools.count(1), b""
        self._address = {}
        target = self.send("Target.createTarget", url="about:blank")
        self._address = self.send("Target.attachToTarget", **target, flatten=True)
        self.send("Page.enable")

    def send(self, method, **params):
        number = next(self._numbers)
        message = {"id": number, "method": method, "params": params, **self._address}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        self._process.stdin.flush()
        answer = self._receive(lambda message: message.get("id") == number)
        assert "error" not in answer, answer
        return answer["result"]

    def _receive(self, is_wanted):
        while True:
            while b"\0" not in self._unread:
                ready = select.select([self._process.stdout], [], [], PATIENCE_SECONDS)[0]
                more = os.read(self._process.stdout.fileno(), 1 << 20) if ready else b""
                assert more, "Chromium has stopped answering"
                self._unread += more
            text, self._unread = self._unread.split(b"\0", 1)
            if is_wanted(message := json.loads(text)):
                return message

    def open(self, url):
        self.send("Page.navigate", url=url)
        self.wait_for(f"location.href === {json.dumps(url)} && document.readyState === 'complete'")

    def evaluate(self, expression):
        options = {"awaitPromise": True, "returnByValue": True, "userGesture": True}
        answer = self.send("Runtime.evaluate", expression=expression, **options)
        assert "exceptionDetails" not in answer, answer["exceptionDetails"]
        return answer["result"].get("value")

    def wait_for(self, condition):
        self.evaluate(
            f"""(async () => {{
              while (!({condition})) await new Promise((resolve) => setTimeout(resolve, 20));
            }})()"""
        )

    def choose_file(self, selector, path):
        found = self.send("Runtime.evaluate", expression=f"document.querySelector('{selector}')")
        self.send("DOM.setFileInputFiles", objectId=found["result"]["objectId"], files=[str(path)])


@contextlib.contextmanager
def chromium(*flags):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        # It reads commands from descriptor 3, and answers on 4.
        command = ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh"]
        command += [*FLAGS, f"--user-data-dir={profile}", *flags]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, **pipes, start_new_session=True) as process:
            try:
                yield Page(process)
            finally:
                os.killpg(process.pid, signal.SIGKILL)
