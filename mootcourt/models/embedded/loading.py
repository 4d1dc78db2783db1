"""Making a downloaded or local language model ready to answer."""

import threading
from collections.abc import Callable
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM
from transformers.activations import NewGELUActivation

from mootcourt.errors import Stopped
from mootcourt.models.embedded.answering import Answerer, CausalAnswerer, Seq2SeqAnswerer
from mootcourt.models.pretrained import best_device, load_pretrained


class _LanguageModel:
    """Causal or encoder-decoder, whichever the files hold."""

    @staticmethod
    def from_pretrained(source: str, *, local_files_only: bool, **options: Any) -> Any:
        config = AutoConfig.from_pretrained(source, local_files_only=local_files_only, trust_remote_code=False)
        kind = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
        return kind.from_pretrained(source, local_files_only=local_files_only, **options)


def load_answerer(source: str, announce_download: Callable[[], object], closing: threading.Event) -> Answerer:
    """Once `closing` is set, the model gives up at its next step."""
    network, tokenizer, missing = load_pretrained(source, _LanguageModel, announce_download)
    # transformers makes up what is missing, and the verdicts would be noise.
    if missing:
        raise ValueError(f"it is not a whole language model: the weights lack {min(missing)}.")
    if len(tokenizer) < network.get_input_embeddings().num_embeddings // 2:
        raise ValueError("its tokenizer's files are missing. Save the tokenizer beside the weights.")
    for name, module in list(network.named_modules()):
        if isinstance(module, NewGELUActivation):  # the same function in one operation instead of eight
            network.set_submodule(name, torch.nn.GELU(approximate="tanh"))
    network.to(best_device()).eval()

    def stop_if_closing(*_: object) -> None:
        if closing.is_set():
            raise Stopped("The embedded model was closed.")

    network.register_forward_pre_hook(stop_if_closing)
    if not network.config.is_encoder_decoder:
        return CausalAnswerer(network, tokenizer)
    network.get_encoder().register_forward_pre_hook(stop_if_closing)
    return Seq2SeqAnswerer(network, tokenizer)
