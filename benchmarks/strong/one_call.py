"""The baseline: one call reads the gold rows, and writes a judge's prompt of up to 300 words.

python -m benchmarks.strong.one_call WORK TASK WRITER_MODEL
"""

import json
import sys
from pathlib import Path

from benchmarks.strong.judging import chat, open_court, prompt_of, start_of
from benchmarks.strong.tasks import read_jsonl

ASK = """Here is the prompt of an LLM judge, and rows that people labelled. Write a better prompt, of up to 300 words,
so that the judge gives these people's labels on new rows. The reply format is added separately.
Reply with the prompt and nothing else.

# The prompt
{prompt}

# The rows
{rows}"""


def main(work, task, writer):
    with open_court(work, task, writer) as court:
        start = start_of(court, task)
    rows = "\n".join(json.dumps(row, ensure_ascii=False) for row in read_jsonl(work / f"{task}-gold.jsonl"))
    (work / f"{task}-one-call.txt").write_text(chat(writer, ASK.format(prompt=prompt_of(start), rows=rows)))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
