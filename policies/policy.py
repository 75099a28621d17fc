"""Context policies: given what is open, which group comes next, and whether it is time to stop."""

import io
from dataclasses import asdict, dataclass, fields
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from policies.observation import Observer, open_flags


class Choice(NamedTuple):
    group: NDArray[np.intp]
    """(n,) The closed group that the policy ranks first, even where it would rather stop."""
    stop: NDArray[np.bool_]
    """(n,)"""


@dataclass(frozen=True, slots=True)
class FixedOrder:
    """Opens the first `length` groups of one order, whatever the event."""

    order: tuple[int, ...]
    length: int

    @property
    def groups(self) -> int:
        return len(self.order)

    def choose(self, x: NDArray[np.float32], opened: NDArray[np.int64], probabilities: NDArray[np.floating]) -> Choice:
        """Every row must have a closed group."""
        order = np.array(self.order, dtype=np.intp)
        place = open_flags(opened, self.groups)[:, order].argmin(axis=1)
        return Choice(order[place], place >= self.length)


@dataclass(frozen=True, slots=True)
class Network:
    """A trained perceptron with ReLU between its layers. Its outputs score each group and, last, stopping."""

    observer: Observer
    weights: tuple[NDArray[np.float32], ...]
    """(inputs, outputs) for each layer."""
    biases: tuple[NDArray[np.float32], ...]

    @property
    def groups(self) -> int:
        return len(self.biases[-1]) - 1

    def choose(self, x: NDArray[np.float32], opened: NDArray[np.int64], probabilities: NDArray[np.floating]) -> Choice:
        """Every row must have a closed group. `probabilities` (n, classes) are those of what is open."""
        scores = self.scores(self.observer.observe(x, opened, probabilities, self.groups))
        closed = np.where(open_flags(opened, self.groups), -np.inf, scores[:, :-1])
        return Choice(closed.argmax(axis=1), scores[:, -1] >= closed.max(axis=1))

    def scores(self, observations: NDArray[np.float32]) -> NDArray[np.float32]:
        """(n, groups + 1). One product for each row: a single large one would round differently from batch to batch."""
        values = observations[:, None, :] @ self.weights[0] + self.biases[0]
        for weights, biases in zip(self.weights[1:], self.biases[1:], strict=True):
            values = np.maximum(values, 0) @ weights + biases
        return values[:, 0]


Policy = FixedOrder | Network


def policy_to_bytes(policy: Policy) -> bytes:
    """An `.npz` archive of plain arrays."""
    if isinstance(policy, FixedOrder):
        arrays = asdict(policy)
    else:
        arrays = asdict(policy.observer) | {"layers": len(policy.weights)}
        for layer, (weights, biases) in enumerate(zip(policy.weights, policy.biases, strict=True)):
            arrays |= {f"weights{layer}": weights, f"biases{layer}": biases}
    content = io.BytesIO()
    np.savez(content, **arrays)
    return content.getvalue()


def policy_from_bytes(content: bytes) -> Policy:
    with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
        if "order" in arrays:
            return FixedOrder(tuple(arrays["order"].tolist()), int(arrays["length"]))
        layers = range(int(arrays["layers"]))
        return Network(
            Observer(*(arrays[field.name] for field in fields(Observer))),
            tuple(arrays[f"weights{layer}"] for layer in layers),
            tuple(arrays[f"biases{layer}"] for layer in layers),
        )
