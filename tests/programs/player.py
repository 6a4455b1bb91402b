"""Makes the calls in a JSON file, for real. usage: player.py CALLS.json"""

import json
import os
import pickle
import signal
import sys
import time


def content(call):
    if call["value"] == "constant":
        return pickle.dumps({"held": "constant"})
    state = {"held": call["epoch"], "noise": os.urandom(2000).hex()}
    state |= {"epoch": call["epoch"]} if call["keyed"] else {}
    return json.dumps(state).encode() if call["path"].endswith(".json") else pickle.dumps(state)


def save(call, cut=False):
    path, data = call["path"], content(call)
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    with open(f"{path}.tmp" if call["by_temp"] else path, "wb", buffering=0) as file:
        file.write(data[: len(data) // 2] if cut else data)
        if cut:
            end(calls[-1]["value"])
    if call["by_temp"]:
        os.replace(f"{path}.tmp", path)


def end(how):
    if how == "exception":
        raise RuntimeError("made up")
    if how != "exit":
        os.kill(os.getpid(), signal.SIGKILL if how == "sigkill" else signal.SIGTERM)
    sys.exit(0)


signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
with open(sys.argv[1]) as listing:
    calls = json.load(listing)
os.chdir("out")
for call in calls:
    verb, path, value = call["verb"], call["path"], call["value"]
    if verb == "wait":
        time.sleep(value / 1000)
    elif verb in ("save", "cut"):
        save(call, cut=verb == "cut")
    elif verb == "text":
        with open(path, "w") as file:
            file.write(value)
    elif verb == "link":
        os.symlink(value, path)
    elif verb == "end":
        end(value)
    else:
        {"mkdir": os.makedirs, "remove": os.remove, "rmdir": os.rmdir}[verb](path)
