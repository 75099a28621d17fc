"""Which work goes to a GPU. Whatever was trained there leaves as plain arrays, and so serves on any CPU."""

import json
import warnings
from functools import cache

import numpy as np

from records.errors import NextlookError

FEWEST_GPU_CELLS = 2_000_000
"""Rows times features. Smaller fits take seconds on a CPU, about as long as CUDA takes to start."""


def check_device(device: str) -> None:
    """XGBoost would fall back on the CPU with only a warning."""
    if device == "cuda" and not _xgboost_has_gpu():
        raise NextlookError("--device cuda: XGBoost finds no usable GPU; check the driver, or use auto or cpu")


def for_trees(device: str, cells: int) -> str:
    if device != "auto":
        return device
    return "cuda" if cells >= FEWEST_GPU_CELLS and _xgboost_has_gpu() else "cpu"


def for_networks(device: str) -> str:
    """`auto` is the CPU: the networks are tiny, and each of their steps waits for the classifier, which runs there."""
    if device != "cuda":
        return "cpu"
    import torch

    if not torch.cuda.is_available():
        raise NextlookError("--device cuda: torch finds no usable GPU; install a CUDA build of it, or use auto")
    return device


@cache
def _xgboost_has_gpu() -> bool:
    """Grows one tree, and asks where that happened."""
    import xgboost

    if not xgboost.build_info()["USE_CUDA"]:
        return False
    with warnings.catch_warnings(), xgboost.config_context(verbosity=0):
        warnings.simplefilter("ignore")
        try:
            booster = xgboost.train({"device": "cuda"}, xgboost.DMatrix(np.eye(2), np.arange(2)), 1)
        except xgboost.core.XGBoostError:
            return False
    return bool(json.loads(booster.save_config())["learner"]["generic_param"]["device"].startswith("cuda"))
