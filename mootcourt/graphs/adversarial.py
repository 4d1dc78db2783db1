"""The adversarial loop.

    reflector -> referee -> generator -> checker -> detector -> the sealed test
        ^                                              |
        +----------------------------------------------+

The reflector writes whole judges, and the referee accepts at most one. The generator attacks the version that would
now ship, the checker confirms its attacks, and the detector, which is that version, judges them and some gold rows.
The search ends after an attack, so the holes that it reports are ones that nothing has learnt from.
"""

from dataclasses import asdict, dataclass, field, replace
from functools import cache
from typing import TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime

from mootcourt.agents.adversarial.checker import check
from mootcourt.agents.adversarial.generator import generate, holes_of
from mootcourt.agents.adversarial.referee import rule_on
from mootcourt.agents.adversarial.reflector import Draft, Rejection
from mootcourt.agents.adversarial.tuning import Tuning
from mootcourt.graphs.invoke import invoke
from mootcourt.records import PromptVersion, content_hash
from mootcourt.runtime.budget import Spending
from mootcourt.storage.optimization import Attack, Candidate, Ending, Excerpt, Holes, Round, from_stored


@dataclass(frozen=True)
class Search:
    judge: PromptVersion  # the version that would ship now
    generator: PromptVersion
    round: int
    drafts: list[Draft] = field(default_factory=list)  # this round's, as are the attacks
    attacks: list[Attack] | None = None
    bank: list[Attack] = field(default_factory=list)  # every confirmed attack
    holes: Holes | None = None  # what the last attack found
    rejections: list[Rejection] = field(default_factory=list)  # since the judge last changed
    doubtful: dict[str, Excerpt] = field(default_factory=dict)  # by the identity of the row
    candidates: dict[str, Candidate] = field(default_factory=dict)
    tried: frozenset[str] = frozenset()  # the hashes of versions
    rounds: list[Round] = field(default_factory=list)
    ended: Ending | None = None


class Changes(TypedDict, total=False):
    judge: PromptVersion
    generator: PromptVersion
    round: int
    drafts: list[Draft]
    attacks: list[Attack] | None
    bank: list[Attack]
    holes: Holes | None
    rejections: list[Rejection]
    doubtful: dict[str, Excerpt]
    candidates: dict[str, Candidate]
    tried: frozenset[str]
    rounds: list[Round]
    ended: Ending | None


async def reflector(state: Search, runtime: Runtime[Tuning]) -> Changes:
    """Drafts come from the training rows alone, so that the referee can try them on others. A rewrite sees all."""
    tuning = runtime.context
    if state.rounds:
        brief = tuning.brief(state.judge, tuning.unsealed, state.bank, state.doubtful)
        drafts = await tuning.reflector.rewrite(replace(brief, rejections=state.rejections), state.round)
    else:
        brief = tuning.brief(state.judge, tuning.train, state.bank, state.doubtful)
        drafts = await tuning.reflector.draft(brief, tuning.sizes.drafts)
    doubted = {row.case.identity(): row.excerpt(why) for draft in drafts for row, why in draft.doubted}
    new = {draft.version.hash: draft for draft in drafts if draft.version.hash not in state.tried}
    return {"drafts": list(new.values()), "doubtful": doubted | state.doubtful, "tried": state.tried | set(new)}


async def referee(state: Search, runtime: Runtime[Tuning]) -> Changes:
    tuning, parent = runtime.context, state.judge
    rechecks = tuning.rechecks(parent, state.bank, state.doubtful)
    rulings = await rule_on(tuning, parent, [draft.version for draft in state.drafts], rechecks)
    judge, candidates, rejections = parent, dict(state.candidates), list(state.rejections)
    for draft, ruling in zip(state.drafts, rulings, strict=True):
        found = tuning.candidate(draft, parent, ruling.accepted, ruling.reason, state.round)
        found = replace(found, evidence=ruling.evidence, on_attacks=ruling.on_attacks, worse_on=ruling.worse_on)
        version = await tuning.log.keep_draft(draft, parent, found, state.generator.ref)
        candidates[version.ref] = found
        if ruling.accepted:
            judge = version
        elif ruling.contested:
            rejections.append(Rejection(version, ruling.reason, ruling.broke))
    await tuning.log.save_verdicts(parent)
    rounds = state.rounds
    if state.round and not rounds:  # the start was measured beside the drafts, so their round has the calls
        nothing = Spending(cost=None if tuning.waves.spent.cost is None else 0)
        rounds = [_close_round(tuning, replace(state, round=0), nothing, waits=0)]
    return {
        "judge": judge,
        "candidates": candidates,
        "rejections": rejections if judge is parent else [],
        "rounds": rounds,
    }


async def generator(state: Search, runtime: Runtime[Tuning]) -> Changes:
    tuning, writer = runtime.context, state.generator
    # Other rows in each round, so that its attacks are new.
    cases = sorted(tuning.unsealed, key=lambda case: content_hash([state.round, case]))
    rows = tuning.rows(state.judge, cases)
    attacks, ways = await generate(
        tuning.waves, tuning.grading, state.judge, writer, rows, state.bank, tuning.sizes.attacks, state.round
    )
    if ways != writer.rules:
        origin = {"reason": "revised by what its attacks achieved", "round": state.round}
        writer = await tuning.log.keep(replace(writer, rules=ways, number=None), writer, True, origin)
    return {"attacks": attacks, "generator": writer}


async def checker(state: Search, runtime: Runtime[Tuning]) -> Changes:
    tuning = runtime.context
    gold = tuning.rows(state.judge, [case for case in tuning.unsealed if case.identity() not in state.doubtful])
    checked = await check(tuning.waves, tuning.grading, state.judge, tuning.purpose, gold, state.attacks or [])
    return {"attacks": checked}


async def detector(state: Search, runtime: Runtime[Tuning]) -> Changes:
    tuning, judge = runtime.context, state.judge
    confirmed = [attack.case for attack in state.attacks or () if attack.confirmed]
    gold = tuning.unjudged_rows(judge, state.round, len(confirmed))
    await tuning.detector.judge("attacks and training rows", (judge, [*confirmed, *gold]))
    attacks = [tuning.detector.outcome(tuning.grading, judge, attack) for attack in state.attacks or ()]
    tuning.log.keep_attacks(attacks)
    await tuning.log.save_verdicts(judge)
    holes = state.holes if state.attacks is None else holes_of(judge.ref, attacks)
    bank = [*state.bank, *(attack for attack in attacks if attack.confirmed)]
    state = replace(state, bank=bank, holes=holes)
    state = replace(state, rounds=[*state.rounds, _close_round(tuning, state, tuning.waves.spent, tuning.waves.waits)])
    ended = _ending(tuning, state)
    tuning.log.show_progress(state.rounds, state.candidates)
    return {
        "attacks": None,
        "bank": bank,
        "holes": state.holes,
        "rounds": state.rounds,
        "round": state.round + 1,
        "ended": ended,
    }


ROUND = (reflector, referee, generator, checker, detector)


@cache
def adversarial_graph() -> CompiledStateGraph[Search, Tuning, Search, Search]:
    graph = StateGraph(Search, context_schema=Tuning)
    for role in ROUND:
        graph.add_node(role.__name__, role)
    graph.add_conditional_edges(START, _first_role, ["reflector", "referee"])
    graph.add_edge("reflector", "referee")
    graph.add_conditional_edges("referee", _after_ruling, ["generator", "detector"])
    graph.add_edge("generator", "checker")
    graph.add_edge("checker", "detector")
    graph.add_conditional_edges("detector", _after_round, ["reflector", END])
    return graph.compile(checkpointer=False)


async def search(tuning: Tuning) -> Search:
    plan, spec = tuning.run.plan, tuning.spec
    first, bank = plan.prompts["judge"], [from_stored(Attack, row) for row in plan.inputs.get("bank", ())]
    round_ = 0 if "reflector" in spec.ablate else min(1, spec.rounds)
    start = Search(first, plan.prompts["generator"], round_, bank=bank, tried=frozenset({first.hash}))
    return await invoke(adversarial_graph(), start, tuning, steps=(spec.rounds + 2) * len(ROUND))


async def _first_role(state: Search, runtime: Runtime[Tuning]) -> str:
    """Without the reflector's reading of the gold there are no drafts, and the start itself is attacked."""
    return "referee" if "reflector" in runtime.context.spec.ablate else "reflector"


async def _after_ruling(state: Search, runtime: Runtime[Tuning]) -> str:
    tuning = runtime.context
    wanted = tuning.spec.rounds and "generator" not in tuning.spec.ablate and not _was_attacked(state)
    return "generator" if wanted and tuning.spare_verdicts(tuning.sizes.attack) >= 0 else "detector"


async def _after_round(state: Search) -> str:
    return END if state.ended else "reflector"


def _was_attacked(state: Search) -> bool:
    return state.holes is not None and state.holes.version == state.judge.ref


def _ending(tuning: Tuning, state: Search) -> Ending | None:
    recent = state.rounds[1:][-tuning.spec.patience :]
    if state.round >= tuning.spec.rounds:
        return "rounds"
    if len(recent) == tuning.spec.patience and not any(each.accepted for each in recent):
        return "patience"
    if tuning.spare_verdicts(tuning.next_round) < 0:
        return "budget"
    return None if tuning.has_something_to_learn(state.judge, state.bank, state.doubtful) else "nothing to learn"


def _close_round(tuning: Tuning, state: Search, spent: Spending, waits: int) -> Round:
    made = {ref: each.accepted for ref, each in state.candidates.items() if each.round == state.round}
    holes = None if state.attacks is None else state.holes
    closed = Round(
        **vars(tuning.figures(state.judge, tuning.validation)),
        round=state.round,
        version=state.judge.ref,
        generator=state.generator.ref,
        fooling_rate=holes.share if holes else None,
        negatives=holes.attacks if holes else 0,
        accepted=[ref for ref, accepted in made.items() if accepted],
        rejected=[ref for ref, accepted in made.items() if not accepted],
        refused=["The reflector wrote a version that had been tried before."] if state.round and not made else [],
        waits=waits,
        **asdict(spent),
    )
    tuning.run.record("round", closed.round, asdict(closed))
    return closed
