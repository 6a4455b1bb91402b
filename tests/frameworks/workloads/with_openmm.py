"""OpenMM's CheckpointReporter, on a chain of atoms in a heat bath."""

import os

import kit
import numpy as np
import openmm
from openmm import app

PERIOD = 100
ATOMS = 50


def arrays():
    state = simulation.context.getState(positions=True, velocities=True)
    return [np.asarray(get(asNumpy=True)) for get in (state.getPositions, state.getVelocities)]


class Reporter(app.CheckpointReporter):
    def report(self, simulation, state):
        kit.trained(simulation.currentStep // PERIOD, arrays())
        super().report(simulation, state)


system, bonds = openmm.System(), openmm.HarmonicBondForce()
for atom in range(ATOMS):
    system.addParticle(12)
    bonds.addBond(atom, (atom + 1) % ATOMS, 0.15, 1000)
system.addForce(bonds)
integrator = openmm.LangevinMiddleIntegrator(300, 1, 0.001)
integrator.setRandomNumberSeed(1)
platform = openmm.Platform.getPlatformByName("Reference")
simulation = app.Simulation(app.Topology(), system, integrator, platform)
simulation.context.setPositions(np.random.default_rng(0).random((ATOMS, 3)))
if os.path.exists("out/run.chk"):
    simulation.loadCheckpoint("out/run.chk")
    kit.resumed(simulation.currentStep // PERIOD, arrays())

os.makedirs("out", exist_ok=True)
simulation.reporters.append(Reporter("out/run.chk", PERIOD))
simulation.step(kit.LAST * PERIOD - simulation.currentStep)
