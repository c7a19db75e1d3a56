"""The AUC within each group, and the sums of each node's influence on it (DeLong et al., 1988)."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from evenhop.graph import Array
from evenhop.graph.arrays import quotient
from evenhop.measures.cells import AucSums
from evenhop.reduce.memory.ranking import MemoryRanker
from evenhop.reduce.reducer import Key
from evenhop.reduce.sql.cells import Sides, sum_by
from evenhop.reduce.sql.expressions import Sql
from evenhop.reduce.sql.ordering import chunk_of, rough_quantiles
from evenhop.reduce.sql.rows import Rows
from evenhop.reduce.sql.streamed import has_room
from evenhop.support.progress import stage

_BYTES_TO_RANK, _ROUNDING = 150, 1e-13
_POSITIVE, _NEGATIVE = "mass * positive", "mass * (1 - positive)"


class SqlRanker:
    def __init__(
        self,
        nodes: Rows,
        audited: int,
        scores: Sequence[Sql],
        is_counted: Sql,
        is_positive: Sql,
        sides: Sides,
        weights: Sql | None,
    ) -> None:
        self._nodes, self._audited, self._scores, self._sides = nodes, audited, scores, sides
        self._is_counted, self._is_positive, self._weights = is_counted, is_positive, weights

    def within(self, divisions: Sequence[Key[Sql]]) -> list[AucSums]:
        database, size = self._nodes.database, _BYTES_TO_RANK + 2 * len(divisions)
        with stage("Ranking the scores within groups"):
            if self._sides.words or not has_room(database, self._audited, size):
                return self._in_one_query(divisions)
            with database.lending(self._audited * size):
                return self._in_arrays(divisions)

    def _in_arrays(self, divisions: Sequence[Key[Sql]]) -> list[AucSums]:
        codes = (f"CAST({key.codes} AS {'SMALLINT' if key.size < 2**15 else 'INTEGER'})" for key in divisions)
        columns = [self._is_positive, *self._scores, *codes]
        columns += [self._weights] if self._weights else []
        query = self._nodes.select(self._is_counted, **{f"c{n}": each for n, each in enumerate(columns)})
        is_positive, *found = self._nodes.database.fetch(query)
        rows, models, weights = np.arange(len(is_positive)), len(self._scores), found.pop() if self._weights else None
        ranker = MemoryRanker(rows, found[:models], is_positive, np.empty((len(rows), 0), np.int8), weights)
        return ranker.within([Key(codes, key.size) for codes, key in zip(found[models:], divisions, strict=True)])

    def _in_one_query(self, divisions: Sequence[Key[Sql]]) -> list[AucSums]:
        """A node gets a row in each division, whose groups are numbered on from those of the last."""
        starts = np.cumsum([0, *(key.size for key in divisions)]).tolist()
        below = [f"below{model}" for model in range(len(self._scores))]
        columns = [f"mass * {each}" for each in ("1", *below)]
        columns += [f"mass * mass * {first} * {second}" for first, second in product(("1", *below), repeat=2)]
        sides = self._sides._replace(words=[f"word{n}" for n in range(len(self._sides.words))])
        groups = [f"nullif({key.codes}, -1) + {start}" for key, start in zip(divisions, starts, strict=False)]
        found = sum_by(self._ranked(groups), ["positive", "part"], columns, "TRUE", sides, signed=len(below) + 1)
        sums = _from_sums(*found.dense(2, starts[-1]), len(below))
        return [sums.of_groups(slice(start, start + key.size)) for key, start in zip(divisions, starts, strict=False)]

    def _ranked(self, groups: Sequence[Sql]) -> Rows:
        """For each model, the weight of the other class that a node outscores in its group, with ties as halves.

        No group is sorted whole: those in lower chunks are counted apart from those in the node's own.
        """
        models = range(len(self._scores))
        rough = self._nodes.totals(*map(rough_quantiles, self._scores), where=self._is_counted)
        columns = {f"score{n}": score for n, score in enumerate(self._scores)}
        columns |= {f"word{n}": word for n, word in enumerate(self._sides.words)} | {"mass": self._weights or "1e0"}
        nodes = self._nodes.select(
            self._is_counted, parts=f"[{', '.join(groups)}]", positive=f"if({self._is_positive}, 1, 0)", **columns
        )
        chunks = ", ".join(f"{chunk_of(f'score{n}', rough[n])} AS chunk{n}" for n in models)
        earlier = ", ".join(
            f"""earlier{n} AS (
                SELECT part, chunk{n},
                    sum(sum({_POSITIVE})) OVER up_to - sum({_POSITIVE}) AS positives{n},
                    sum(sum({_NEGATIVE})) OVER up_to - sum({_NEGATIVE}) AS negatives{n}
                FROM placed GROUP BY part, chunk{n} WINDOW up_to AS (PARTITION BY part ORDER BY chunk{n}))"""
            for n in models
        )
        joins = " ".join(f"JOIN earlier{n} USING (part, chunk{n})" for n in models)
        below = ", ".join(f"{_outscored(n)} AS below{n}" for n in models)
        carried = ", ".join(["positive", *columns, *(f"chunk{n}" for n in models)])
        query = f"""
            WITH chunked AS (SELECT *, {chunks} FROM ({nodes}) AS nodes),
            repeated AS (SELECT unnest(parts) AS part, {carried} FROM chunked),
            placed AS (SELECT * FROM repeated WHERE part IS NOT NULL), {earlier}
            SELECT part, {carried}, {below} FROM placed {joins}"""
        return Rows(self._nodes.database, f"({query})")


def _outscored(model: int) -> Sql:
    """Within its chunk, a node counts those up to its score, less half of those that tie with it."""
    rising = f"OVER (PARTITION BY part, chunk{model} ORDER BY score{model}"
    positives, negatives = (
        f"sum({mass}) {rising}) - sum({mass}) {rising} RANGE BETWEEN CURRENT ROW AND CURRENT ROW) / 2e0"
        for mass in (_POSITIVE, _NEGATIVE)
    )
    return f"if(positive = 1, negatives{model} + {negatives}, positives{model} + {positives})"


def _from_sums(sums: Array, on_sides: Array, models: int) -> AucSums:
    """From the weighted sums of 1 and of what each model outscores, and the sums of those terms' products.

    `sums` is [column, class, group], and `on_sides` is [column, class, group, probe]. A node's influence is its weight
    times what it outscores less its class's mean, over the group's pairs of a positive and a negative node. A negative
    node's is negated.
    """
    sizes, below = sums[0], sums[1 : models + 1]
    products = sums[models + 1 :].reshape(models + 1, models + 1, *sizes.shape)
    pairs, means = sizes.prod(axis=0), quotient(below, sizes)
    about_means = products[1:] - means[:, None] * products[0]
    scale = quotient(1, pairs)
    covariance = (about_means[:, 1:] - about_means[:, :1] * means).sum(axis=2) * scale**2
    # Rounding may leave a variance just off 0, which would pass for a very sure AUC.
    varies = (
        covariance[np.diag_indices(models)] > _ROUNDING * products[1:, 1:][np.diag_indices(models)].sum(1) * scale**2
    )
    covariance *= varies * varies[:, None]
    centred = on_sides[1:] - means[..., None] * on_sides[0]
    area = np.where(pairs > 0, (below[:, 1] * scale).clip(0, 1), np.nan)
    return AucSums(area, covariance, (centred[:, 1] - centred[:, 0]).swapaxes(1, 2) * scale)
