"""Each node's values of a task's measures, as `measures.tasks` gives them in memory."""

from collections.abc import Iterable, Iterator

import numpy as np

from evenhop.graph.columns import distinct_values, value_key
from evenhop.measures.means import SHARE_BOUNDS
from evenhop.measures.tasks import label_sets, numbers, rankings
from evenhop.measures.tasks.kind import band_cuts
from evenhop.reduce.held import Items
from evenhop.reduce.reducer import Key
from evenhop.reduce.sql.expressions import Sql, count_of, literal, total, without_noise
from evenhop.reduce.sql.graph import SqlRankings, SqlSets
from evenhop.reduce.sql.ordering import distribution
from evenhop.reduce.sql.reading.tables import MOST_VALUES
from evenhop.reduce.sql.reducer import SqlReducer
from evenhop.reduce.sql.rows import POS, Rows
from evenhop.reduce.sql.sums import SqlSummer
from evenhop.support.errors import NeedsMemoryError

NO_NUMBER, NO_SETS = "CAST(NULL AS DOUBLE)", SqlSets((), "FALSE", ())


def _bands(nodes: Rows, values: Sql, is_audited: Sql) -> tuple[Key[Sql], int]:
    """As `narrow_bands`, with the number of known values. The nodes are stored."""
    known = distribution(nodes, values, is_audited)
    cuts = band_cuts(known)
    (band,) = nodes.keep(f"if({values} IS NULL, {len(cuts) + 1}, {nodes.search(cuts, values)})")
    nodes.store()
    return Key(band, len(cuts) + 2), known.count


def of_numbers(nodes: Rows, truth: Sql, predicted: Sql, is_audited: Sql) -> list[SqlSummer]:
    (bands, labelled), error = _bands(nodes, truth, is_audited), f"({predicted} - {truth})"
    mean = numbers.MEAN_PREDICTION if labelled else numbers.UNLABELLED_PREDICTION
    return [
        SqlSummer(numbers.MAE, nodes, f"abs{error}", is_audited, bands, (0, np.inf)),
        SqlSummer(numbers.BIAS, nodes, error, is_audited, bands),
        SqlSummer(mean, nodes, predicted, is_audited, bands),
    ]


def error_of_the_median(nodes: Rows, truth: Sql, is_audited: Sql, weights: Sql | None) -> float | None:
    if weights is not None:
        masses = f"{nodes.select(f'{weights} > 0', truth=truth, mass=f'sum({weights})')} GROUP BY 1"
        shares = f"SELECT truth, sum(mass) OVER (ORDER BY truth) / sum(mass) OVER () AS up_to FROM ({masses}) AS masses"
        (median,) = Rows(nodes.database, f"({shares})").totals("min(truth)", where="up_to >= 0.5")
        (error,) = nodes.totals(_mean(f"abs({truth} - {literal(median)})", weights), where=f"{weights} > 0")
        return None if np.isnan(error) else float(error)
    if not (known := distribution(nodes, truth, is_audited)).count:
        return None
    return float(nodes.totals(f"avg(abs({truth} - {literal(known.quantiles([0.5])[0])}))", where=is_audited)[0])


def _mean(values: Sql, weights: Sql | None) -> str:
    return f"avg({values})" if weights is None else f"sum({weights} * {values}) / sum({weights})"


def _size(members: Iterable[Sql]) -> Sql:
    return total(f"if({each}, 1, 0)" for each in members)


def _f1(both: Sql, sizes: Sql) -> Sql:
    return f"coalesce(2e0 * {both} / nullif({sizes}, 0), 1e0)"


def of_sets(nodes: Rows, truth: SqlSets, predicted: SqlSets, is_audited: Sql) -> Iterator[SqlSummer]:
    is_counted, names = f"({is_audited} AND {truth.known})", distinct_values([*truth.names, *predicted.names])
    true, chosen = (dict(zip(map(value_key, each.names), each.members, strict=True)) for each in (truth, predicted))
    pairs = [(true.get(key, "FALSE"), chosen.get(key, "FALSE")) for key in map(value_key, names)]
    both, size = _size(f"{one} AND {other}" for one, other in pairs), _size(truth.members)
    # As digits, sets come in the order that they have in memory.
    (spelt,) = nodes.define(" || ".join(["''", *(f"if({each}, '1', '0')" for each in truth.members)]))
    common = f"{nodes.select(is_counted, spelt=spelt)} GROUP BY 1 HAVING count(*) >= {label_sets.COMMON_SET}"
    (sets,) = nodes.database.fetch(f"{common} LIMIT {MOST_VALUES + 1}")
    if len(sets) > MOST_VALUES:
        raise NeedsMemoryError(f"more than {MOST_VALUES:,} different sets of labels")
    (place,) = nodes.define(nodes.place_among(spelt, np.sort(sets)))
    stratum, f1 = nodes.keep(
        f"if({place} < 0, {size}, {len(names) + 1} + {place})", _f1(both, f"{size} + {_size(predicted.members)}")
    )
    nodes.store()
    strata = Key(stratum, len(names) + 1 + len(sets))
    yield SqlSummer(label_sets.F1, nodes, f1, is_counted, strata, SHARE_BOUNDS)
    present = np.flatnonzero(nodes.totals(*(count_of(has) for has, _ in pairs), "0", where=is_counted))
    for label in present:
        (has, is_given), recall = pairs[label], label_sets.recall_of(names[label], len(present))
        yield SqlSummer(recall, nodes, f"if({is_given}, 1e0, 0e0)", f"{is_counted} AND {has}", strata, SHARE_BOUNDS)


def f1_of_the_commonest(nodes: Rows, truth: SqlSets, is_audited: Sql, weights: Sql | None) -> float | None:
    is_counted, size = f"{is_audited} AND {truth.known} AND {weights or 1} > 0", _size(truth.members)
    sums = (f"sum(if({each}, {weights or 1}, 0))" for each in truth.members)
    labelled, *sizes = nodes.totals("count(*)", *(f"CAST({each} AS DOUBLE)" for each in sums), where=is_counted)
    commonest = [truth.members[label] for label in label_sets.commonest_labels(np.array(sizes, float))]
    means = (_mean(_f1(_size(commonest[:n]), f"{size} + {n}"), weights) for n in range(len(commonest) + 1))
    return max(nodes.totals(*means, where=is_counted)) if labelled else None


def of_lists(nodes: Rows, lists: SqlRankings, is_audited: Sql) -> Iterator[SqlSummer]:
    gains = rankings.gains_of_places(lists.k)
    hits = lists.shown.fork()
    (gain,) = hits.look_up(gains[:, None], "place - 1")
    by_node = f"({hits.select('is_hit', node='node', hits='count(*)', gained=f'sum({gain})')} GROUP BY 1)"
    found, gained = nodes.join(Rows(nodes.database, by_node), POS, "node", ["hits", "gained"])
    (ideal,) = nodes.look_up(gains.cumsum()[:, None], f"least(greatest({lists.wanted}, 1), {lists.k}) - 1")
    (ndcg,) = nodes.define(f"coalesce({gained}, 0) / {ideal}")
    values = nodes.keep(f"1e0 * coalesce({found}, 0) / nullif({lists.wanted}, 0)", f"least({without_noise(ndcg)}, 1e0)")
    strata, _ = _bands(nodes, f"CAST({lists.wanted} AS DOUBLE)", is_audited)
    for measure, each in zip(rankings.measures_of_lists(lists.k), values, strict=True):
        yield SqlSummer(measure, nodes, each, is_audited, strata, SHARE_BOUNDS)


def items_of(nodes: Rows, lists: SqlRankings, is_audited: Sql, weights: Sql | None) -> Items[Sql]:
    items = lists.items.fork()

    def counted(pairs: Rows, *conditions: Sql) -> list[Sql]:
        pairs = pairs.fork()
        (weight,) = pairs.join(nodes, "node", POS, [weights or "1e0"], is_audited)
        sums = {f"sum{n}": f"sum(if({each}, {weight}, 0e0))" for n, each in enumerate(conditions)}
        by_item = f"({pairs.select(item='item', **sums)} GROUP BY 1)"
        found = items.join(Rows(items.database, by_item), POS, "item", list(sums))
        return items.keep(*(f"coalesce({each}, 0e0)" for each in found))

    times, hits = counted(lists.shown, "TRUE", "is_hit")
    (wanted,), (degree,) = counted(lists.held_out, "TRUE"), items.keep("degree")
    items.store()
    (lists_counted,), (shown,) = nodes.totals(count_of(is_audited)), items.totals(count_of(f"{times} > 0"))
    recall, is_sampled = f"({hits} / nullif({wanted}, 0))", weights is not None
    summers = [
        SqlSummer(
            rankings.ITEM_RECALL, items, recall, "TRUE", bounds=SHARE_BOUNDS, weights=wanted, is_sampled=is_sampled
        ),
        SqlSummer(rankings.EXPOSURE, items, f"({times} / {lists_counted})", "TRUE", bounds=(0, np.inf)),
    ]
    return Items(SqlReducer(items), degree, f"({wanted} > 0)", summers, lists.k, lists.item_count, shown)
