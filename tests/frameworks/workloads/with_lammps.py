"""LAMMPS' periodic restart files of a melting crystal. A resume reads the highest step."""

import os
import subprocess

import kit

PERIOD = 100

CRYSTAL = """
atom_modify sort 0 0
lattice fcc 0.8442
region box block 0 3 0 3 0 3
create_box 1 box
create_atoms 1 box
mass 1 1
velocity all create 3 1
pair_style lj/cut 2.5
pair_coeff 1 1 1 1
"""

DYNAMICS = f"""
fix move all nve
restart {PERIOD} melt.restart
variable x atom x*vx+y*vy+z*vz
compute sum all reduce sum v_x
thermo_style custom step c_sum
run 0 post no
"""

REPORT = 'print "state $(step) $(c_sum:%.17g)"\n'

os.makedirs("out", exist_ok=True)
for stop in kit.stops():
    done = kit.highest("out/melt.restart.*") // PERIOD
    script = ("read_restart melt.restart.*" if done else CRYSTAL) + DYNAMICS + REPORT
    script += f"run {PERIOD} post no\n{REPORT}" * (stop - done)
    ran = subprocess.run(["lmp"], input=script.encode(), cwd="out", stdout=subprocess.PIPE)
    assert ran.returncode == 0, ran.stdout

states = [line.split() for line in ran.stdout.splitlines() if line.startswith(b"state ")]
first, *later = [(int(step) // PERIOD, [memoryview(total)]) for _, step, total in states]
if done:
    kit.resumed(*first)
for state in later:
    kit.trained(*state)
