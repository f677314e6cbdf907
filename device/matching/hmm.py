"""Viterbi decoding of many left-to-right HMMs at once.

The recursion runs over states, not frames: every state emits one frame, and from one state to the
next the utterance stays, steps or skips a frame. So a path can neither jump the states that a
wrong word fails nor dwell on those that it happens to fit.
"""

import numpy as np

# Log weights, against a step.
OFF_PACE = -0.16  # staying or skipping
UNUSED_FRAME = -0.05  # speech before or after the password
FREE_FRAMES = 5  # at each end, for lips that part and close


def edge_weights(frames: int) -> np.ndarray:
    """(frames,) log weights of starting on each frame; reversed, of ending on it."""
    return UNUSED_FRAME * np.maximum(np.arange(frames, dtype=np.float32) - FREE_FRAMES, 0)


def viterbi(emissions: np.ndarray, traced: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Each model's best path through (states, frames, models) log emissions.

    Returns the frame of each state for the first `traced` models, (states, traced), and every
    path's log weight, (models,).
    """
    states, frames, models = emissions.shape
    edges = edge_weights(frames)[:, None]
    lattice = np.empty((states, frames + 2, models), np.float32)
    lattice[:, :2], lattice[:, 2:] = -np.inf, emissions
    lattice[0, 2:] += edges

    # Flat rows, in which a frame back is `models` places back, keep numpy's overhead least.
    rows = lattice.reshape(states, -1)
    stayed, stepped, skipped = (
        rows[:, 2 * models :],
        rows[:, models:-models],
        rows[:, : -2 * models],
    )
    best, off_pace = np.full((2, frames * models), OFF_PACE, np.float32)
    for same, previous, earlier, now in zip(stayed, stepped, skipped, stayed[1:], strict=False):
        np.add(np.maximum(same, earlier, out=best), off_pace, out=best)
        now += np.maximum(best, previous, out=best)

    totals = lattice[-1, 2:] + edges[::-1]
    weights, row = rows.ravel().data, rows.shape[1]
    paths = []
    for model, frame in enumerate(totals.argmax(axis=0).tolist()[:traced]):
        path = [frame]
        for start in range((states - 2) * row + model, -1, -row):
            at = start + frame * models
            skip, step, stay = (
                weights[at],
                weights[at + models] - OFF_PACE,
                weights[at + 2 * models],
            )
            if step > stay or skip > stay:
                frame -= 1 + (skip > step)
            path.append(frame)
        paths.append(path[::-1])
    return np.array(paths).T, totals.max(axis=0)
