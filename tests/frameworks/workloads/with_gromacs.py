"""GROMACS' mdrun on a box of argon. It appends to its log, energies and trajectory on a resume."""

import itertools
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import kit

PERIOD = 100
ATOMS = list(itertools.product((0.4, 1.0, 1.6, 2.2), repeat=3))

TOPOLOGY = f"""
[ defaults ]
1 2
[ atomtypes ]
Ar 39.9 0 A 0.34 1.0
[ moleculetype ]
Ar 1
[ atoms ]
1 Ar 1 Ar Ar 1
[ system ]
argon
[ molecules ]
Ar {len(ATOMS)}
"""

# With `-cpt 0`, it saves whenever it renews its list of neighbours.
PARAMETERS = f"""
nstlist = {PERIOD}
nstxout = {PERIOD}
nstvout = {PERIOD}
nstcalcenergy = 1
verlet-buffer-tolerance = -1
rlist = 1.1
gen-vel = yes
gen-seed = 1
"""


def gmx(command, folder):
    subprocess.run(["gmx", "-quiet", *command.split()], cwd=folder, stdout=sys.stderr, check=True)


def run_input(steps):
    folder = Path(tempfile.mkdtemp())
    places = "".join(f"{1:5}Ar      Ar{1:5}{x:8.3f}{y:8.3f}{z:8.3f}\n" for x, y, z in ATOMS)
    (folder / "conf.gro").write_text(f"argon\n{len(ATOMS)}\n{places}2.4 2.4 2.4\n")
    (folder / "topol.top").write_text(TOPOLOGY)
    (folder / "grompp.mdp").write_text(f"{PARAMETERS}nsteps = {steps}\n")
    gmx("grompp", folder)
    return folder / "topol.tpr"


def frame(step):
    trajectory = memoryview(Path("out/traj.trr").read_bytes())
    size = len(trajectory) // (kit.LAST + 1)
    return [trajectory[step * size : (step + 1) * size]]


os.makedirs("out", exist_ok=True)
for stop in kit.stops():
    gmx(f"mdrun -s {run_input(stop * PERIOD)} -cpi state.cpt -cpt 0 -nt 1 -reprod", "out")

# A resumed run writes its first frame anew, from the state that it has read.
done = 0
if resumes := re.findall(r"^  step: +(\d+)$", Path("out/md.log").read_text(), re.MULTILINE):
    done = int(resumes[-1]) // PERIOD
    kit.resumed(done, frame(done))
for step in kit.steps_after(done):
    kit.trained(step, frame(step))
