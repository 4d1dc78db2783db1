"""Other designs of the debate, as options of a labelling job."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from benchmarks.strong.judging import chat
from mootcourt.models.reply_format import final_messages
from mootcourt.prompts.templates import Templates, builtin_templates
from mootcourt.records import Request
from mootcourt.scales import scale_of

REBUT = """{case}
You made the argument {side}. In one sentence, rebut the other side's strongest point, or concede it.
Reply with that sentence and nothing else."""


def blind(options, judge):
    """Nobody sees the first ruling, as in the paper."""
    files = {role: options.work / f"blind-{role}.jinja" for role in ("positive", "negative", "reflect")}
    for role, file in files.items():
        file.write_text(builtin_templates()[role].replace(" ---\n", " ---\n{% set ruling = none %}\n"))
    return {"template": {role: str(file) for role, file in files.items()}}


def no_advocates(options, judge):
    """The reflect agent gives a second opinion by itself."""
    return {"without": ["positive", "negative"]}


def rebuttal(options, judge):
    """Each advocate answers the other once. These two calls are missing from the count."""
    templates = Templates(builtin_templates())

    def shown(heard):
        messages = templates.render("reflect", judge=judge, **heard.values())
        shape = scale_of(judge, heard.case.is_pair).shape(heard.case)
        return [turn["content"] for turn in final_messages(Request(messages, shape))]

    def reflect(heard):
        case = f"{judge.task} {' '.join(judge.rules)}\n{shown(heard)[1]}"
        with ThreadPoolExecutor() as pool:
            asks = (REBUT.format(case=case, side=side) for side in ("that is shown first", "that is shown second"))
            for_it, against = pool.map(lambda text: f"Rebuttal: {chat(options.advocate, text)}", asks)
        heard = replace(heard, positive=[*heard.positive, for_it], negative=[*heard.negative, against])
        return json.loads(chat(options.reflect, "\n\n".join(shown(heard))))

    return {"agents": {"reflect": reflect}}


VARIANTS = {"default": lambda options, judge: {}} | {each.__name__: each for each in (blind, no_advocates, rebuttal)}
