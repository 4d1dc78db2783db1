"""CPU time to render a prompt, and to search 100,000 exemplars.

python -m benchmarks.prompts
"""

import random
import time
from itertools import accumulate

from mootcourt.agents.retrieval import LexicalIndex
from mootcourt.prompts.judges import BUILTIN_JUDGES
from mootcourt.prompts.templates import Templates, builtin_templates
from mootcourt.records import Case

EXEMPLARS = 100_000
QUERIES = 1_000
LANGUAGES = {"English-like": [f"w{n} " for n in range(20_000)], "Chinese-like": [chr(0x4E00 + n) for n in range(3_000)]}


def made_up_cases(vocabulary, count):
    """Prompts of 25 words, whose frequencies follow Zipf's law as real words' do."""
    chance, weights = random.Random(0), list(accumulate(1 / rank for rank in range(1, len(vocabulary) + 1)))
    return [Case("".join(chance.choices(vocabulary, cum_weights=weights, k=25)), str(n)) for n in range(count)]


def seconds_each(work, cases):
    started = time.process_time()
    for case in cases:
        work(case)
    return (time.process_time() - started) / len(cases)


def time_search(language, vocabulary):
    cases = made_up_cases(vocabulary, EXEMPLARS + QUERIES)
    LexicalIndex(cases[:1])  # imports
    started = time.process_time()
    index = LexicalIndex(cases[QUERIES:])
    built = time.process_time() - started
    query = seconds_each(lambda case: index.nearest(case, 3), cases[:QUERIES])
    print(f"{language}: {built:.1f} s to index, {query * 1e3:.2f} ms a search")


def main():
    templates = Templates(builtin_templates())
    values = {"judge": BUILTIN_JUDGES["helpfulness"], "exemplars": [], "positive": None, "negative": None}
    cases = made_up_cases(LANGUAGES["English-like"], 10_000)
    templates.render("judge", case=cases[0], **values)
    print(f"Rendering: {seconds_each(lambda case: templates.render('judge', case=case, **values), cases) * 1e6:.0f} µs")
    for language, vocabulary in LANGUAGES.items():
        time_search(language, vocabulary)


if __name__ == "__main__":
    main()
