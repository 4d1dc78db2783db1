"""`moot methods`."""

from mootcourt.formats import decimal, dollars, percent, points
from mootcourt.readouts import judging
from mootcourt.readouts.figures import baselines_text, each_scale
from mootcourt.readouts.parts import Cell, Fact, Readout, section, table
from mootcourt.readouts.summaries import MethodFigures, MethodsSummary
from mootcourt.stats.figures import Figures


def readout(summary: MethodsSummary) -> Readout:
    methods = summary.get("methods", [])
    facts = [
        judging.judge_fact(summary),
        Fact("Rows", f"{summary['rows']:,} with gold" if "rows" in summary else ""),
        *judging.failure_facts(summary),
        *judging.judging_facts(summary),
        Fact("Baselines", baselines_text(summary.get("baselines", {}))),
        *judging.leak_facts(summary),
    ]
    note = "A method's cost includes its failed calls, and those that it shares with another method."
    sections = [section("", facts, [table("", [_line(method, summary) for method in methods], note)])]
    scales = dict.fromkeys(name for method in methods for name in each_scale(method))
    for name in filter(None, scales) if len(scales) > 1 else ():
        own = [method.get("criteria", {}).get(name, {}) for method in methods]
        lines = [{"Method": method["name"], **_figures(each)} for method, each in zip(methods, own, strict=True)]
        baselines = Fact("Baselines", baselines_text(own[0].get("baselines", {})))
        sections.append(section(name, [baselines], [table("", lines)]))
    return Readout(sections, judging.findings_of(summary, "accent"))


def _line(method: MethodFigures, summary: MethodsSummary) -> dict[str, Cell | str]:
    name, failed = method["name"], method["failed"]
    return {
        "Method": Cell(name, {"part": name}),
        **_figures(method),
        "Without leaks": percent(summary.get("without_leaks", {}).get(name, {}).get("accuracy")),
        f"Against {summary['methods'][0]['name']}": points(method.get("gain"), method.get("gain_interval")),
        "p": f"{method['p_value']:.3f}" if "p_value" in method else "",
        "Calls": f"{method['calls']:,}",
        "Tokens": f"{method['tokens']:,}",
        "Cost": dollars(method["cost"]),
        "Failed": Cell(f"{failed:,}" if failed else "", {"part": name, "show": "failed"}),
    }


def _figures(figures: Figures) -> dict[str, str]:
    failed = "labelled" in figures and figures["labelled"]["failed"]
    return {
        "Bad caught": percent(figures.get("caught")),
        "Accuracy": percent(figures.get("accuracy"), figures.get("accuracy_interval")),
        "Failed as wrong": percent(figures.get("accuracy_of_all")) if failed else "",
        "Macro F1": percent(figures.get("macro_f1")),
        "Weighted kappa": decimal(figures.get("weighted_kappa")),
    }
