"""The Jinja environment that the viewer and the report share. Every value is escaped."""

from functools import cache
from importlib.resources import files
from inspect import getmembers, isfunction
from urllib.parse import quote, urlencode

from jinja2 import ChainableUndefined, Environment, PackageLoader

from mootcourt.formats import counted, moment, total_cost
from mootcourt.readouts import readout_of, versions
from mootcourt.readouts.optimize import measure_of
from mootcourt.readouts.pairs import SKIPPED
from mootcourt.readouts.turns import shown_turns
from mootcourt.readouts.verdicts import comparison_text, verdict_facts
from mootcourt.records import prompt_text
from mootcourt.storage.inputs import case_hash
from mootcourt.storage.reviews import MAX_NOTE_LENGTH
from mootcourt.storage.tags import is_wrong
from mootcourt.web import figures, formats, marks
from mootcourt.web.family_tree import family_tree
from mootcourt.web.headlines import headline
from mootcourt.web.optimization_view import for_a_page
from mootcourt.web.preference_graph import best_first, diagram
from mootcourt.web.word_changes import word_changes


@cache
def environment(*, standalone: bool, quotes_rows: bool = True) -> Environment:
    """A `standalone` page has no server behind it, so it has no links, forms or script."""
    # A running or stopped job has only part of its summary, so a missing key reads as empty.
    pages = Environment(
        loader=PackageLoader("mootcourt.web"),
        autoescape=True,
        undefined=ChainableUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    pages.filters |= {
        **dict(getmembers(formats, isfunction)),
        "prompt_text": prompt_text,
        "picked": lambda name, fields: fields.get(name),
        "zipped": zip,
        "counted": counted,
        "moment": moment,
        "total_cost": total_cost,
    }
    pages.globals |= {
        "standalone": standalone,
        "quotes_rows": quotes_rows,
        "url": url,
        "asset": asset,
        "figures": figures,
        "readout_of": readout_of,
        "versions": versions,
        "measure_of": measure_of,
        "comparison_text": comparison_text,
        "verdict_facts": verdict_facts,
        "why_skipped": SKIPPED,
        "family_tree": family_tree,
        "diagram": diagram,
        "best_first": best_first,
        "headline": headline,
        "word_changes": word_changes,
        "marks": marks,
        "for_a_page": for_a_page,
        "shown_turns": shown_turns,
        "is_wrong": is_wrong,
        "case_hash": case_hash,
        "max_note_length": MAX_NOTE_LENGTH,
    }
    return pages


@cache
def asset(name: str) -> str:
    return (files("mootcourt.web") / "static" / name).read_text(encoding="utf-8")


def url(*path: object, **query: object) -> str:
    """A list in the query gives its name once for each item."""
    given = urlencode({name: value for name, value in query.items() if value not in (None, "")}, doseq=True)
    return "/" + "/".join(quote(str(step), safe="") for step in path) + (f"?{given}" if given else "")
