"""Tables of nodes that were scored month by month, by a model with a known gap."""

import numpy as np

BASELINE = 6
FLAGS = {"period_column": "month", "baseline": BASELINE, "sensitive": "region", "threshold": 0.5, "positive": 1}
FAILED = "≤ 2"
"""The group with few neighbours. It has a fifth of the nodes."""


def monthly(
    seed,
    periods=12,
    positives=200,
    recall=0.7,
    fall=lambda after: 0,
    ring=1,
    in_rings=1.0,
    shock=0.0,
    growth=0.0,
    base_rate=0.25,
):
    """A node table with degree and homophily as columns.

    The failed group has about so many `positives` in a period, and this `recall`. It loses `fall(1)` in the first
    period after the baseline, and so on. A share `in_rings` of the nodes come in rings that share a label, a group and
    an outcome. `ring` is their size, or a function that draws sizes. A `shock` moves a whole period's logits.
    """
    random, parts = np.random.default_rng(seed), []
    for period in range(periods):
        size = round(5 * positives / base_rate * (1 + growth * period))
        sizes = ring(random, size) if callable(ring) else np.full(size, ring)
        sizes = np.where(random.random(size) < in_rings / (in_rings + (1 - in_rings) * sizes.mean()), sizes, 1)
        leader = np.repeat(np.arange(size), sizes)[:size]
        is_failed, label = (random.random(size)[leader] < share for share in (0.22, base_rate))
        if ring == 1:
            is_failed, label = np.arange(size) % 50 < 11, np.arange(size) // 50 % round(1 / base_rate) == 0
            label &= ~is_failed | ((label & is_failed).cumsum() <= positives * (1 + growth * period))
        degree = np.where(is_failed, random.integers(1, 3, size), 3 + random.geometric(0.12, size))
        homophily = random.beta(2, 1.3, size)
        caught = np.where(is_failed, recall - (fall(period - BASELINE + 1) if period >= BASELINE else 0), 0.88)
        chance = np.where(label, caught + 0.02 - 0.1 * (homophily < 0.35), 0.05).clip(0.01, 0.99)
        logit = np.log(chance / (1 - chance)) + shock * random.normal() + random.logistic(size=size)[leader]
        parts.append(
            {
                "month": np.full(size, period + 1),
                "label": label.astype(int),
                "degree": degree,
                "homophily": homophily,
                "region": random.choice(["north", "south", "west"], size),
                "score": 1 / (1 + np.exp(-logit)),
            }
        )
    table = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return {"id": np.arange(len(table["month"]))} | table


def rows_of(table, is_kept):
    return {name: column[is_kept] for name, column in table.items()}


def growing(seed, periods=12, first=1500, growth=0.06, more_links=0.0, fall=lambda after: 0):
    """Nodes and timed edges. Each node joins with a few edges to earlier ones, and is scored just after.

    Each period brings more nodes than the last, and each node `more_links`, which may be negative. Recall rises
    smoothly with a node's degree and its homophily at that time, and otherwise stays as it is.
    """
    random = np.random.default_rng(seed)
    sizes = np.round(first * (1 + growth) ** np.arange(periods + 1)).astype(int)
    month = np.repeat(np.arange(periods + 1), sizes)
    nodes, label = len(month), (random.random(len(month)) < 0.3).astype(int)
    at = np.sort(month + random.uniform(0.01, 1, nodes))
    source = np.repeat(np.arange(nodes), random.geometric(1 / (4 + more_links * month)) * (month > 0))
    earlier = (random.random((2, len(source))) ** 2 * source).astype(int)
    target = np.where(label[earlier[0]] == label[source], *earlier)
    source, target = np.divmod(np.unique(source * nodes + target), nodes)
    degree = np.bincount(source, minlength=nodes)
    homophily = np.bincount(source, label[source] == label[target], nodes) / degree.clip(1)
    skill = 0.7 * np.log(degree.clip(1)) + 1.2 * homophily - 0.2
    skill -= np.array([fall(each - BASELINE) if each > BASELINE else 0 for each in range(periods + 1)])[month] * (
        degree < 2
    )
    score = 1 / (1 + np.exp(-np.where(label, skill, -2.5) - random.logistic(size=nodes)))
    table = {
        "id": np.arange(nodes),
        "label": label,
        "month": month,
        "at": at,
        "region": random.choice(["n", "s"], nodes),
    }
    edges = {"source": source, "target": target, "time": at[source] - 0.005}
    return table | {"score": score, "split": np.where(month > 0, "test", "train")}, edges


def with_late_labels(table, seed, now=None, keeps_later=False):
    """A flagged node's label comes within its period, and a missed positive's takes longest. Those from after `now` are
    not there yet, and the table ends then."""
    random, month, is_flagged = np.random.default_rng([seed, 1]), table["month"], table["score"] >= 0.5
    lag = random.poisson(np.where(is_flagged, np.where(table["label"] == 1, 0.3, 1), 1 + 0.5 * table["label"]))
    now = month.max() if now is None else now
    has_come, came = month + lag <= now, month + lag
    late = {"label": np.where(has_come, table["label"], np.nan), "came": np.where(has_come, came, np.nan)}
    return rows_of(table | late, (month <= now) | keeps_later)


def labelled_by_flags(table, seed, share=lambda month: 0.2):
    """Every flagged node has its label, and this share of the others. `weight` undoes that."""
    chance = np.where(table["score"] >= 0.5, 1, share(table["month"]))
    is_labelled = np.random.default_rng([seed, 2]).random(len(chance)) < chance
    return table | {"label": np.where(is_labelled, table["label"], np.nan), "weight": 1 / chance.clip(1e-9)}
