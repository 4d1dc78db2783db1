"""Simulated models in a world with hidden criteria. Each knows only what its prompt shows.

A response is a list of traits. Some traits are flaws, which the judge overlooks until a rule names them. Others are
harmless, and the judge dislikes some of those until a rule allows them. Both optimisers reflect with `_diagnose` and
edit with `_change`, so neither has the abler reflector.
"""

import random
import re
from dataclasses import dataclass
from functools import cache, cached_property
from hashlib import blake2b
from statistics import NormalDist

from benchmarks.optimize.contenders import instruction, rules_in
from mootcourt.records import BAD, GOOD, Case, PromptVersion

MOST_CHANGES = 3  # that one reflection finds
BANS = ("A good response never has {}.", "A good response is free of {}.", "A good response avoids {} throughout.")
ALLOWANCE = "A good response may well have {}."
PLATITUDES = tuple(f"A good response is {word}." for word in ("clear", "apt", "sound", "useful", "careful", "fitting"))
START = PromptVersion("start", "Judge whether a response is acceptable.", "Is it acceptable?", PLATITUDES[:2])
_TRAIT = re.compile(r"trait\d+")
_RESPONSE = re.compile(r"Item \d+ shows[^\n]*")


@dataclass(frozen=True)
class World:
    flaws: tuple[float, ...]  # how common each hidden flaw is
    disliked: tuple[float, ...] = ()  # and each harmless trait that the judge rejects
    harmless: int = 8  # other traits, each in a quarter of the responses
    rows: int = 200
    quirk: float = 0.8  # noise that stays with a row, against a margin of 2
    jitter: float = 0.6  # noise that any change of prompt draws again
    dilution: float = 0.0  # more of that, for each rule
    mislabelled: float = 0.02
    insight: float = 0.6  # the chance that the reflector picks the true cause from a mistake's traits
    notes: float = 0.0  # the share of rows with a reviewer's note
    deaf: bool = False  # rules have no effect but the noise


class Simulation:
    def __init__(self, world, seed):
        self.world, self.seed = world, seed
        rates = [*world.flaws, *world.disliked, *[0.25] * world.harmless]
        names = [f"trait{number}" for number in random.Random(seed).sample(range(10, 100), len(rates))]
        self.rates = dict(zip(names, rates, strict=True))
        self.flaws = set(names[: len(world.flaws)])
        self.disliked = set(names[len(world.flaws) :][: len(world.disliked)])
        self.cases = self._draw(range(world.rows), world.mislabelled)
        self.accuracy = cache(self._accuracy)

    async def judge(self, messages):
        response = _RESPONSE.search(messages[1])
        verdict = self._verdict(rules_in(messages[0]), response[0]) if response else BAD
        return {"reason": "That is how the response reads under the rules given.", "verdict": verdict}

    async def answer(self, role, messages):
        system, user = messages
        chance = random.Random(f"{self.seed}{system}{user}")
        if role == "reflector":
            findings = self._diagnose(re.split(r"^# (?=Case|For contrast)", user, flags=re.MULTILINE)[1:], chance)
            return {"diagnoses": [f"Cases {', '.join(map(str, cases))}: {finding}" for finding, cases in findings]}
        if role == "editor":
            finding = user.rpartition("The cause of its mistakes:")[2]
            edit, rule = self._change(rules_in(system), finding, chance)
            if edit == "add" and '"add"' not in system:  # the list is full, so a platitude or any rule gives way
                rules = rules_in(system)
                spare = [rule for rule in rules if rule in PLATITUDES] or rules
                edit = f"reword {rules.index(chance.choice(spare)) + 1}"
            return {"edit": edit, "rule": rule}
        # These three do not know the hidden criteria, so here they cost our optimiser calls and teach it nothing.
        if role == "generator":
            trait = chance.choice(_TRAIT.findall(user.rpartition("this time")[2]) or sorted(self.rates))
            return {"response": f"{_RESPONSE.search(user)[0]} And {trait}.", "flaw": f"It wrongly has {trait}."}
        if role == "checker":
            ruined = not _RESPONSE.search(user.partition("Altered response")[2])
            return {"reason": "As it seems.", "flawed": "yes" if ruined or chance.random() < 0.1 else "no"}
        return {"edit": "reword 1", "rule": f"Bring in {chance.choice(sorted(self.rates))}."}

    def rewrite(self, prompt):
        chance, rules = random.Random(f"{self.seed}{prompt}"), list(rules_in(prompt))
        for finding, _ in self._diagnose(re.split(r"^# Example", prompt, flags=re.MULTILINE)[1:], chance):
            edit, rule = self._change(rules, finding, chance)
            action, _, number = edit.partition(" ")
            place = int(number) - 1 if number else len(rules)
            rules[place : place + 1] = [] if action == "drop" else [rule]
        return f"```\n{instruction(START.task, dict.fromkeys(rules))}\n```"

    def _diagnose(self, examples, chance):
        """Each finding with the numbers of its examples, the commonest first."""
        shown = []
        for text in examples:
            gold, said = re.search(r"Gold label: (\w+)\.(?: The judge said (\w+))?", text).groups()
            shown.append((_TRAIT.findall(_RESPONSE.search(text)[0]), gold, said or gold, "Reviewer's note" in text))
        in_good_rows = {trait for traits, gold, _, _ in shown if gold == GOOD for trait in traits}
        findings = {}
        for number, (traits, gold, said, noted) in enumerate(shown, 1):
            if gold == said:
                continue
            suspects = [trait for trait in traits if gold == GOOD or trait not in in_good_rows]
            causes = [trait for trait in suspects if trait in (self.disliked if gold == GOOD else self.flaws)]
            if causes and (noted or chance.random() < self.world.insight):
                suspects = causes
            elif chance.random() < 0.3:
                suspects = []
            finding = (
                f"It {'fairly' if gold == GOOD else 'wrongly'} has {chance.choice(suspects)}."
                if suspects
                else "Be careful."
            )
            findings.setdefault(finding, []).append(number)
        return sorted(findings.items(), key=lambda finding: -len(finding[1]))[:MOST_CHANGES]

    def _change(self, rules, finding, chance):
        if not (trait := _TRAIT.search(finding)):
            return "add", chance.choice(PLATITUDES)
        known = next((number for number, rule in enumerate(rules, 1) if trait[0] in rule), None)
        if "wrongly" in finding:
            wordings = [rule for ban in BANS if (rule := ban.format(trait[0])) not in rules]
            return f"reword {known}" if known else "add", chance.choice(wordings)
        if known and rules[known - 1] != ALLOWANCE.format(trait[0]):
            return f"drop {known}", "It rejects good responses."
        return f"reword {known}" if known else "add", ALLOWANCE.format(trait[0])

    def _verdict(self, rules, response):
        world, rejected, listed = self.world, False, "".join(rules)
        for trait in _TRAIT.findall(response):
            rule = None if world.deaf else next((rule for rule in rules if trait in rule), None)
            if rule is None:
                rejected |= trait in self.disliked
            elif rule != ALLOWANCE.format(trait):  # a wording catches from 70% to all of its cases
                rejected |= self._uniform(rule, response) < 0.7 + 0.3 * self._uniform(rule) ** 0.5
        noise = world.quirk * _NORMAL(self._uniform(response))
        noise += (world.jitter + world.dilution * len(rules)) * _NORMAL(self._uniform(listed, response))
        return GOOD if (-2 if rejected else 2) + noise > 0 else BAD

    @cached_property
    def _held_out(self):
        return self._draw(range(10**6, 10**6 + 1500), 0)

    def _accuracy(self, rules):
        return sum(self._verdict(rules, case.response) == case.label for case in self._held_out) / len(self._held_out)

    def _uniform(self, *texts):
        return (int.from_bytes(blake2b(f"{self.seed}{texts}".encode(), digest_size=4).digest()) + 0.5) / 2**32

    def _draw(self, numbers, mislabelled):
        cases = []
        for number in numbers:
            chance = random.Random(f"{self.seed}/{number}")
            traits = [trait for trait in sorted(self.rates) if chance.random() < self.rates[trait]]
            bad = bool(self.flaws.intersection(traits)) != (chance.random() < mislabelled)
            telling = [trait for trait in traits if trait in (self.flaws if bad else self.disliked)]
            note = f"Look at {telling[0]}." if telling and chance.random() < self.world.notes else None
            response = (
                f"Item {number} shows {', '.join(traits) or 'nothing of note'}. " + "It goes on in the usual way. " * 8
            )
            cases.append(
                Case(f"Describe item {number} of lot {self.seed}.", response, label=BAD if bad else GOOD, note=note)
            )
        return cases


_NORMAL = NormalDist().inv_cdf
