"""Finding an embedded model's files and putting it on the best device."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer
from transformers.activations import NewGELUActivation
from transformers.utils import logging

from mootcourt.errors import Stopped
from mootcourt.models.embedded_answering import Answerer, CausalAnswerer, Seq2SeqAnswerer


def load_answerer(source: str, announce_download: Callable[[], object], closing: threading.Event) -> Answerer:
    """A model that is on disk loads without the network. Once `closing` is set, it gives up at its next step."""
    if (folder := Path(source).expanduser()).is_dir():
        network, tokenizer = _load(str(folder), download=False)
    elif source.startswith((".", "/", "~")):
        raise FileNotFoundError("there is no such folder.")
    else:
        try:
            network, tokenizer = _load(source, download=False)
        except OSError:
            announce_download()
            network, tokenizer = _load(source, download=True)

    def stop_if_closing(*_: object) -> None:
        if closing.is_set():
            raise Stopped("The embedded model was closed.")

    network.register_forward_pre_hook(stop_if_closing)
    if not network.config.is_encoder_decoder:
        return CausalAnswerer(network, tokenizer)
    network.get_encoder().register_forward_pre_hook(stop_if_closing)
    return Seq2SeqAnswerer(network, tokenizer)


def _load(source: str, download: bool) -> tuple[Any, Any]:
    device = torch.accelerator.current_accelerator() if torch.accelerator.is_available() else torch.device("cpu")
    options = {"local_files_only": not download, "trust_remote_code": False}
    config = AutoConfig.from_pretrained(source, **options)
    kind = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    if not download:
        logging.disable_progress_bar()  # it would draw over the job's own
    try:
        # Most CPUs emulate half precision, slowly.
        dtype = torch.float32 if device.type == "cpu" else "auto"
        network, report = kind.from_pretrained(source, config=config, dtype=dtype, output_loading_info=True, **options)
        tokenizer = AutoTokenizer.from_pretrained(source, **options)
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
    if missing := report["missing_keys"]:
        # transformers fills these at random, and the verdicts would be noise.
        raise ValueError(f"it is not a whole language model: the weights lack {min(missing)}.")
    for name, module in list(network.named_modules()):
        if isinstance(module, NewGELUActivation):  # the same function in one operation instead of eight
            network.set_submodule(name, torch.nn.GELU(approximate="tanh"))
    return network.to(device).eval(), tokenizer
