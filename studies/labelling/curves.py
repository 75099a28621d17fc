"""What to expect from the service: its own batches, soft labels and classifier, from a start with no label."""

import numpy as np

from policies.labelling.mixes import MIXES, Mix
from policies.labelling.standing import UNSTATED_CONFIDENCE
from studies.labelling.campaign import Campaign, auprc, label_everything
from studies.labelling.sets import BATCH, LabelledSet
from studies.units import Arrays

COMPARED: dict[str, Mix] = {"Default": MIXES["default"], "14/3/3": MIXES["14/3/3"], "Random": {"random": 1}}


def as_recorded(truth: int, classes: int, random: np.random.Generator) -> tuple[int, int]:
    """History's labels hold the team's mistakes already, so none is added."""
    return truth, round(UNSTATED_CONFIDENCE)


def trace_curves(data: LabelledSet, verdicts: int, seed: int) -> Arrays:
    """One split. Gives `found` and `auprc` (batches, sittings + 1), from before the first sitting."""
    task, points = data.halves(seed), []
    for mix in COMPARED.values():
        campaign = Campaign(task, seed)
        points.append((0, auprc(task, None)))
        for _ in range(min(verdicts, len(task.pool)) // BATCH):
            campaign.give_batch("analyst", as_recorded, mix, BATCH)
            campaign.retrain()
            points.append((campaign.found, auprc(task, campaign.predict)))
    found, scores = np.transpose(points).reshape(2, len(COMPARED), -1)
    return {"found": found, "auprc": scores, "ceiling": np.array(auprc(task, label_everything(task, seed)))}
