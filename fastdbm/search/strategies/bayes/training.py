"""The trials that a Gaussian process is given, and the output warping of each measure."""

from typing import NamedTuple

import numpy as np

from fastdbm._utils.types import Bools, Floats, Ints, Packed
from fastdbm.models._warping import OutputWarping, clipped, warping_without_tails
from fastdbm.search._context import Context
from fastdbm.search._orders import is_ordering
from fastdbm.search._outside import outside_of
from fastdbm.space._holding import HeldDomain
from fastdbm.trials._curve_model import with_forecasts
from fastdbm.trials._ranking import Goal, Limit, Ranking
from fastdbm.trials._records import Rows

_STREAM = 24
_LOOKED_AT = 4096  # of the latest rows, beside the front, so that no cost grows with the table
_MORE_FOR_ORDERS = 1.6  # times the rows; an order has so many unknowns that each row still adds
_ENDLESS = 1e100  # a violation of the limits that stands for infinity, as the largest float does


class Training(NamedTuple):
    """The trials to fit. The outputs are each goal as a gain, and then each limited measure."""

    rows: Rows  # of trials that gave a value; any that lie outside the space come last
    points: Floats
    starts: Floats  # each of the points, or if it lies outside, the nearest valid one
    circumstances: Floats  # see `Outside`
    failed: Floats  # the points of the trials that gave no value, or missed a limit infinitely
    warpings: list[OutputWarping]
    outputs: Floats  # NaN where a measure is missing
    by_rank: bool
    awaits_measures: bool = True  # if not, a missing one is the objective's last word
    doubts: Floats | float = 0.0  # the variance of each first output; 0 unless it is a forecast

    @classmethod
    def of(cls, context: Context, max_rows: int, by_rank: bool = False) -> "Training":
        table, ranking = context.table, context.table.ranking
        if has_orders := is_ordering(context.domain.layout):
            max_rows = int(_MORE_FOR_ORDERS * max_rows)
        chosen = range(len(table)) if len(table) <= max_rows else _chosen(context, max_rows)
        rows, deviations = with_forecasts(table, table.numbers(chosen))
        rows = rows._replace(is_outside=None)
        if context.cache and table.n_repeats:  # a failure that was retried no longer counts
            counts = ~rows.has_failed | (context.seen.scores(rows.strings) == -np.inf)
            rows, deviations = rows.take(counts), deviations[counts]
        points = context.domain.coding.points(rows.strings)
        columns: tuple[Floats, ...] = points, points, np.zeros(rows.size)
        # Trials outside the space fill what room the others leave.
        if (room := max_rows - rows.size) and (outside := outside_of(context)):
            more = (
                outside.points,
                context.domain.coding.points(outside.nearest),
                outside.circumstances,
            )
            rows = rows.joined(outside.rows.take(slice(room)))
            columns = tuple(
                np.concatenate([a, b[:room]]) for a, b in zip(columns, more, strict=True)
            )
        if isinstance(domain := context.domain, HeldDomain) and rows.size:
            # For this batch, trials with other values of the held variables lie outside.
            starts = domain.repaired(columns[1], context.rng(_STREAM), context.nothing)
            rows = rows._replace(is_outside=rows.lies_outside | ~domain.layout.holds(columns[0]))
            columns = columns[0], starts, columns[2]
        # No smooth function reaches infinity, so the model of failures learns where that lies.
        is_endless = ranking.violations(rows.measures, rows.size) >= _ENDLESS
        failed = columns[0][has_failed := rows.has_failed | is_endless]
        points, starts, circumstances = (column[~has_failed] for column in columns)
        rows = rows.take(~has_failed) if len(failed) else rows
        if not rows.size:
            return cls(rows, points, starts, circumstances, failed, [], np.empty((0, 0)), by_rank)
        warpings, outputs = warped_measures(rows, ranking, by_rank, has_orders)
        is_told = table.fingerprint is None
        training = cls(
            rows, points, starts, circumstances, failed, warpings, outputs, by_rank, is_told
        )
        if not deviations.any():
            return training
        deviations = np.append(deviations, np.zeros(len(has_failed) - len(deviations)))[~has_failed]
        gains = np.nan_to_num(ranking.sign * rows.values)
        lows, highs = (
            warpings[0].warp(gains + side * deviations.clip(0, _ENDLESS)) for side in (-1, 1)
        )
        return training._replace(doubts=np.square((highs - lows) / 2))

    def supposing(self, context: Context, string: Packed) -> "Training":
        """A training set of one trial at that point, with no measures, for before any result."""
        rows = Rows(string, np.full(1, np.nan), {}, None, np.ones(1, bool))
        points = context.domain.coding.points(string)
        warped = warped_measures(rows, context.table.ranking, by_rank=False)
        return Training(rows, points, points, np.zeros(1), self.failed, *warped, by_rank=False)

    def completed(self, outputs: Floats, ranking: Ranking) -> "Training":
        """The training set with those outputs for its missing measures.

        A limited measure that no trial has is taken to meet its limit.
        """
        measures, is_missing = dict(self.rows.measures), np.isnan(self.outputs)
        roles: list[Goal | Limit] = [*ranking.goals, *ranking.limits]
        for column, each in enumerate(roles):
            guesses = self.warpings[column].unwarp(outputs[:, column])
            if isinstance(each, Goal):
                guesses = each.sign * guesses
            elif is_missing[:, column].all():
                guesses = guesses.clip(each.least, each.most)
            name = each.measure or ranking.value_name
            measures[name] = np.where(is_missing[:, column], guesses, self.rows.measure(name))
        rows = self.rows._replace(values=measures[ranking.value_name], measures=measures)
        return self._replace(rows=rows, outputs=outputs)

    @property
    def is_forecast(self) -> Bools:
        return np.zeros(self.rows.size, bool) | (self.doubts > 0)

    @property
    def is_outside(self) -> Bools:
        return self.rows.lies_outside


def warped_measures(
    rows: Rows, ranking: Ranking, by_rank: bool, is_crowded: bool = False
) -> tuple[list[OutputWarping], Floats]:
    """A warping and a column for each goal as a gain, and then for each limited measure."""
    limited = [rows.measure(limit.measure) for limit in ranking.limits]
    outputs, warpings = np.column_stack([ranking.gains(rows), *limited]), []
    for column in outputs.T:
        known = column[is_known := ~np.isnan(column)]
        warping, warped = warping_without_tails(
            clipped(known) if len(known) else np.zeros(1), by_rank, is_crowded
        )
        column[is_known] = warped[: len(known)]
        warpings.append(warping)
    return warpings, outputs


def _chosen(context: Context, max_rows: int) -> Ints:
    """The rows to fit: the best, the latest (against repeats), and a spread of the rest."""
    table, n_rows = context.table, len(context.table)
    start, third = max(0, n_rows - _LOOKED_AT), max_rows // 3
    by_score = start + (-context.seen.scores(context.seen.strings[start:])).argsort(kind="stable")
    front = table.front()
    leaders = np.append(front[:: 1 + len(front) // third], by_score)[:third]
    chosen = np.union1d(leaders, np.arange(n_rows - third, n_rows))
    rest = np.setdiff1d(np.arange(start, n_rows), chosen, assume_unique=True)
    # Multiplicative hashing ranks the rest once and for all, so that the choice changes slowly.
    spread = rest[(rest * 2654435761 % 2**32).argsort()[: max_rows - len(chosen)]]
    return np.union1d(chosen, spread)
