"""Simulated analysts who give verdicts."""

from collections.abc import Callable

import numpy as np

Labeller = Callable[[int, int, np.random.Generator], tuple[int, int]]
"""From an event's true class and the number of classes, to a class and a confidence from 0 to 10."""

ERROR_RATE = 0.1


def careful(truth: int, classes: int, random: np.random.Generator) -> tuple[int, int]:
    """Wrong on one event in ten, whatever its class, and then usually less sure."""
    wrong = random.random() < ERROR_RATE
    confidence = random.normal(5, 2) if wrong else random.normal(7.5, 1.5)
    said = (truth + int(random.integers(1, classes))) % classes if wrong else truth
    return said, int(np.clip(round(confidence), 0, 10))


def guessing(truth: int, classes: int, random: np.random.Generator) -> tuple[int, int]:
    """Picks a class at random, and is sure of it."""
    return int(random.integers(classes)), int(random.integers(9, 11))


def overconfident(truth: int, classes: int, random: np.random.Generator) -> tuple[int, int]:
    """Guesses on three events in five, and is as sure of those as of the rest."""
    guess, confidence = guessing(truth, classes, random)
    return guess if random.random() < 0.6 else truth, confidence
