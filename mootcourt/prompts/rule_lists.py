"""Telling the rules from the prose in a list as people type it, in plain text or Markdown."""

import re
from dataclasses import dataclass, field

_ITEM = re.compile(
    r"""\s*(?: [-*+–—](?:\s+|$) | -(?=[^\W\d]) | [•·●▪◦‣]
             | \d{1,3}[.．](?!\d) | [(（]?\d{1,3}[)）、] | \(?[a-z][.)]\s | [一二三四五六七八九十]+、 | [①-⑳] )
        \s*(?:\[[ xX]\]\s+)?""",
    re.VERBOSE,
)
_HEADING = re.compile(r"\s*#{1,6}\s+")
_DECORATION = re.compile(r"\s*(?:[-=*_]{3,}|```\w*|\|[-:| ]+)\s*")
_BOLD_LINE = re.compile(r"^\*\*([^*\n]*[^*\n.!。])\*\*[ \t]*$", re.MULTILINE)  # many write a heading so
_FRONT_MATTER = re.compile(r"\A---\n\w+:.*?\n---\n", re.DOTALL)
_COMMENT = re.compile(r"^<!--.*?(?:-->|\Z)", re.DOTALL | re.MULTILINE)
_PLAIN_LABELS = {"rules", "criteria", "guidelines", "checklist", "task", "question", "规则", "标准", "要求"}
# "A reply passes if:" before each rule would make any one of them sound enough.
_LEADS_TO_ALL = re.compile(
    r"(?!.*\b(?:not?|never|any|one|either)\b).*\b(?:pass(?:es)?|good|acceptable)\b.*\b(?:if|when)"
)
_COLONS, _QUESTION_MARKS = (":", "："), ("?", "？")


@dataclass
class RuleList:
    prose: list[str] = field(default_factory=list)
    question: str | None = None
    rules: list[str] = field(default_factory=list)


def parse_rule_list(text: str) -> RuleList:
    """Items are rules, and the rest is prose. Without item marks, each line is a rule."""
    text = _COMMENT.sub("", _FRONT_MATTER.sub("", text))
    lines = _BOLD_LINE.sub(r"## \1", text).strip("\n").splitlines()
    if [at for at, line in enumerate(lines) if line.startswith("# ") and _is_label(line)] == [0]:
        del lines[0]  # a title
    lines = ["" if _DECORATION.fullmatch(line) else line.rstrip().expandtabs(4) for line in lines]
    sections = _sections(lines if any(map(_ITEM.match, lines)) else _marked(lines))

    found = RuleList()
    for prose, items in sections:
        # "Avoid:" changes what the items below it mean, so it stays with them.
        label = _bare(prose.pop()) if items and prose and _is_label(prose[-1]) else ""
        prefix = f"{label}: " if label and not _says_nothing(label) else ""
        found.rules += [prefix + item for item in items if item]
        found.prose += [_HEADING.sub("", line) for line in prose if not _says_nothing(_bare(line))]
    if questions := [line for line in found.prose if line.endswith(_QUESTION_MARKS)]:
        found.question = questions[-1]
        found.prose.remove(found.question)
    return found


def _marked(lines: list[str]) -> list[str]:
    """Give item marks to a list that has none. The prose ends at a label, or at a lone question near the top."""
    lines = [line for line in lines if line]
    questions = [at for at, line in enumerate(lines) if line.endswith(_QUESTION_MARKS)]
    labels = [at for at, line in enumerate(lines) if _is_label(line)]
    leads = labels[:1] + (questions if len(questions) == 1 and questions[0] < min(2, len(lines) - 1) else [])
    start = max(leads, default=-1) + 1
    return [line if at < start or _is_label(line) else f"- {line.strip()}" for at, line in enumerate(lines)]


def _sections(lines: list[str]) -> list[tuple[list[str], list[str]]]:
    """Each run of prose lines with the items after it. Wrapped lines and sub-items join their item."""
    sections: list[tuple[list[str], list[list[str]]]] = [([], [])]
    depth, after_gap = 0, True
    for line in lines:
        prose, items = sections[-1]
        indent, mark = len(line) - len(line.lstrip()), _ITEM.match(line)
        if not line:
            pass
        elif mark and (not items or indent < depth + 2):
            items.append([line[mark.end() :]])
            depth = indent
        elif items and (indent > depth or not (after_gap or _is_label(line))):
            items[-1].append(line.strip())
        elif items:
            sections.append(([line.strip()], []))
        else:
            prose.append(line.strip())
        after_gap = not line
    return [(prose, [" ".join(parts).strip() for parts in items]) for prose, items in sections]


def _is_label(line: str) -> bool:
    heading = _HEADING.match(line) and not line.endswith(_QUESTION_MARKS)
    return bool(heading) or line.rstrip("*").endswith(_COLONS)


def _says_nothing(label: str) -> bool:
    return label.casefold() in _PLAIN_LABELS or bool(_LEADS_TO_ALL.fullmatch(label.casefold()))


def _bare(line: str) -> str:
    return line.strip("#*:： ")
