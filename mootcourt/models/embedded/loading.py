"""Making a downloaded or local model ready to answer."""

import threading
from collections.abc import Callable

import torch
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    AutoModelForSequenceClassification,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)
from transformers.activations import NewGELUActivation

from mootcourt.errors import Stopped
from mootcourt.models.embedded.answering import Answerer, CausalAnswerer, Seq2SeqAnswerer
from mootcourt.models.embedded.entailing import Entailer
from mootcourt.models.pretrained import Architecture, best_device, load_pretrained


class _LanguageModel:
    """Causal or encoder-decoder, whichever the files hold."""

    @staticmethod
    def from_pretrained(source: str, **options: object) -> tuple[PreTrainedModel, dict[str, list[str]]]:
        files = {name: options[name] for name in ("local_files_only", "trust_remote_code")}
        config = AutoConfig.from_pretrained(source, **files)
        if any(name.endswith("Classification") for name in config.architectures or ()):
            raise ValueError("it is a classifier, and none of its labels is 'entailment'.")
        # Only weights that were published in half precision: rounding any others would change the model.
        if config.dtype == torch.bfloat16 and _cpu_has_bfloat16():
            options["dtype"] = torch.bfloat16
        kind = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
        return kind.from_pretrained(source, **options)


def load_answerer(source: str, announce_download: Callable[[], object], closing: threading.Event) -> Answerer:
    network, tokenizer = _ready(source, _LanguageModel, announce_download, closing)
    return (Seq2SeqAnswerer if network.config.is_encoder_decoder else CausalAnswerer)(network, tokenizer)


def load_entailer(source: str, announce_download: Callable[[], object], closing: threading.Event) -> Entailer:
    return Entailer(*_ready(source, AutoModelForSequenceClassification, announce_download, closing))


def _ready(
    source: str, kind: Architecture, announce_download: Callable[[], object], closing: threading.Event
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """Once `closing` is set, the network gives up at its next step."""
    network, tokenizer, missing = load_pretrained(source, kind, announce_download)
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
    if network.config.is_encoder_decoder:
        network.get_encoder().register_forward_pre_hook(stop_if_closing)
    return network, tokenizer


def _cpu_has_bfloat16() -> bool:
    """In hardware. Any other CPU imitates it, several times more slowly than it works in full precision."""
    features: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()  # an older torch cannot say
    return best_device().type == "cpu" and bool(features.get("avx512_bf16") or features.get("amx_bf16"))
