#!/usr/bin/env python3
"""Checks who calls whom, from the symbols in the object files.

A folder of common/ may use only those before it, a program only itself and the core, and the shim
only the first folders of the core. No modules may use each other in a circle.
"""

import argparse
import ctypes
import graphlib
import subprocess
import sys
from pathlib import Path

SHIM = "preload"
LIBC = ctypes.CDLL("libc.so.6")

# For each module, the modules that it uses, each with one symbol that shows it.
Uses = dict[str, dict[str, str]]


def read_symbols(path: Path) -> tuple[set[str], set[str]]:
    """What the object defines for other modules, and what it needs.

    The shim defines many of libc's names. Those do not count: whoever calls one means libc.
    """
    listing = subprocess.check_output(["readelf", "--syms", "--wide", path], text=True)
    defined, needed = set(), set()
    for fields in map(str.split, listing.splitlines()):
        if len(fields) >= 8 and fields[4] in ("GLOBAL", "WEAK"):
            if fields[-2] == "UND":
                needed.add(fields[-1])
            elif fields[5] == "HIDDEN" and not hasattr(LIBC, fields[-1]):
                defined.add(fields[-1])
    return defined, needed


def folder_of(module: str) -> str:
    parts = module.split("/")
    return parts[1] if parts[0] == "common" else parts[0]


def find_uses(root: Path, objects: list[Path]) -> Uses:
    symbols = {
        str(path.relative_to(root).with_suffix(".c")): read_symbols(path) for path in objects
    }
    owners: dict[str, list[str]] = {}
    for module, (defined, _) in symbols.items():
        for symbol in defined:
            owners.setdefault(symbol, []).append(module)
    uses: Uses = {module: {} for module in symbols}
    for module, (_, needed) in symbols.items():
        for symbol in sorted(needed & owners.keys()):
            # Two programs may each have a function of one name.
            own = [owner for owner in owners[symbol] if folder_of(owner) == folder_of(module)]
            for owner in own or owners[symbol]:
                uses[module].setdefault(owner, symbol)
    return uses


def order_faults(uses: Uses, layers: list[str], shim_layers: list[str]) -> list[str]:
    faults = []
    for module, used in uses.items():
        folder = folder_of(module)
        if folder in layers:
            allowed = layers[: layers.index(folder)]
        else:
            allowed = shim_layers if folder == SHIM else layers
        faults += [
            f"{module} uses {symbol} of {owner}, but {folder}/ must not use {folder_of(owner)}/"
            for owner, symbol in used.items()
            if folder_of(owner) not in (folder, *allowed)
        ]
    return faults


def circle_faults(uses: Uses) -> list[str]:
    """Reports a circle, cuts it at one place, and looks again."""
    left = {module: dict(used) for module, used in uses.items()}
    faults = []
    while True:
        try:
            graphlib.TopologicalSorter(left).prepare()
        except graphlib.CycleError as error:
            circle = error.args[1][::-1]
            steps = [
                f"\n  {user} uses {left[user][owner]} of {owner}"
                for user, owner in zip(circle, circle[1:], strict=False)
            ]
            faults.append("these modules use each other in a circle:" + "".join(steps))
            del left[circle[0]][circle[1]]
        else:
            return faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layers", type=str.split, required=True, help="the folders, in order")
    parser.add_argument("--shim-layers", type=str.split, required=True)
    parser.add_argument("--root", type=Path, required=True, help="the folder of the objects")
    parser.add_argument("objects", type=Path, nargs="+")
    options = parser.parse_args()
    uses = find_uses(options.root, options.objects)
    faults = order_faults(uses, options.layers, options.shim_layers) + circle_faults(uses)
    for fault in faults:
        print(f"check_layers: {fault}", file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
