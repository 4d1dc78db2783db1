"""A name's versions in the order in which the lineage is drawn."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import NamedTuple


class Branch(NamedTuple):
    version: Mapping[str, object]
    on_trunk: bool  # else it is a dead end, and hangs from the trunk version above it
    from_above: bool
    goes_on: bool  # the trunk continues below this row


def family_tree(log: Sequence[Mapping[str, object]]) -> Iterator[Branch]:
    """Oldest first, with each version's rejected candidates straight after it."""
    parents, refs = {version["parent"] for version in log}, {version["ref"] for version in log}
    trunk, dead_ends = [], defaultdict(list)
    for version in log:
        if version["accepted"] or version["ref"] in parents or version["parent"] not in refs:
            trunk.append(version)
        else:
            dead_ends[version["parent"]].append(version)
    from_above = False
    for version, following in zip_longest(trunk, trunk[1:]):
        has_heir, ends = bool(following and following["parent"] == version["ref"]), dead_ends[version["ref"]]
        yield Branch(version, True, from_above, has_heir or bool(ends))
        for end in ends:
            yield Branch(end, False, True, has_heir or end is not ends[-1])
        from_above = has_heir
