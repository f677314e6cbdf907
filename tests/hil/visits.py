from types import SimpleNamespace

from enroll_tool.simulation import Simulation


def simulate(roster, visits, models, *, screen=False, config=None, seed=None):
    """Play labelled clips to a new door, one after another."""
    door = Simulation(roster, models, config, seed)
    for label, clip in visits:
        door.visit(label, clip, screen)
    return SimpleNamespace(events=door.events, pins=door.board.histories)
