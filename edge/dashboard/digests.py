"""The sums of one further task in one pass, kept ready so that no view reads a season's records."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from sqlite3 import Connection
from typing import Any

from pydantic import BaseModel

from edge.tasks import extra_tasks, task_kind

SHORTEST_M = 0.5  # a count for each metre means nothing over less


class Digest(BaseModel):
    counts: dict[str, int]  # by the task's `counted_by`
    sums: dict[str, tuple[float, float]]  # by column: the weight of what was measured, and its weighted sum
    ends_m: tuple[float, float] | None  # of the records' positions
    length_m: float | None  # what was driven, or what the records span if that is more

    def covers(self, other: "Digest") -> bool:
        """At least half of the other's stretch."""
        if self.ends_m is None or other.ends_m is None:
            return other.ends_m is None
        low, high = other.ends_m
        return min(high, self.ends_m[1]) - max(low, self.ends_m[0]) >= (high - low) / 2


def digest_of(db: Connection, pass_id: str, task: str, stored: str | None = None) -> Digest:
    """`stored` is the digest that `seal` left, if no record has come since."""
    if stored:
        return Digest.model_validate_json(stored)
    kind = task_kind(task)
    rows = db.execute("SELECT record FROM findings WHERE pass_id = ? AND task = ?", (pass_id, task))
    records = [json.loads(text) for (text,) in rows]
    positions_m = [record["position_m"] for record in records if record["position_m"] is not None]
    sums: dict[str, tuple[float, float]] = {}
    for name in kind.summarised:
        # A stretch of cover weighs as much as it is long.
        if pairs := [(abs(one.get("length_m") or 1), one[name]) for one in records if one.get(name) is not None]:
            sums[name] = sum(weight for weight, _ in pairs), sum(weight * value for weight, value in pairs)
    ends_m = (min(positions_m), max(positions_m)) if positions_m else None
    driven = db.execute("SELECT json_extract(summary, '$.length_m') FROM passes WHERE pass_id = ?", (pass_id,))
    length_m = max(driven.fetchone()[0] or 0, ends_m[1] - ends_m[0] if ends_m else 0)
    return Digest(
        counts=Counter(record.get(kind.counted_by) or "" for record in records),
        sums=sums,
        ends_m=ends_m,
        length_m=length_m if length_m >= SHORTEST_M else None,
    )


def seal(db: Connection, pass_id: str) -> None:
    """Once a pass has ended. Until then its digests are worked out when they are asked for."""
    rows = db.execute("SELECT task FROM pass_tasks WHERE pass_id = ? AND digest IS NULL", (pass_id,))
    for task in extra_tasks(task for (task,) in rows):
        digest = digest_of(db, pass_id, task).model_dump_json()
        db.execute("UPDATE pass_tasks SET digest = ? WHERE pass_id = ? AND task = ?", (digest, pass_id, task))


def each_stretch_once(newest_first: Iterable[Digest]) -> list[Digest]:
    """Of one side of a row in one week. The later pass counts, unless it is less than half of the earlier one."""
    kept: list[Digest] = []
    for digest in newest_first:
        if not any(later.covers(digest) for later in kept):
            kept = [later for later in kept if not digest.covers(later)] + [digest]
    return kept


def totals(digests: Sequence[Digest]) -> dict[str, Any]:
    """Counts, means and counts for each metre, the last only from passes that have a length."""
    counts, along = Counter[str](), Counter[str]()
    sums: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for digest in digests:
        counts.update(digest.counts)
        along.update(digest.counts if digest.length_m else {})
        for name, part in digest.sums.items():
            sums[name].append(part)
    length_m = sum(digest.length_m or 0 for digest in digests)
    return {
        "count": counts.total(),
        "counts": counts,
        "length_m": round(length_m, 2) or None,
        "per_m": {word: round(count / length_m, 3) for word, count in along.items()} if length_m else None,
        "means": {name: round(sum(s for _, s in parts) / sum(n for n, _ in parts), 4) for name, parts in sums.items()},
    }
