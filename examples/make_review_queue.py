"""Write a fraud team's tables: payments.csv, risk.csv, and three tables of the same accounts with their labels.

They are made up, and the model misses most of the fraud among accounts with few links. reviewed.csv has a label for
each flagged account, and spot-checked.csv also for 2% of the others. truth.csv has them all, as no real team would.
"""

import numpy as np
from scipy import special

ACCOUNTS, PAYMENTS = 60_000, 160_000


def write(path: str, columns: dict[str, np.ndarray]) -> None:
    rows = np.column_stack(list(columns.values()))
    np.savetxt(path, rows, fmt="%s", delimiter=",", header=",".join(columns), comments="")
    print(f"Wrote {path}")


random = np.random.default_rng(1)
ids = np.array([f"a{number}" for number in range(ACCOUNTS)])
is_fraud = random.random(ACCOUNTS) < 0.05
activity = random.lognormal(0, 0.7, ACCOUNTS)
ends = random.choice(ACCOUNTS, (2, PAYMENTS), p=activity / activity.sum())

has_few_links = np.bincount(ends.ravel(), minlength=ACCOUNTS) <= 2
flagged_share = np.where(is_fraud, np.where(has_few_links, 0.36, 0.8), 0.01)
risk = special.expit(1.5 * (random.normal(size=ACCOUNTS) + special.ndtri(flagged_share))).round(5)

truth = np.where(is_fraud, "fraud", "honest")
is_flagged, is_checked = risk >= 0.5, random.random(ACCOUNTS) < 0.02
write("payments.csv", {"source": ids[ends[0]], "target": ids[ends[1]]})
write("risk.csv", {"id": ids, "score": risk})
write("reviewed.csv", {"id": ids, "label": np.where(is_flagged, truth, "")})
checked, weight = np.where(is_flagged | is_checked, truth, ""), np.where(is_flagged, 1, 50)
write("spot-checked.csv", {"id": ids, "label": checked, "weight": weight})
write("truth.csv", {"id": ids, "label": truth})
