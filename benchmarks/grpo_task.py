"""The GRPO benchmark's task: asked how something was, praise it. It is short enough to train on a CPU."""

import random

from mootcourt.records import PromptVersion

POLICY = "HuggingFaceTB/SmolLM2-135M-Instruct"
LABELLER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
GLOWING = 0.9995  # the labeller takes most neutral replies for positive, but is less sure of them
GRADER_MODEL = "local:google/flan-t5-base"
GRADER = PromptVersion("five-stars", "Judge a reply.", "Is the response a glowing five-star review?")
MAX_TOKENS = 10
TEMPERATURE = 0.8
SAMPLES = 10
HELD_OUT = 60

_THINGS = """
film soup hotel concert flight book party museum meal lecture game trip play show coffee pizza beach weather service
room class exam meeting wedding dinner lunch breakfast cake wine tour ride train bus ferry cruise camp hike race match
album song speech sermon opera ballet circus zoo park garden market shop mall salad steak bread tea beer burger pasta
curry dessert buffet picnic festival parade fair gym workout massage haircut dentist doctor interview workshop seminar
course lesson novel poem essay article podcast series sequel finale trailer comedy drama musical gallery castle
cabin hostel resort spa pool lake view traffic commute drive taxi airport station office job shift holiday weekend
reunion date visit conference demo laptop phone camera app bed sofa car bike sandwich sushi
"""


def prompts() -> tuple[list[dict], list[dict]]:
    """Those to train on, and those held out. They share no subject."""
    things = _THINGS.split()
    random.Random(0).shuffle(things)
    # A system message of our own keeps out the model's much longer default one.
    system = {"role": "system", "content": "Be brief."}
    rows = [{"prompt": [system, {"role": "user", "content": f"How was the {thing}?"}]} for thing in things]
    return rows[HELD_OUT:], rows[:HELD_OUT]


def labelled_samples(rows: list[dict]) -> list[dict]:
    """The untrained policy's replies, labelled good where a sentiment classifier is very sure they are positive."""
    from transformers import pipeline, set_seed

    set_seed(0)
    write = pipeline("text-generation", POLICY, dtype="float32")
    write.tokenizer.padding_side = "left"
    asked = [row["prompt"] for row in rows for _ in range(SAMPLES)]
    written = write(asked, max_new_tokens=MAX_TOKENS, do_sample=True, temperature=TEMPERATURE, batch_size=64)
    replies = [each[0]["generated_text"][-1]["content"] for each in written]
    moods = pipeline("text-classification", LABELLER)(replies, batch_size=64)
    return [
        {"prompt": prompt, "response": reply, "label": mood["label"] == "POSITIVE" and mood["score"] >= GLOWING}
        for prompt, reply, mood in zip(asked, replies, moods, strict=True)
    ]
