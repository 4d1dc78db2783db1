from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mootcourt.errors import InputError
from mootcourt.prompts.judges import judge_from_rules, read_judge
from mootcourt.prompts.rule_lists import parse_rule_list

RULES = ("Be polite.", "Cite a source.")


@pytest.fixture
def read(tmp_path):
    def read_text(content):
        path = tmp_path / "support.md"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_judge(path)

    return read_text


@pytest.mark.parametrize(
    "text",
    [
        "Be polite.\nCite a source.",
        "\ufeffBe polite.  \r\n\r\nCite a source.\r\n",
        "- Be polite.\n- Cite a source.\n- \n",
        "-Be\xa0polite.\n-Cite a source.",
        "  * Be polite.\n  * Cite a\n    source.",
        "1. Be polite.\n\n2. Cite a\nsource.",
        "1)Be polite.\n2)Cite a source.",
        "1、Be polite.\n（2）Cite a source.",
        "a. Be polite.\nb. Cite a source.",
        "•\tBe polite.\r•\tCite a source.",
        "- [ ] Be polite.\n- [x] Cite a source.",
        "Rules:\nBe polite.\nCite a source.",
        "Rules\n=====\n- Be polite.\n- Cite a source.",
        "---\ntitle: x\n---\n# Our judge\n\n## Rules\n<!-- - Be brief. -->\n- Be polite.\n---\n- Cite a source.",
    ],
)
def test_a_list_means_the_same_however_it_is_typed(read, text):
    assert read(text) == judge_from_rules(RULES, "support")


@pytest.mark.parametrize("mark", ["- ", ""])
def test_prose_is_the_task_and_its_question_the_decision(read, mark):
    judge = read(f"Check help desk replies.\nCan it be sent?\n\n{mark}Be polite.\n{mark}Cite a source.")
    assert (judge.task, judge.question, judge.rules) == ("Check help desk replies.", "Can it be sent?", RULES)


@pytest.mark.parametrize("text", ["Is it polite?\nIs it true?", "- Is it polite?\n- Is it true?"])
def test_rules_may_be_questions(read, text):
    assert read(text).rules == ("Is it polite?", "Is it true?")


def test_a_label_stays_with_its_items(read):
    judge = read("Must:\n- greet\n\n## Must not\n- swear\n- promise:\n  - refunds\n  - dates\n\nBe strict.")
    assert judge.rules == ("Must: greet", "Must not: swear", "Must not: promise: - refunds - dates")
    assert judge.task == "Be strict."


def test_a_number_that_starts_a_rule_is_kept(read):
    rules = ("3.5 stars is the least.", "-5 is not a price.", "100 words at most.")
    assert read("\n".join(rules)).rules == rules


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no rules"),
        ("# Title\n", "no rules"),
        ("{\\rtf1 Be polite.}", "plain text"),
        ("x" * 100_001, "too long"),
    ],
    ids=["empty", "title", "rtf", "long"],
)
def test_an_unusable_file_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "utf-16-le", "utf-8-sig"])
def test_rules_are_read_in_the_encoding_that_they_were_saved_in(read, encoding):
    assert read("- 要有礼貌，语气得体。\r\n".encode(encoding)).rules == ("要有礼貌，语气得体。",)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.sampled_from(["", "- ", "  - ", "1. ", "  ", "## ", "• "]), max_size=8), st.data())
def test_no_words_are_lost(marks, data):
    endings = [data.draw(st.sampled_from(["", ".", ":", "?"])) for _ in marks]
    lines = [f"{mark}word{n}{ending}" for n, (mark, ending) in enumerate(zip(marks, endings, strict=True))]
    found = parse_rule_list("\n".join(lines))
    kept = " ".join([*found.prose, found.question or "", *found.rules])
    assert all(f"word{n}" in kept for n in range(len(marks)))


@pytest.mark.parametrize(
    ("lead", "kept"), [("A reply passes if:", False), ("A reply fails if:", True), ("It is good if any holds:", True)]
)
def test_a_lead_stays_with_each_rule_only_where_it_changes_their_meaning(lead, kept):
    Path("rules.md").write_text(f"{lead}\n- It rhymes.\n- It is short.\n")
    assert read_judge("rules.md").rules[1] == (f"{lead} It is short." if kept else "It is short.")


def test_a_line_in_bold_is_a_heading_that_stays_with_its_rules():
    Path("rules.md").write_bytes(b"**Is it fit to send?**\r\n\r\n**Must not**\r\n- swear\r\n- guess\r\n")
    judge = read_judge("rules.md")
    assert (judge.question, judge.rules) == ("Is it fit to send?", ("Must not: swear", "Must not: guess"))
