"""A reward model on a Hugging Face backbone, kept in a folder."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from mootcourt.data.training_rows import policy_turns
from mootcourt.errors import CallFailed, Stopped, require_extra
from mootcourt.models.embedded.model import folder_hash
from mootcourt.records import Case, prompt_text

if TYPE_CHECKING:
    from transformers import PreTrainedModel, PreTrainedTokenizerBase

BATCH_TOKENS = 4096


@dataclass(frozen=True)
class NeuralReward:
    folder: str
    fingerprint: str
    max_length: int
    zero: float = 0.0  # the output at which good and bad are equally likely; Bradley-Terry training leaves it open
    exact: ClassVar[bool] = False

    def rewards(self, cases: Sequence[Case]) -> list[float | CallFailed]:
        encoded = [encode(self._loaded[1], case) for case in cases]
        outcomes: dict[int, float | CallFailed] = {}
        longest_last = sorted(range(len(cases)), key=lambda at: len(encoded[at]))
        while longest_last:
            length = len(encoded[longest_last[-1]])
            if length > self.max_length:
                problem = f"The row has {length:,} tokens, and the reward model reads {self.max_length:,}."
                outcomes[longest_last.pop()] = CallFailed(problem)
                continue
            batch = [longest_last.pop() for _ in range(min(len(longest_last), max(1, BATCH_TOKENS // length)))]
            outcomes.update(zip(batch, self._score([encoded[at] for at in batch]), strict=True))
        return [outcomes[at] for at in range(len(cases))]

    def arrays(self) -> dict[str, str | float]:
        return asdict(self)

    def _score(self, encoded: list[list[int]]) -> list[float]:
        import torch

        network, tokenizer = self._loaded
        inputs = tokenizer.pad({"input_ids": encoded}, padding_side="right", return_tensors="pt").to(network.device)
        with torch.inference_mode():
            return (network(**inputs).logits[:, 0].float() - self.zero).tolist()

    @cached_property
    def _loaded(self) -> tuple["PreTrainedModel", "PreTrainedTokenizerBase"]:
        require_extra("local", "torch", "transformers")
        from transformers import AutoModelForSequenceClassification

        from mootcourt.models.pretrained import best_device, load_pretrained

        folder = Path(self.folder)
        if not folder.is_dir() or folder_hash(folder) != self.fingerprint:
            state = "has changed since it was trained" if folder.is_dir() else "is missing"
            raise Stopped(f"The reward model's folder {folder} {state}. Put it back, or train the model again.")
        network, tokenizer, _ = load_pretrained(self.folder, AutoModelForSequenceClassification)
        return network.to(best_device()).eval(), tokenizer


def encode(tokenizer: "PreTrainedTokenizerBase", case: Case) -> list[int]:
    """Training and judging both read a case through this, so they cannot drift apart."""
    turns = policy_turns(case)
    if case.reference is not None:
        turns[-1] = {**turns[-1], "content": f"{turns[-1]['content']}\n\nReference answer: {case.reference}"}
    if tokenizer.chat_template:
        text = tokenizer.apply_chat_template([*turns, {"role": "assistant", "content": case.response}], tokenize=False)
        return tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"]
    return tokenizer(prompt_text(turns) + "\n\n", case.response, split_special_tokens=True, verbose=False)["input_ids"]
