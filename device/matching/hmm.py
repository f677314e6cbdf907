"""Viterbi decoding of many left-to-right HMMs at once.

The recursion runs over states, not frames: every state emits one frame, and from one state to the
next the utterance stays, steps or skips a frame. So a path can neither jump the states that a
wrong word fails nor dwell on those that it happens to fit.
"""

import numpy as np

# Log weights, against a step.
STAY = -0.08
SKIP = -0.08
UNUSED_FRAME = -0.05  # speech before or after the password
FREE_FRAMES = 5  # at each end, for lips that part and close
MOST_UNUSED = 18  # frames at each end; more is a password buried in other speech


def edge_weights(frames: int) -> np.ndarray:
    """(frames,) log weights of starting on each frame; reversed, of ending on it."""
    unused = np.arange(frames, dtype=np.float32)
    return UNUSED_FRAME * (unused - FREE_FRAMES).clip(0) - (unused - MOST_UNUSED).clip(0)


def viterbi(emissions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each model's best path through (states, frames, models) log emissions.

    Returns the frame of each state, (states, models), and the paths' log weights, (models,).
    """
    states, frames, models = emissions.shape
    edges = edge_weights(frames)[:, None]
    lattice = np.full((states, frames + 2, models), -np.inf, np.float32)
    lattice[:, 2:] = emissions
    lattice[0, 2:] += edges

    best, other = np.empty((2, frames, models), np.float32)
    stay, skip = np.float32(STAY), np.float32(SKIP)
    stayed, stepped, skipped = lattice[:-1, 2:], lattice[:-1, 1:-1], lattice[:-1, :-2]
    for same, previous, earlier, now in zip(stayed, stepped, skipped, lattice[1:, 2:], strict=True):
        np.maximum(np.add(same, stay, out=best), previous, out=best)
        now += np.maximum(np.add(earlier, skip, out=other), best, out=best)

    # Choosing again for the whole lattice at once is quicker than noting choices state by state.
    by_skipping = skipped + skip
    moved = np.maximum(stepped, by_skipping) > stayed + stay
    moves = (moved.view(np.uint8) + (moved & (by_skipping > stepped))).tobytes()
    totals = lattice[-1, 2:] + edges[::-1]
    paths = []
    for model, frame in enumerate(totals.argmax(axis=0).tolist()):
        path = [frame]
        for row in range((states - 2) * frames, -1, -frames):
            frame -= moves[(row + frame) * models + model]
            path.append(frame)
        paths.append(path[::-1])
    return np.array(paths).T, totals.max(axis=0)
