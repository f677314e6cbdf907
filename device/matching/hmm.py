"""Viterbi decoding of a left-to-right HMM, with its states in several orders at once.

The recursion runs over states, not frames: every state emits one frame, and from one state to the
next the utterance stays, steps or skips a frame. So a path can neither jump the states that a
wrong word fails nor dwell on those that it happens to fit.
"""

import functools

import numpy as np

# Log weights, against a step.
OFF_PACE = -0.16  # staying or skipping
UNUSED_FRAME = -0.05  # speech before or after the password
FREE_FRAMES = 5  # at each end, for lips that part and close
_PAD = 2  # impossible frames before the first: as many as a move can pass


@functools.lru_cache
def edge_weights(frames: int) -> np.ndarray:
    """(frames,) log weights of starting on each frame; reversed, of ending on it."""
    return UNUSED_FRAME * np.maximum(np.arange(frames, dtype=np.float32) - FREE_FRAMES, 0)


def viterbi(emissions: np.ndarray, orders: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The best paths through (states, frames) log emissions, for (n, states) orders of the states.

    Returns the frame of each state in the first order, (states,), and each path's log weight, (n,).
    """
    states, frames = emissions.shape
    middle, models = states // 2, len(orders)
    # The cost is numpy's, for each call. So the second half is decoded backward, in the same calls
    # as the first, and the two meet at the middle state.
    table = np.full((2, states, _PAD + frames), -np.inf, np.float32)
    table[0, :, _PAD:], table[1, :, _PAD:] = emissions, emissions[:, ::-1]
    halves = np.concatenate([orders, states + orders[:, ::-1]])[:, : middle + 1]
    lattice = table.reshape(2 * states, -1).take(halves.T, axis=0)
    lattice[0, :, _PAD:] += edge_weights(frames)
    _accumulate(lattice.reshape(middle + 1, -1))

    forward, backward = lattice[:, :models], lattice[: states - middle, models:]
    totals = forward[-1, :, _PAD:] + backward[-1, :, : _PAD - 1 : -1] - emissions[orders[:, middle]]
    meeting, last = int(totals[0].argmax()), frames - 1
    later = [last - frame for frame in _traced(backward[:-1, 0], last - meeting)]
    return np.array([*_traced(forward[:-1, 0], meeting)[::-1], meeting, *later]), totals.max(axis=1)


def _accumulate(rows: np.ndarray) -> None:
    """Add to each state's row the best way there. The padding keeps the models in a row apart."""
    stayed, stepped, skipped = rows[:, 2:], rows[:, 1:-1], rows[:, :-2]
    best, off_pace = np.full((2, stayed.shape[1]), OFF_PACE, np.float32)
    same = stayed[0]
    for now, previous, earlier in zip(stayed[1:], stepped, skipped, strict=False):
        np.add(np.maximum(same, earlier, out=best), off_pace, best)
        same = np.add(np.maximum(best, previous, out=best), now, now)


def _traced(rows: np.ndarray, frame: int) -> list[int]:
    """The frames that led to this one, latest first, through (states, _PAD + frames) weights."""
    weights, path = rows.data, []
    for state in reversed(range(len(rows))):
        skip, stay = weights[state, frame], weights[state, frame + 2]
        step = weights[state, frame + 1] - OFF_PACE
        if step > stay or skip > stay:
            frame -= 1 + (skip > step)
        path.append(frame)
    return path
